//! Run the ignored tests on a machine with a card: `cargo test -- --ignored`.

use super::kernel::Build;
use super::layout::{Memory, Tiling};
use super::{Cuda, generate};
use crate::compute::cuda::Gpu;
use crate::detect::Cascade;
use crate::detect::cascade::Model;
use crate::models::staged::Rules;
use crate::models::staged::made_up::assert_equals_reference;
use crate::types::Pyramid;

/// What a GTX 10-series card has.
const LEAST_SHARED_MEMORY: usize = 48 << 10;

fn builtin(name: &str) -> Rules {
    let Model::Staged(staged) = Cascade::builtin(name).unwrap().model else {
        panic!("{name} is soft")
    };
    Rules::new(staged, Pyramid::Image).unwrap()
}

fn check(cases: u32, build: Build, shared_memory: Option<usize>) {
    let gpu = Gpu::open(0).unwrap();
    let shared_memory = shared_memory.unwrap_or(gpu.shared_memory_limit().unwrap());
    assert_equals_reference(cases, |rules| {
        Box::new(Cuda::new(&gpu, rules, shared_memory, Some(build)).unwrap())
    });
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn the_general_kernel_equals_the_reference() {
    check(200, Build::General, None);
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn the_specialised_kernel_equals_the_reference() {
    check(28, Build::Specialised, None);
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn small_tiles_equal_the_reference() {
    check(100, Build::General, Some(LEAST_SHARED_MEMORY / 2));
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn the_general_kernel_in_global_memory_equals_the_reference() {
    check(100, Build::General, Some(0));
}

#[test]
#[ignore = "needs an NVIDIA card"]
fn the_specialised_kernel_in_global_memory_equals_the_reference() {
    check(12, Build::Specialised, Some(0));
}

#[test]
fn every_builtin_fits_the_shared_memory_of_the_oldest_cards() {
    for name in Cascade::builtin_names() {
        let tiling = Tiling::new(&builtin(name), LEAST_SHARED_MEMORY);
        assert_eq!(tiling.memory, Memory::Shared, "{name}");
    }
}

#[test]
fn specialising_fills_every_marker_of_both_kernels() {
    for (name, shared_memory) in [
        ("frontalface_alt2", LEAST_SHARED_MEMORY),
        ("frontalface_alt", LEAST_SHARED_MEMORY),
        ("lbp_frontalface", 0),
    ] {
        let rules = builtin(name);
        let tiling = Tiling::new(&rules, shared_memory);
        let ptx = generate::ptx(&rules, &tiling, generate::first_stages(&rules));
        for marker in ["FIRST_STAGE", "LATER_STAGE", "IS_LBP", "IS_NCV"] {
            assert!(!ptx.contains(marker), "{name}: {marker}");
        }
    }
}
