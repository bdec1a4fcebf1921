//! A file written by `torch.save`: a zip archive with one pickled dictionary, and a member for each tensor.
//!
//! candle's own reader drops the scalars, skips the checksums and trusts the pickle, so only its parser is used.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use candle_core::{
    DType, Device, Tensor,
    pickle::{Object, Stack},
};
use zip::ZipArchive;

/// Kev's largest member has 2.5 MiB.
const MAX_MEMBER_BYTES: u64 = 256 << 20;
/// The printed size of all that the parser builds. It copies what a pickle refers back to, so that a few hundred
/// bytes could otherwise fill the memory or the stack. Kev's need a fortieth of this.
const MAX_PICKLE_WORK: usize = 4 << 20;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(super) struct Archive {
    members: ZipArchive<BufReader<File>>,
    /// The pickle is `NAME.pkl`, and the tensors are in the folder `NAME`.
    name: String,
}

impl Archive {
    pub(super) fn new(file: File) -> Result<Self> {
        let members = ZipArchive::new(BufReader::new(file))?;
        let folder = members.file_names().flatten().find_map(|name| Some(name.strip_suffix("/data.pkl")?.to_owned()));
        Ok(Self { name: format!("{}/data", folder.ok_or("not a PyTorch archive")?), members })
    }

    /// Reading to the end is what checks the checksum.
    fn member(&mut self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.members.by_name(name)?.take(MAX_MEMBER_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn root(&mut self) -> Result<Vec<(Object, Object)>> {
        let pickle = self.member(&format!("{}.pkl", self.name))?;
        let (mut rest, mut stack, mut work) = (&pickle[..], Stack::empty(), 0);
        while !stack.read(&mut rest)? {
            work += format!("{:?}", stack.stack().last()).len();
            if work > MAX_PICKLE_WORK {
                return Err("its pickle is too large".into());
            }
        }
        Ok(stack.finalize()?.dict().map_err(|_| "not a dictionary")?)
    }

    /// The tensor that `record` describes, in `f32`.
    pub(super) fn tensor(&mut self, record: Object) -> Result<Tensor> {
        let info = is_complete(&record)
            .then(|| record.into_tensor_info(Object::Unicode(String::new()), Path::new(&self.name)))
            .transpose()?
            .flatten()
            .ok_or("a tensor's record is incomplete")?;
        let (stored, layout) = (self.member(&info.path)?, &info.layout);
        let size = layout.dims().iter().try_fold(info.dtype.size_in_bytes(), |size, &dim| size.checked_mul(dim));
        let bytes = size.filter(|&size| size > 0).and_then(|size| stored.get(layout.start_offset()..)?.get(..size));
        let bytes = bytes.filter(|_| layout.is_contiguous()).ok_or("a tensor is not stored whole and in order")?;
        Ok(Tensor::from_raw_buffer(bytes, info.dtype, layout.dims(), &Device::Cpu)?.to_dtype(DType::F32)?)
    }
}

/// Whether it has all the fields that candle takes without looking.
fn is_complete(record: &Object) -> bool {
    let Object::Reduce { callable, args } = record else { return false };
    let (Object::Class { class_name, .. }, Object::Tuple(args)) = (&**callable, &**args) else { return false };
    let [Object::PersistentLoad(storage), Object::Int(0..), _, _, ..] = &args[..] else { return false };
    class_name == "_rebuild_tensor_v2" && matches!(&**storage, Object::Tuple(fields) if fields.len() == 5)
}
