//! The error of the int8 product beside `Q8_0`'s, on operands saved by `benches/int8_error.py`.

use candle_core::{
    Device, Result, Tensor,
    quantized::{GgmlDType, QTensor},
};
use clear_head_kernels::{
    Backend, Bytes, PackedMatrix, Precision,
    cpu::{Cpu, Isa},
};

/// The root mean square, over tokens, of each token's relative error.
fn error(found: &Tensor, exact: &Tensor) -> Result<f32> {
    ((found - exact)?.sqr()?.sum(1)? / exact.sqr()?.sum(1)?)?.mean_all()?.sqrt()?.to_scalar()
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).expect("usage: int8_error OPERANDS.safetensors");
    let tensors = candle_core::safetensors::load(path, &Device::Cpu)?;
    let q8_0 = |tensor: &Tensor| QTensor::quantize(tensor, GgmlDType::Q8_0)?.dequantize(&Device::Cpu);
    for isa in Isa::available() {
        let mut errors = Vec::new();
        for (name, weights) in &tensors {
            let Some(layer) = name.strip_suffix(".weight") else { continue };
            let input = &tensors[&format!("{layer}.input")];
            let exact = input.matmul(&weights.t()?)?;
            let ((outputs, inputs), bytes) = (weights.dims2()?, Bytes::aligned(&Precision::Int8.pack(weights)?));
            let mut ours = exact.zeros_like()?;
            Cpu::new(isa).accumulate(&mut ours, input, &PackedMatrix::new(Precision::Int8, outputs, inputs, bytes)?)?;
            errors.push((error(&ours, &exact)?, error(&q8_0(input)?.matmul(&q8_0(weights)?.t()?)?, &exact)?));
        }
        let mean = |value: fn(&(f32, f32)) -> f32| errors.iter().map(value).sum::<f32>() / errors.len() as f32;
        let (ours, theirs, ratio) = (mean(|it| it.0), mean(|it| it.1), mean(|it| it.0 / it.1));
        let worst = errors.iter().map(|it| it.0 / it.1).fold(0.0, f32::max);
        println!(
            "{isa}: {} products, mean error {ours:.5} against {theirs:.5} ({:.2} times); per product {ratio:.2} times \
             on average and {worst:.2} at worst",
            errors.len(),
            ours / theirs
        );
    }
    Ok(())
}
