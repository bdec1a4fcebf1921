//! Joins the GPU kernels to each device's prelude. With the `cuda` feature, also compiles them.

use std::{env, fs, path::PathBuf, process::Command};

const SHADERS: [&str; 4] = ["common.h", "product.h", "delta_net.h", "attention.h"];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (prelude, joined) in [("src/cuda/prelude.cuh", "kernels.cu"), ("src/metal/prelude.metal", "kernels.metal")] {
        let paths = [prelude.into()].into_iter().chain(SHADERS.map(|name| format!("src/gpu/shaders/{name}")));
        let parts = paths.map(|path| {
            println!("cargo::rerun-if-changed={path}");
            format!("#line 1 \"{path}\"\n{}", fs::read_to_string(&path).expect("the shader is in the package"))
        });
        fs::write(out.join(joined), parts.collect::<Vec<_>>().concat()).expect("OUT_DIR is writable");
    }

    if env::var_os("CARGO_FEATURE_CUDA").is_some() {
        // Machine code for every generation, so that no hook waits for the driver's compiler.
        let status = Command::new("nvcc")
            .args(["--fatbin", "-arch=all-major", "-std=c++17", "-Wno-deprecated-gpu-targets", "-o"])
            .args([out.join("kernels.fatbin"), out.join("kernels.cu")])
            .status()
            .expect("the `cuda` feature needs the CUDA toolkit's nvcc on PATH");
        assert!(status.success(), "nvcc could not compile the kernels");
    }
}
