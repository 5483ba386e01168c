//! Made-up images and settings, on which a back end must equal the reference.

use std::io::Read;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::backend::{Backend, Copying, Hit, Scanner};
use super::network::{Network, STRIDES};
use super::plan::Plan;
use super::reference::Reference;
use super::sheet::Sheet;
use super::{YUNET, onnx};
use crate::models::common::seeded::seeded;
use crate::types::PixelFormat::{Grey, Rgb};
use crate::types::{Image, Settings, Size};

/// The built-in YuNet-s, and a YuNet-n with random weights.
pub fn networks() -> [(&'static str, Arc<Network>); 2] {
    let mut made_up = Vec::new();
    let file = std::fs::File::open("tests/data/networks/made_up_n.onnx.gz").unwrap();
    flate2::read::GzDecoder::new(file).read_to_end(&mut made_up).unwrap();
    [("yunet", YUNET), ("made_up_n", &made_up)]
        .map(|(name, file)| (name, onnx::read(file).unwrap().into()))
}

/// Checks the back ends that `open` makes for each network, on this many made-up searches.
pub fn assert_equals_reference(cases: u32, open: impl Fn(&Arc<Network>) -> Vec<Box<dyn Backend>>) {
    let mut runner = TestRunner::new(seeded(cases));
    let sizes = prop_oneof![(3..90u32, 3..90u32), (161..800u32, 3..40u32), (3..30u32, 161..330u32)];
    let searches = (sizes, -180f64..180.0, vec(any::<u8>(), 997));
    for (name, network) in networks() {
        let backends = open(&network);
        for case in 0..cases {
            let ((width, height), angle, noise) = searches.new_tree(&mut runner).unwrap().current();
            let is_small = width.max(height) < 90;
            let settings = Settings {
                mirror: case % 2 == 1,
                double: is_small && case % 4 < 2,
                rotations: if is_small {
                    vec![angle]
                } else {
                    vec![90.0 * f64::from(case / 2 % 4)]
                },
                ..Settings::default()
            };
            let bytes = repeated(&noise, Size::new(width, height));
            let image = match case % 3 {
                0 => Image::grey(width, height, &bytes[..bytes.len() / 3]).unwrap(),
                _ => Image::rgb(width, height, &bytes).unwrap(),
            };
            let plan = Arc::new(Plan::new(image.size(), &settings, usize::MAX).unwrap());
            let mut expected = cells(&Reference(network.clone()), image, &plan, f32::MIN);
            // Every second search asks for the better half of the cells.
            let mut logits: Vec<_> =
                expected.iter().map(|(_, outputs)| outputs[0].min(outputs[1])).collect();
            logits.sort_by(f32::total_cmp);
            let least = logits[logits.len() / 2 * (case as usize % 2)];
            expected.retain(|(_, outputs)| outputs[0].min(outputs[1]) >= least);
            for backend in &backends {
                assert!(cells(&**backend, image, &plan, least) == expected, "{name}, case {case}");
            }
        }
    }
}

/// Checks that cutting a pass into tiles and batches changes no output.
pub fn assert_tiles_change_nothing(open: impl Fn(&Arc<Network>) -> Box<dyn Backend>) {
    let size = Size::new(1150, 1130);
    let noise: Vec<u8> = (0..9973u32).map(|index| (index.wrapping_pow(3) >> 5) as u8).collect();
    let bytes = repeated(&noise, size);
    let image = Image::rgb(size.width, size.height, &bytes).unwrap();
    let plans = [usize::MAX, 900 * 900]
        .map(|limit| Arc::new(Plan::new(size, &Settings::default(), limit).unwrap()));
    assert!(plans[1].tiles.len() >= plans[0].tiles.len() + 3);
    for (name, network) in networks() {
        let backend = open(&network);
        let [whole, cut] = plans.each_ref().map(|plan| cells(&*backend, image, plan, f32::MIN));
        assert!(whole.len() > size.area() / 64, "{name}");
        assert!(whole == cut, "{name}");
    }
}

/// Checks brightening and sheets, on this many made-up images with dark parts.
pub fn assert_sheets_equal_reference(cases: u32, open: impl Fn(&Arc<Network>) -> Box<dyn Backend>) {
    let mut runner = TestRunner::new(seeded(cases));
    // Each crop has a centre, as a share of the image's sides, and a step, a side and a pass.
    let crop = ([-0.2..1.2, -0.2..1.2], 0.1..9.0, 20..100u32, any::<Index>());
    let searches = ((3..1200u32, 3..200u32), vec(any::<u8>(), 997), vec(crop, 1..9));
    let [(_, network), _] = networks();
    let backends = [open(&network), Box::new(Reference(network))];
    for case in 0..cases {
        let ((width, height), noise, crops) = searches.new_tree(&mut runner).unwrap().current();
        let (size, format) = (Size::new(width, height), [Grey, Rgb][case as usize % 2]);
        let mut bytes = repeated(&noise, size);
        bytes.truncate(size.area() * format.bytes_per_pixel());
        for (y, row) in bytes.chunks_mut(width as usize * format.bytes_per_pixel()).enumerate() {
            row.iter_mut().enumerate().for_each(|(x, byte)| *byte >>= (x / 250 + y / 70) % 8);
        }
        let image = Image::new(width, height, format, &bytes).unwrap();

        let settings = Settings::default().with_mirror(true).with_rotations(&[90.0, 200.0]);
        let plan = Plan::new(size, &settings, usize::MAX).unwrap();
        let sheet = Sheet::new(crops.into_iter().map(|([x, y], step, side, pass)| {
            let centre = [x * f64::from(width), y * f64::from(height)];
            pass.get(&plan.passes).crop(centre, step, side, plan.halvings())
        }));
        let [found, expected] = backends.each_ref().map(|backend| {
            let copying = Copying { brightens: true, halvings: plan.halvings() };
            let mut hits = Vec::new();
            let scan = &mut |scanner: &mut dyn Scanner| {
                scanner.scan_sheet(&sheet, f32::MIN).map(|found| hits = found)
            };
            backend.load(image.into(), copying, scan).unwrap();
            hits.sort_by_key(|hit| (hit.level, hit.y, hit.x));
            hits
        });
        assert!(!expected.is_empty());
        assert!(found == expected, "case {case}");
    }
}

pub fn hits(backend: &dyn Backend, image: Image, plan: &Arc<Plan>, least: f32) -> Vec<Hit> {
    let (copying, mut hits) = (Copying { brightens: false, halvings: plan.halvings() }, Vec::new());
    let scan = &mut |scanner: &mut dyn Scanner| scanner.scan(plan, least).map(|found| hits = found);
    backend.load(image.into(), copying, scan).unwrap();
    hits
}

/// Repeats `noise` to fill an RGB image of this size.
fn repeated(noise: &[u8], size: Size) -> Vec<u8> {
    noise.iter().copied().cycle().take(3 * size.area()).collect()
}

/// The outputs of the hits outside halos, sorted by their pass, level, row and column.
fn cells(
    backend: &dyn Backend,
    image: Image,
    plan: &Arc<Plan>,
    least: f32,
) -> Vec<([i64; 4], [f32; 16])> {
    let located = |Hit { tile, level, x, y, outputs }| {
        let (tile, stride) = (plan.tiles[tile as usize], STRIDES[level as usize]);
        let [x, y] = [(tile.area.x, x), (tile.area.y, y)]
            .map(|(start, at)| i64::from(start) + i64::from(at * stride));
        tile.core.contains(x, y).then_some(([tile.pass as i64, level.into(), y, x], outputs))
    };
    let mut cells: Vec<_> =
        hits(backend, image, plan, least).into_iter().filter_map(located).collect();
    cells.sort_by_key(|cell| cell.0);
    cells
}
