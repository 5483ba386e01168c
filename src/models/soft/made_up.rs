//! Made-up soft cascades, images and settings, on which a back end must equal the reference.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::cascade::{CHANNELS, Feature, Octave, SoftTree, Split};
use super::levels::Scales;
use super::plan::Plan;
use super::reference::Reference;
use super::{Backend, Soft};
use crate::models::common::seeded::seeded;
use crate::types::{ChannelRecipe, Image, Settings, Size};

/// The side of the window, in cells.
const CELLS: u32 = 6;

/// Checks `backend` on this many made-up searches.
pub fn assert_equals_reference(cases: u32, backend: &dyn Backend) {
    let mut runner = TestRunner::new(seeded(cases));
    let searches = (cascade(), 1..6u32, 0..5u32, 20..90u32, 20..60u32, vec(any::<u8>(), 997));
    let (mut windows, mut hits) = (0, 0);
    for case in 0..cases {
        let (cascade, scales, padding, width, height, noise) =
            searches.new_tree(&mut runner).unwrap().current();
        let (size, mut settings) = (Size::new(width, height), Settings::default());
        settings.soft.padding = padding;
        let plan =
            Plan::new(&cascade, Arc::new(Scales::new(&cascade, scales)), size, &settings).unwrap();
        let bytes: Vec<u8> = noise.into_iter().cycle().take(3 * size.area()).collect();
        let image = match case % 3 {
            0 => Image::grey(width, height, &bytes[..size.area()]).unwrap(),
            _ => Image::rgb(width, height, &bytes).unwrap(),
        };

        let [found, expected] = [backend, &Reference].map(|backend| {
            let mut hits = backend.scan(image, &plan).unwrap();
            hits.sort();
            hits
        });
        assert_eq!(found, expected, "case {case}");
        windows += plan.tiles().iter().map(|tile| tile.width * tile.height).sum::<u32>();
        hits += expected.len() as u32;
    }
    assert!((windows / 50..windows / 2).contains(&hits), "{hits} of {windows} windows pass");
}

fn cascade() -> impl Strategy<Value = Soft> {
    let recipes = prop_oneof![Just(ChannelRecipe::Sobel), Just(ChannelRecipe::Blurred)];
    // Some cascades have enough trees for the GPU to finish a window with a whole warp.
    (1..5u32, recipes, vec(tree(), 1..110)).prop_map(|(shrinkage, recipe, trees)| Soft {
        window: Size::new(CELLS * shrinkage, CELLS * shrinkage),
        shrinkage,
        recipe,
        octaves: vec![Octave { exponent: 0, trees }],
    })
}

fn tree() -> impl Strategy<Value = SoftTree> {
    let (splits, votes) = (prop::array::uniform3(split()), prop::array::uniform4(-1f32..1.0));
    (splits, votes, -8f32..-1.0).prop_map(|(splits, votes, bound)| SoftTree {
        splits,
        votes,
        bound,
    })
}

fn split() -> impl Strategy<Value = Split> {
    let corner = || 0..CELLS / 2;
    (0..CHANNELS as u32, corner(), corner(), 1..=CELLS / 2, 0f32..2.0).prop_map(
        |(channel, left, top, side, factor)| {
            // These are roughly the channels' means in noise, so that windows go both ways.
            let mean = [5.0, 5.0, 5.0, 5.0, 5.0, 5.0, 30.0, 150.0, 100.0, 140.0][channel as usize];
            let feature = Feature { channel, edges: [left, top, left + side, top + side] };
            Split { feature, threshold: factor * mean * (side * side) as f32 }
        },
    )
}
