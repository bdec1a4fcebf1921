//! Candle tensors as slices, without copying.

use std::ops::{Deref, Range};

use candle_core::{CpuStorage, Error, InplaceOp1, Layout, Result, Storage, StorageRef, Tensor, bail};

/// A contiguous `f32` tensor on the CPU, held for reading.
pub(super) struct Host<'a> {
    storage: StorageRef<'a>,
    range: Range<usize>,
}

fn contiguous(layout: &Layout) -> Result<Range<usize>> {
    let (start, end) = layout.contiguous_offsets().ok_or(Error::RequiresContiguous { op: "clear-head" })?;
    Ok(start..end)
}

impl<'a> Host<'a> {
    pub(super) fn new(tensor: &'a Tensor) -> Result<Self> {
        let (storage, layout) = tensor.storage_and_layout();
        if !matches!(*storage, Storage::Cpu(CpuStorage::F32(_))) {
            bail!("expected f32 on the CPU, found {tensor:?}");
        }
        Ok(Self { storage, range: contiguous(layout)? })
    }
}

impl Deref for Host<'_> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        let Storage::Cpu(CpuStorage::F32(values)) = &*self.storage else { unreachable!("checked in `new`") };
        &values[self.range.clone()]
    }
}

pub(crate) fn read<R>(tensor: &Tensor, reader: impl FnOnce(&[f32]) -> R) -> Result<R> {
    Ok(reader(&Host::new(tensor)?))
}

pub(super) fn update(tensor: &Tensor, updater: impl Fn(&mut [f32])) -> Result<()> {
    struct Update<F>(F);

    impl<F: Fn(&mut [f32])> InplaceOp1 for Update<F> {
        fn name(&self) -> &'static str {
            "update"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
            let CpuStorage::F32(values) = storage else { bail!("the residual stream must be f32") };
            self.0(&mut values[contiguous(layout)?]);
            Ok(())
        }
    }

    tensor.inplace_op1(&Update(updater))
}
