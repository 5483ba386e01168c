//! Cases simple enough to work out on paper.

use haarscan::{Device, Image, Mask, Rect, Settings, Size};

use super::made_up::{Model, Node, Tree};
use super::{Found, detect, detector, on_each_device, settings};

on_each_device!(
    a_vga_frame_has_48_levels_and_497149_windows,
    a_window_is_dropped_on_reaching_a_bound,
    suppression_counts_the_windows_it_drops,
    regions_go_by_a_windows_centre,
    padding_finds_what_the_border_cuts,
    tiny_images_have_no_windows,
);

/// A node that, at the first scale, sums the lightness of the window's top left 3x3 cells. It
/// passes only if all nine are white, since 1,000 x 9/4 lies between 8 x 255 and 9 x 255.
pub const WHITE: Node = Node { channel: 7, edges: [0, 0, 2, 2], threshold: 1000.0 };
const ALWAYS: Node = Node { threshold: 0.0, ..WHITE };
const SIDE: u32 = 64;

fn pixels(white: &[Rect]) -> Vec<u8> {
    let pixel = |i: u32| Rect::new((i % SIDE) as i32, (i / SIDE) as i32, 1, 1);
    let is_white = |i| white.iter().any(|patch| patch.intersection(pixel(i)).is_some());
    (0..SIDE * SIDE).map(|i| if is_white(i) { 255 } else { 0 }).collect()
}

fn find_white(white: &[Rect], settings: &Settings, device: Device) -> Vec<Found> {
    let detector = detector(&Model::with_trees(vec![WHITE.stump(-1.0, 1.5)]), settings, device);
    detect(&detector, Image::grey(SIDE, SIDE, &pixels(white)).unwrap())
}

fn window(x: i32, y: i32, neighbors: u32) -> Found {
    (Rect::new(x, y, 16, 16), neighbors, 1.5)
}

fn a_vga_frame_has_48_levels_and_497149_windows(device: Device) {
    let octaves = vec![(0, vec![ALWAYS.stump(0.0, 1.0)])];
    let model = Model { window: [64, 128], shrinkage: 4, boxes: false, octaves };
    let black = vec![0; 640 * 480];
    let sizes = |settings: &Settings| {
        let found =
            detect(&detector(&model, settings, device), Image::grey(640, 480, &black).unwrap());
        found.iter().map(|(rect, ..)| (rect.width, rect.height)).collect::<Vec<_>>()
    };
    let mut all = sizes(&settings(55, false));
    assert_eq!(all.len(), 497_149);
    assert_eq!(all.iter().filter(|&&size| size == (26, 51)).count(), 154 * 107);
    all.dedup();
    assert_eq!(all.len(), 48);

    // Level 27 is at scale √2: 91x181, in round(549 / 4) x round(298 / 4) places.
    let mut one_size = settings(55, false);
    (one_size.min_size, one_size.max_size) = (Size::new(90, 90), Size::new(91, 181));
    assert!(sizes(&one_size) == vec![(91, 181); 137 * 74]);
}

fn a_window_is_dropped_on_reaching_a_bound(device: Device) {
    let black = pixels(&[]);
    let scores = |trees: Vec<Tree>| {
        let detector = detector(&Model::with_trees(trees), &settings(1, false), device);
        let found = detect(&detector, Image::grey(SIDE, SIDE, &black).unwrap());
        found.iter().map(|found| found.2).collect::<Vec<_>>()
    };
    for index in [0, 63, 64, 95, 96, 99] {
        let mut trees = vec![ALWAYS.stump(0.0, 0.5); 100];
        trees[index].bound = 0.5 * (index + 1) as f64;
        assert_eq!(scores(trees.clone()), [0.0; 0], "tree {index}");
        trees[index].bound -= 0.001;
        assert_eq!(scores(trees), [50.0; 12 * 12], "tree {index}");
    }
    assert_eq!(scores(vec![ALWAYS.stump(0.0, 1.0), ALWAYS.stump(0.0, -1.0)]), [0.0; 0]);
}

fn suppression_counts_the_windows_it_drops(device: Device) {
    let white = [Rect::new(8, 20, 20, 12)];
    let raw = [window(8, 20, 1), window(12, 20, 1), window(16, 20, 1)];
    assert_eq!(find_white(&white, &settings(1, false), device), raw);
    // The second window shares 75% of its area with each of the others. Once the first has
    // suppressed it, it cannot suppress the third.
    assert_eq!(
        find_white(&white, &settings(1, true), device),
        [window(8, 20, 2), window(16, 20, 1)]
    );
}

fn regions_go_by_a_windows_centre(device: Device) {
    let white = [Rect::new(8, 20, 20, 12)];
    let middle = Rect::new(20, 28, 1, 1);
    let (mut in_rect, mut in_mask) = (settings(1, true), settings(1, true));
    in_rect.regions = vec![middle];
    in_mask.mask = Some(Mask::new(Image::grey(SIDE, SIDE, &pixels(&[middle])).unwrap()));
    assert_eq!(find_white(&white, &in_rect, device), [window(12, 20, 1)]);
    assert_eq!(find_white(&white, &in_mask, device), [window(12, 20, 1)]);
    in_rect.regions = vec![Rect::new(8, 20, 4, 4)];
    assert_eq!(find_white(&white, &in_rect, device), []);
}

fn padding_finds_what_the_border_cuts(device: Device) {
    let white = [Rect::new(0, 20, 8, 12)];
    let mut settings = settings(1, false);
    assert_eq!(find_white(&white, &settings, device), []);
    settings.soft.padding = 4;
    assert_eq!(find_white(&white, &settings, device), [(Rect::new(0, 20, 12, 16), 1, 1.5)]);
}

fn tiny_images_have_no_windows(device: Device) {
    let model = Model::with_trees(vec![ALWAYS.stump(0.0, 1.0)]);
    let detector = detector(&model, &settings(55, false), device);
    for (width, height) in [(0, 0), (1, 1), (1, 99), (99, 0), (16, 99), (18, 18), (19, 19)] {
        let black = vec![0; (width * height) as usize];
        let found = detect(&detector, Image::grey(width, height, &black).unwrap());
        assert_eq!(found.len(), usize::from(width == 19), "{width}x{height}");
    }
}
