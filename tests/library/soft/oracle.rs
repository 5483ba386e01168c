//! A second, slow detector that shares nothing with the library's: it works in f64, with the
//! standard library's angles and roots, and sums each rectangle cell by cell.

use std::array;

use haarscan::Rect;
use image::RgbImage;

use super::Found;
use super::made_up::{Model, Node, Tree};

/// Rows of cells, each with its ten channels.
type Cells = Vec<Vec<[f64; 10]>>;

/// The windows that pass, best first.
pub fn windows(model: &Model, photo: &RgbImage, scales: u32) -> Vec<Found> {
    let cells = cells(model, photo);
    let (side, mut found) = (f64::from(model.shrinkage), Vec::new());
    for level in 0..scales {
        let scale = 0.4 * 12.5f64.powf(f64::from(level) / f64::from(scales - 1));
        let wanted = (scale.log2() + 1e-6).round().clamp(-1.0, 1.0) as i32;
        let (_, trees) = model.octaves.iter().find(|(exponent, _)| *exponent == wanted).unwrap();
        let trees: Vec<Tree> =
            trees.iter().map(|tree| zoomed(tree, scale / 2f64.powi(wanted))).collect();
        let extent = model.window.map(|length| f64::from(length) * scale);
        let [width, height] = extent.map(|length| length.round_ties_even() as u32);
        let count =
            |all, length: f64| ((f64::from(all) - length).trunc() / side).round_ties_even() as u32;
        for y in 0..count(photo.height(), extent[1]) {
            for x in 0..count(photo.width(), extent[0]) {
                let [left, top] = [x, y].map(|cell| (cell * model.shrinkage) as i32);
                let rect = Rect::new(left, top, width, height);
                found.extend(score(&trees, &cells, x, y).map(|score| (rect, 1, score)));
            }
        }
    }
    found.sort_by(|a, b| b.2.total_cmp(&a.2));
    found
}

pub fn suppressed(windows: &[Found]) -> Vec<Found> {
    let area = |rect: Rect| f64::from(rect.width * rect.height);
    let mut kept: Vec<Found> = Vec::new();
    for &window @ (rect, ..) in windows {
        let share =
            |other: Rect| rect.intersection(other).map_or(0.0, area) / area(rect).min(area(other));
        match kept.iter_mut().find(|better| share(better.0) > 0.65) {
            Some(better) => better.1 += 1,
            None => kept.push(window),
        }
    }
    kept
}

fn zoomed(tree: &Tree, ratio: f64) -> Tree {
    let area = |[left, top, right, bottom]: [u32; 4]| f64::from((right - left) * (bottom - top));
    let nodes = tree.nodes.map(|node| {
        let coarse = (ratio * 65536.0).floor() / 65536.0;
        let edges = node.edges.map(|edge| (f64::from(edge) * coarse).round() as u32);
        let gain = match node.channel {
            7.. => 1.0,
            _ if ratio >= 1.0 => ratio.powi(-2),
            _ => 0.89 * ratio.powf(1.099 / 2f64.ln() - 2.0),
        };
        let factor = if area(edges) > 0.0 { gain * area(edges) } else { 1.0 };
        Node {
            edges,
            threshold: (node.threshold * factor / area(node.edges)) as f32 as f64,
            ..node
        }
    });
    Tree { nodes, ..*tree }
}

fn score(trees: &[Tree], cells: &Cells, x: u32, y: u32) -> Option<f64> {
    let fits = |node: Node| {
        (x + node.edges[2]) as usize <= cells[0].len()
            && (y + node.edges[3]) as usize <= cells.len()
    };
    let test = |Node { channel, edges: [left, top, right, bottom], threshold }| {
        let rows = cells[(y + top) as usize..(y + bottom) as usize].iter();
        let inside = rows.flat_map(|row| &row[(x + left) as usize..(x + right) as usize]);
        usize::from(inside.map(|cell| cell[channel]).sum::<f64>() >= threshold)
    };
    let start = trees.iter().flat_map(|tree| tree.nodes).all(fits).then_some(0.0)?;
    let total = trees.iter().try_fold(start, |score, tree| {
        let first = test(tree.nodes[0]);
        Some(score + tree.votes[2 * first + test(tree.nodes[1 + first])])
            .filter(|&sum| sum > tree.bound)
    });
    total.filter(|&total| total > 0.0)
}

fn cells(model: &Model, photo: &RgbImage) -> Cells {
    let side = model.shrinkage;
    let planes = if model.boxes { blurred_planes } else { sobel_planes };
    let finish = if model.boxes { f64::floor } else { f64::round_ties_even };
    let cell = |x: u32, y: u32| {
        let pixel = |i| planes(photo, (x * side + i % side) as i32, (y * side + i / side) as i32);
        let pixels: Vec<[f64; 10]> = (0..side * side).map(pixel).collect();
        array::from_fn(|i| {
            finish(pixels.iter().map(|planes| planes[i]).sum::<f64>() / pixels.len() as f64)
        })
    };
    let row = |y| (0..photo.width() / side).map(|x| cell(x, y)).collect();
    (0..photo.height() / side).map(row).collect()
}

fn sobel_planes(photo: &RgbImage, x: i32, y: i32) -> [f64; 10] {
    let (smooth, differ) = ([1.0, 2.0, 1.0], [-1.0, 0.0, 1.0]);
    let around = |i, j| grey(reflected(photo, x + i, y + j));
    let (dx, dy) = (filtered(around, differ, smooth), filtered(around, smooth, differ));
    let angle = dy.atan2(dx).to_degrees().rem_euclid(360.0);
    // A diagonal gradient often gives an exact half. The original detector's two steps in f32 then
    // decide which way it rounds.
    let magnitude = dx.hypot(dy) as f32 * 0.088_388_346;
    let light = reflected(photo, x, y).map(|value| match value / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        bright => ((bright + 0.055) / 1.055).powf(2.4),
    });
    let lightness = |y: f64| if y < 0.008856 { 116.0 * 7.787 * y } else { 116.0 * y.cbrt() - 16.0 };
    let luv = luv(light, lightness, [0.19783943, 0.4683422], 256.0).map(f64::round_ties_even);
    planes((angle / 60.0) as usize, magnitude.round_ties_even().into(), luv)
}

fn blurred_planes(photo: &RgbImage, x: i32, y: i32) -> [f64; 10] {
    let blurred = |x: i32, y: i32| -> [f64; 3] {
        let (x, y) = (x.clamp(0, photo.width() as i32 - 1), y.clamp(0, photo.height() as i32 - 1));
        let taps = [0.25, 0.5, 0.25];
        array::from_fn(|c| filtered(|i, j| reflected(photo, x + i, y + j)[c], taps, taps).round())
    };
    let dx = grey(blurred(x + 1, y)) - grey(blurred(x - 1, y));
    let dy = grey(blurred(x, y + 1)) - grey(blurred(x, y - 1));
    // The orientation is the nearest multiple of 30 degrees. A diagonal lies midway between two,
    // and takes the lower.
    let orientation =
        (dy.atan2(dx).to_degrees().rem_euclid(180.0) / 30.0 - 1e-9).round() as usize % 6;
    let lightness = |y: f64| (116.0 * ((2047.0 * y).round() / 2047.0).cbrt() - 16.0).max(0.0);
    let light = blurred(x, y).map(|value| value / 255.0);
    let luv = luv(light, lightness, [0.19783304, 0.46833047], 262.0).map(f64::floor);
    planes(orientation, ((dx * dx + dy * dy) / 2.0).sqrt().floor(), luv)
}

fn planes(orientation: usize, magnitude: f64, [l, u, v]: [f64; 3]) -> [f64; 10] {
    let mut planes = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, magnitude, l, u, v];
    planes[orientation] = magnitude;
    planes
}

fn filtered(around: impl Fn(i32, i32) -> f64, across: [f64; 3], down: [f64; 3]) -> f64 {
    (0..9).map(|n| around(n as i32 % 3 - 1, n as i32 / 3 - 1) * across[n % 3] * down[n / 3]).sum()
}

fn reflected(photo: &RgbImage, x: i32, y: i32) -> [f64; 3] {
    let inside = |at: i32, len: u32| len - 1 - (len - 1).abs_diff(at.unsigned_abs());
    photo[(inside(x, photo.width()), inside(y, photo.height()))].0.map(f64::from)
}

fn grey([r, g, b]: [f64; 3]) -> f64 {
    ((4899.0 * r + 9617.0 * g + 1868.0 * b) / 16384.0).round()
}

fn luv(
    [r, g, b]: [f64; 3],
    lightness: impl Fn(f64) -> f64,
    white: [f64; 2],
    v_range: f64,
) -> [f64; 3] {
    let x = 0.412453 * r + 0.357580 * g + 0.180423 * b;
    let y = 0.212671 * r + 0.715160 * g + 0.072169 * b;
    let z = 0.019334 * r + 0.119193 * g + 0.950227 * b;
    let (l, sum) = (lightness(y), (x + 15.0 * y + 3.0 * z).max(1e-7));
    let (u, v) = (13.0 * l * (4.0 * x / sum - white[0]), 13.0 * l * (9.0 * y / sum - white[1]));
    [l / 100.0, (u + 134.0) / 354.0, (v + 140.0) / v_range].map(|part| 255.0 * part.clamp(0.0, 1.0))
}
