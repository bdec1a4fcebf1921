//! The five fused operations that Qwen3.5 prefill needs, on candle tensors.
//!
//! A model is written once against [`Backend`]; only this crate knows a device or an instruction set.

#![allow(unsafe_code, reason = "SIMD and GPU code lives here and nowhere else")]
#![allow(clippy::inline_always, reason = "code must be inlined into its caller to share its instruction set")]

mod backend;
pub mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(any(feature = "emulator", all(test, target_os = "linux")))]
mod emulator;
pub mod gpu;
mod matrix;
#[cfg(feature = "metal")]
mod metal;
mod packing;
mod rotation;
#[cfg(test)]
mod tests;

pub use backend::{Attention, Backend, DeltaNet, Norm, Rotary};
pub use matrix::{Bytes, PackedMatrix, Precision};
pub use packing::{Family, Packing};
