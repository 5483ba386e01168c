use std::sync::Arc;

use super::*;
use crate::models::haar::cascade::{Branch, HaarTest, Node, Staged, Test, Tree, WeightedRect};
use crate::models::haar::files::builtin;
use crate::models::haar::gpu::layout::Survivors;
use crate::types::{Pyramid, Rect, Size};

const MARKERS: [&str; 6] =
    ["FIRST_STAGE 1", "FIRST_STAGE 2", "LATER_STAGE 1", "LATER_STAGE 2", "IS_LBP", "IS_NCV"];

#[test]
fn both_kernels_have_every_marker_and_specialising_fills_them_all() {
    for (name, shared_memory, memory) in [
        ("frontalface_alt2", 48 << 10, Memory::Shared),
        ("frontalface_alt", 48 << 10, Memory::Shared),
        ("lbp_frontalface", 0, Memory::Global),
    ] {
        let rules = Rules::new(builtin(name), Pyramid::Image).unwrap();
        let tiling = Tiling::new(&rules, shared_memory, 2, Survivors::Queues);
        assert_eq!(tiling.memory, memory);
        let specialised = ptx(&rules, &tiling, first_stages(&rules));
        for marker in MARKERS {
            assert!(template(memory).contains(marker), "{memory:?} lacks {marker}");
            assert!(!specialised.contains(marker), "{name} leaves {marker}");
        }
    }
}

#[test]
fn the_example_is_what_the_generator_writes() {
    let stump = |half, threshold, left, right| {
        let whole = WeightedRect { rect: Rect::new(0, 0, 4, 2), weight: -1.0 };
        let rects = vec![whole, WeightedRect { rect: half, weight: 2.0 }];
        let test = Test::Haar(HaarTest { rects, tilted: false, threshold });
        Tree { nodes: vec![Node { test, left: Branch::Leaf(left), right: Branch::Leaf(right) }] }
    };
    let trees = vec![
        stump(Rect::new(2, 0, 2, 2), 0.5, -1.0, 2.0),
        stump(Rect::new(0, 1, 4, 1), 0.25, 3.0, 1.0),
    ];
    let cascade = Staged::new(Size::new(4, 4), vec![Stage { threshold: 0.0, trees }]).unwrap();
    let rules = Rules::new(Arc::new(cascade), Pyramid::Image).unwrap();
    let (tiling, stage) =
        (Tiling::new(&rules, 48 << 10, 2, Survivors::Queues), &rules.cascade.stages()[0]);

    let mut code = Code::new(tiling.memory, "%table", "%norm");
    let sum = stage::sum(&mut code, stage, tiling.layout(1), &rules);
    let generated = code.finish("%sum", sum);
    let example = include_str!("example.ptx").lines().map(|line| line.split("//").next().unwrap());
    let example: Vec<_> = example.map(str::trim).filter(|line| !line.is_empty()).collect();
    assert_eq!(example, generated.lines().collect::<Vec<_>>(), "\n{generated}");
}
