//! The CPU.

pub mod simd;
