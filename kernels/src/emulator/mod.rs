//! A driver for tests, which runs the very source of the CUDA or Metal kernels on the CPU.
//!
//! A C++ compiler builds that source against stand-in headers, and each launch is one run of the result. It checks
//! arithmetic, indexing, alignment, barriers and argument order. It says nothing of a real compiler, library or device.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
    sync::{Mutex, PoisonError},
};

use candle_core::{DType, Device, Result, Shape, Tensor, bail};

use crate::{
    Bytes,
    gpu::{
        Api,
        driver::{Arg, Driver, Kernel},
    },
};

const STAND_INS: [(&str, &str); 5] = [
    ("main.cpp", include_str!("main.cpp")),
    ("block.h", include_str!("block.h")),
    ("guarded.h", include_str!("guarded.h")),
    ("cuda_fp16.h", include_str!("cuda_fp16.h")),
    ("metal_stdlib", include_str!("metal_stdlib.h")),
];
const FLAGS: &str = "-std=c++17 -O1 -fno-strict-aliasing -fsanitize=alignment,bounds,shift \
    -fsanitize-undefined-trap-on-error -Wall -Wextra -Wno-attributes -Wno-unknown-pragmas -I. main.cpp -o program";
/// That of the smallest card that Kev-4b is meant to fit, less the driver's own share.
const FREE_MEMORY: usize = 7 << 30;

pub(crate) struct Emulator {
    api: Api,
    program: PathBuf,
}

fn stdout_of(what: &str, output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        bail!("{what} failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr));
    }
    Ok(output.stdout)
}

impl Emulator {
    /// Compiles the kernels, unless an earlier test has left the same program beside the executable.
    pub(crate) fn build(api: Api) -> Result<Self> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let kernels = match api {
            Api::Cuda => include_str!(concat!(env!("OUT_DIR"), "/kernels.cu")),
            Api::Metal => include_str!(concat!(env!("OUT_DIR"), "/kernels.metal")),
        };
        let mut hasher = DefaultHasher::new();
        (STAND_INS, FLAGS, kernels).hash(&mut hasher);
        let program = env::current_exe()?.with_file_name(format!("emulator-{:016x}", hasher.finish()));
        if !program.exists() {
            let folder = program.with_extension(std::process::id().to_string());
            fs::create_dir_all(&folder)?;
            for (name, text) in STAND_INS.into_iter().chain([("kernels.h", kernels)]) {
                fs::write(folder.join(name), text)?;
            }
            let list = format!("-DKERNELS={}", Kernel::NAMES.map(|name| format!("LISTED({name})")).join(","));
            let compiler = env::var_os("CXX").unwrap_or("c++".into());
            match Command::new(&compiler).args(FLAGS.split_whitespace()).arg(list).current_dir(&folder).output() {
                Ok(output) => stdout_of("compiling the kernels", output)?,
                Err(error) => bail!("the emulator needs a C++ compiler, and {} gave: {error}", compiler.display()),
            };
            fs::rename(folder.join("program"), &program)?;
            fs::remove_dir_all(folder)?;
        }
        Ok(Self { api, program })
    }
}

impl Driver for Emulator {
    fn device(&self) -> &Device {
        &Device::Cpu
    }

    fn name(&self) -> Result<String> {
        Ok("emulated on the CPU".into())
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(FREE_MEMORY)
    }

    fn upload(&self, bytes: Bytes) -> Result<Tensor> {
        Tensor::new(&*bytes, &Device::Cpu)
    }

    /// All ones, which every float type reads as NaN, so that a value that no kernel wrote shows.
    fn empty(&self, shape: Shape, dtype: DType) -> Result<Tensor> {
        let poison = vec![0xff; shape.elem_count() * dtype.size_in_bytes()];
        Tensor::from_raw_buffer(&poison, dtype, shape.dims(), &Device::Cpu)
    }

    fn product(&self, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        if (self.api, left.dtype()) == (Api::Cuda, DType::U8) {
            let signed =
                |bytes: &Tensor| bytes.to_dtype(DType::F64)? - (bytes.ge(128_u8)?.to_dtype(DType::F64)? * 256.0)?;
            return signed(left)?.matmul(&signed(&right.t()?)?.t()?)?.to_dtype(DType::I32);
        }
        left.to_dtype(DType::F32)?.matmul(&right.to_dtype(DType::F32)?)?.to_dtype(left.dtype())
    }

    /// Sends each argument as a letter, a length and its bytes, and gets the outputs' bytes back.
    unsafe fn launch(&self, kernel: Kernel, blocks: (usize, usize), args: &[Arg]) -> Result<()> {
        let mut input = Vec::new();
        for arg in args {
            let mut bytes = Vec::new();
            let letter = match arg {
                Arg::In(tensor) => tensor.write_bytes(&mut bytes).map(|()| b'i')?,
                Arg::Out(tensor) => tensor.write_bytes(&mut bytes).map(|()| b'o')?,
                Arg::Uint(value) => bytes.write_all(&value.to_ne_bytes()).map(|()| b'u')?,
                Arg::Float(value) => bytes.write_all(&value.to_ne_bytes()).map(|()| b'f')?,
            };
            input.extend([&[letter][..], &bytes.len().to_ne_bytes(), &bytes].concat());
        }

        let name = Kernel::NAMES[kernel as usize];
        let mut command = Command::new(&self.program);
        command.args([name, &blocks.0.to_string(), &blocks.1.to_string()]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().expect("it is piped").write_all(&input)?;
        let output = stdout_of(name, child.wait_with_output()?)?;

        let mut rest = &output[..];
        for arg in args {
            if let Arg::Out(tensor) = arg {
                let bytes = rest.split_off(..tensor.elem_count() * tensor.dtype().size_in_bytes());
                let bytes = bytes.expect("every output comes back");
                tensor.slice_set(
                    &Tensor::from_raw_buffer(bytes, tensor.dtype(), tensor.dims(), &Device::Cpu)?,
                    0,
                    0,
                )?;
            }
        }
        Ok(())
    }
}
