//! The CPU: its vector instructions, and its threads.

pub mod float_simd;
pub mod simd;
pub mod threads;

use fearless_simd::Level as Instructions;

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    /// The instruction set for `fearless_simd::dispatch!`.
    pub instructions: Instructions,
    /// The token for AVX-512F, which `with_floats!` prefers if the processor has it.
    #[cfg(target_arch = "x86_64")]
    pub avx512f: Option<float_simd::Avx512F>,
}

impl Cpu {
    /// This CPU, with the best vector instructions that it has.
    pub fn detect() -> Self {
        Self {
            instructions: Instructions::new(),
            #[cfg(target_arch = "x86_64")]
            avx512f: float_simd::Avx512F::detect(),
        }
    }

    /// This CPU once for each set of vector instructions that it has.
    #[cfg(test)]
    pub fn with_each_instruction_set() -> impl Iterator<Item = Self> {
        let best = Instructions::new();
        #[cfg(target_arch = "x86_64")]
        let sets = [
            best.as_sse2().map(Instructions::Sse2),
            best.as_sse4_2().map(Instructions::Sse4_2),
            best.as_avx2().map(Instructions::Avx2),
            best.as_avx512().map(Instructions::Avx512),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let sets = [Some(best)];
        sets.into_iter().flatten().map(|instructions| Self {
            instructions,
            #[cfg(target_arch = "x86_64")]
            avx512f: None,
        })
    }

    /// Names the instruction set and the number of threads that a search will use.
    pub fn describe(self) -> String {
        let instructions = match self.instructions {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(_) if self.avx512f.is_some() => "AVX2, and AVX-512 for networks",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Sse4_2(_) => "SSE4.2",
            #[cfg(target_arch = "x86_64")]
            Instructions::Sse2(_) => "SSE2",
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon(_) => "NEON",
            _ => "portable code",
        };
        match rayon::current_num_threads() {
            1 => format!("{instructions}, 1 thread"),
            threads => format!("{instructions}, {threads} threads"),
        }
    }
}

/// Runs `$work` with `$simd` as the best `FloatSimd` of a [`Cpu`].
macro_rules! with_floats {
    ($cpu:expr, $simd:ident => $work:expr) => {
        match $cpu {
            #[cfg(target_arch = "x86_64")]
            $crate::compute::cpu::Cpu { avx512f: Some($simd), .. } => $simd.run(
                #[inline(always)]
                || $work,
            ),
            cpu => fearless_simd::dispatch!(cpu.instructions, simd => {
                let $simd = $crate::compute::cpu::float_simd::Portable(simd);
                $work
            }),
        }
    };
}
pub(crate) use with_floats;
