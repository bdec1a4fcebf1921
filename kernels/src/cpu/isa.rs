//! The instruction sets, and which of them this CPU has.

use std::fmt;

#[cfg(target_arch = "x86_64")]
use super::int8;
use super::simd;

/// An instruction set that this CPU was found to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(pub(super) Kernel);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernel {
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(int8::AvxVnni),
    #[cfg(target_arch = "x86_64")]
    Avx2(int8::Chained),
    #[cfg(target_arch = "aarch64")]
    NeonDot(simd::NeonDot),
    Portable(simd::Portable),
}

/// Evaluates `$body` with `$kernel` bound to the instruction set's own type.
macro_rules! dispatch {
    ($isa:expr, $kernel:ident => $body:expr) => {{
        #[allow(unused_imports)]
        use $crate::cpu::{int8::Int8 as _, isa::Kernel};
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx512Vnni($kernel) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernel::AvxVnni($kernel) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernel::Avx2($kernel) => $body,
            #[cfg(target_arch = "aarch64")]
            Kernel::NeonDot($kernel) => $body,
            Kernel::Portable($kernel) => $body,
        }
    }};
}
pub(super) use dispatch;

impl Isa {
    /// Fastest first. The last is the portable one, which every CPU has.
    pub fn available() -> Vec<Self> {
        let detected = [
            #[cfg(target_arch = "x86_64")]
            simd::Avx512::detect().map(Kernel::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            int8::AvxVnni::detect().map(Kernel::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            simd::Avx2::detect().map(int8::Chained).map(Kernel::Avx2),
            #[cfg(target_arch = "aarch64")]
            simd::NeonDot::detect().map(Kernel::NeonDot),
            Some(Kernel::Portable(simd::Portable)),
        ];
        detected.into_iter().flatten().map(Self).collect()
    }

    pub fn best() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(dispatch!(self, kernel => kernel.name()))
    }
}

impl std::str::FromStr for Isa {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let available = Self::available();
        available.iter().copied().find(|isa| isa.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("this CPU has {}", available.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
        })
    }
}
