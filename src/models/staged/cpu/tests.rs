use fearless_simd::Level as Instructions;

use super::Cpu;
use crate::models::staged::made_up::assert_equals_reference;

/// Every set of instructions that this processor has.
fn instruction_sets() -> Vec<Instructions> {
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
    sets.into_iter().flatten().collect()
}

#[test]
fn equals_the_reference_with_every_instruction_set() {
    for instructions in instruction_sets() {
        println!("{instructions:?}");
        assert_equals_reference(60, |rules| Box::new(Cpu::new(rules, instructions)));
    }
}
