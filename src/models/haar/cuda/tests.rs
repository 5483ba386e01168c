//! Run the ignored tests on a machine with a GPU: `cargo test -- --ignored`.

use std::sync::Arc;

use super::HaarOnCuda;
use super::scan::pack_tiles;
use crate::compute::cuda::Gpu;
use crate::models::common::region::Region;
use crate::models::common::view::View;
use crate::models::haar::cascade::StagedCascade;
use crate::models::haar::files::{BUILTINS, builtin};
use crate::models::haar::gpu::generate::Build;
use crate::models::haar::gpu::layout::{Memory, Survivors, Tiling};
use crate::models::haar::made_up::{assert_equals_reference, made_up};
use crate::models::haar::plan::{Level, Pass};
use crate::models::haar::recorded::assert_equals_opencv;
use crate::models::haar::{Backend, Rules};
use crate::types::{Pyramid, Settings, Size};

/// The shared memory of a GTX 10-series GPU, the oldest that is supported.
const MIN_SHARED_MEMORY: usize = 48 << 10;

fn check(cases: u32, build: Build, shared_memory: Option<usize>) {
    let gpu = Gpu::open(0).unwrap();
    let shared_memory = shared_memory.unwrap_or(gpu.shared_memory_limit().unwrap());
    let open = |rules: &[Rules]| -> Box<dyn Backend> {
        Box::new(HaarOnCuda::with_limits(&gpu, rules, shared_memory, Some(build)).unwrap())
    };
    assert_equals_reference(cases, open);
    assert_equals_opencv(open);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_general_kernel_equals_the_reference() {
    check(200, Build::General, None);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_specialised_kernel_equals_the_reference() {
    check(28, Build::Specialised, None);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn small_tiles_equal_the_reference() {
    check(100, Build::General, Some(MIN_SHARED_MEMORY / 2));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_general_kernel_in_global_memory_equals_the_reference() {
    check(100, Build::General, Some(0));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_specialised_kernel_in_global_memory_equals_the_reference() {
    check(12, Build::Specialised, Some(0));
}

#[test]
fn every_builtin_fits_the_shared_memory_of_the_oldest_gpus() {
    for (name, _) in BUILTINS {
        let rules = Rules::new(builtin(name), Pyramid::Image).unwrap();
        let tiling = Tiling::new(&rules, MIN_SHARED_MEMORY, 2, Survivors::Queues);
        assert_eq!(tiling.memory, Memory::Shared, "{name}");
    }
}

#[test]
fn shared_memory_is_not_used_beyond_what_16_bit_offsets_reach() {
    let tiling = |side| {
        let cascade =
            StagedCascade::new(Size::new(side, side), builtin("eye").stages().to_vec()).unwrap();
        Tiling::new(
            &Rules::new(Arc::new(cascade), Pyramid::Image).unwrap(),
            usize::MAX,
            2,
            Survivors::Queues,
        )
    };
    let (large, too_large) = (tiling(170), tiling(300));
    assert_eq!(large.memory, Memory::Shared);
    assert!(large.workspace_words() <= 1 << 16);
    assert_eq!(too_large.memory, Memory::Global);
}

fn pass(
    rules: &Rules,
    settings: &Settings,
    view: View,
    tile_shape: impl Fn(&Level) -> Size,
) -> Pass {
    let levels = Level::all(view.size, rules.cascade.window(), settings);
    let everywhere = Region::new(&Settings::default(), view.size).unwrap();
    Pass::new(view, 0, levels, &everywhere, tile_shape)
}

#[test]
fn the_tiles_of_every_plan_pass_the_checks_of_a_launch() {
    for case in made_up(200) {
        let (rules, view) = (&case.rules[0], View::of(case.image.size));
        let tiling = Tiling::new(rules, MIN_SHARED_MEMORY, 2, Survivors::Queues);
        let pass = pass(rules, &case.settings, view, |level| tiling.layout(level.step).windows);
        assert_eq!(pack_tiles(rules, &tiling, &pass).len(), pass.tiles.len());
    }
}

#[test]
#[should_panic = "a tile is too large"]
fn tiles_planned_for_another_back_end_are_never_launched() {
    let rules = Rules::new(builtin("eye"), Pyramid::Image).unwrap();
    let view = View::of(Size::new(640, 480));
    let pass = pass(&rules, &Settings::default(), view, |level| level.grid);
    pack_tiles(&rules, &Tiling::new(&rules, MIN_SHARED_MEMORY, 2, Survivors::Queues), &pass);
}
