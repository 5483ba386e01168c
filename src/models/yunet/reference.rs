//! The network in its plainest form. It defines what the fast back ends must compute.

use std::sync::Arc;

use super::backend::{Backend, Copying, Hit, Scanner, Search};
use super::network::{Convolution, Network, Unit};
use super::passes::Pass;
use super::pixels::Pixels;
use super::plan::Plan;
use super::sheet::Sheet;
use crate::compute::Frame;
use crate::compute::cpu::float_simd::mul_add;
use crate::types::{Rect, Result};

pub struct Reference(pub Arc<Network>);

impl Backend for Reference {
    fn batch_pixels(&self) -> usize {
        usize::MAX
    }

    fn load(&self, frame: Frame, copying: Copying, search: Search) -> Result<()> {
        search(&mut Loaded { network: &self.0, copies: copying.apply(frame.on_host()?) })
    }
}

struct Loaded<'a> {
    network: &'a Network,
    copies: Vec<Pixels<'a>>,
}

impl Scanner for Loaded<'_> {
    fn scan(&mut self, plan: &Arc<Plan>, least_logit: f32) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for (tile, part) in (0..).zip(&plan.tiles) {
            let pass = &plan.passes[part.pass];
            let levels = run(self.network, &input(&self.copies[pass.halvings()], pass, part.area));
            for (level, map) in (0..).zip(levels) {
                for (y, x) in (0..map.height).flat_map(|y| (0..map.width).map(move |x| (y, x))) {
                    let outputs = std::array::from_fn(|channel| map.at(x, y, channel));
                    if outputs[0] >= least_logit && outputs[1] >= least_logit {
                        hits.push(Hit { tile, level, x: x as u32, y: y as u32, outputs });
                    }
                }
            }
        }
        Ok(hits)
    }

    fn scan_sheet(&mut self, sheet: &Sheet, least_logit: f32) -> Result<Vec<Hit>> {
        Loaded { network: self.network, copies: vec![sheet.paint(&self.copies)] }
            .scan(&sheet.plan, least_logit)
    }
}

fn input(copy: &Pixels, pass: &Pass, area: Rect) -> Map {
    Map::from_fn(area.width as i32, area.height as i32, 3, |x, y, colour| {
        let (x, y) = ((area.x + x) as u32, (area.y + y) as u32);
        let is_inside = x < pass.view.size.width && y < pass.view.size.height;
        if is_inside { copy.in_view(pass.transform(), x, y)[colour].into() } else { 0.0 }
    })
}

/// The outputs at strides 8, 16 and 32. As is usual for a feature pyramid, `c` is a map of the
/// backbone and `p` one of the pyramid. The number is its stride.
fn run(network: &Network, input: &Map) -> [Map; 3] {
    let stage = |index: usize, map: Map| network.stages[index].iter().fold(map, unit);
    let c2 = stage(0, relu(first(input, &network.first)));
    let c4 = stage(1, pool(&c2));
    let c8 = stage(2, pool(&c4));
    let c16 = stage(3, pool(&c8));
    let c32 = stage(4, pool(&c16));

    let [fine, middle, coarse] = &network.levels;
    let p32 = unit(c32, &coarse.lateral);
    let p16 = unit(add_enlarged(&c16, &p32), &middle.lateral);
    let p8 = unit(add_enlarged(&c8, &p16), &fine.lateral);
    [(p8, fine), (p16, middle), (p32, coarse)]
        .map(|(map, level)| linear_unit(level.tower.iter().fold(map, unit), &level.head))
}

fn first(map: &Map, convolution: &Convolution) -> Map {
    convolve(map.width / 2, map.height / 2, convolution, |x, y, _, term| {
        let (row, column, colour) = (term as i32 / 9, term as i32 / 3 % 3, term % 3);
        map.at(2 * x + column - 1, 2 * y + row - 1, colour)
    })
}

fn unit(map: Map, unit: &Unit) -> Map {
    relu(linear_unit(map, unit))
}

fn linear_unit(map: Map, unit: &Unit) -> Map {
    let mixed =
        convolve(map.width, map.height, &unit.pointwise, |x, y, _, term| map.at(x, y, term));
    convolve(map.width, map.height, &unit.depthwise, |x, y, channel, term| {
        let (column, row) = (term as i32 / 3, term as i32 % 3);
        mixed.at(x + column - 1, y + row - 1, channel)
    })
}

/// `input(x, y, channel, term)` is what that term of that output multiplies its weight by.
fn convolve(
    width: i32,
    height: i32,
    convolution: &Convolution,
    input: impl Fn(i32, i32, usize, usize) -> f32,
) -> Map {
    Map::from_fn(width, height, convolution.outputs, |x, y, channel| {
        (0..convolution.terms).fold(convolution.bias(channel), |sum, term| {
            mul_add(input(x, y, channel, term), convolution.weight(term, channel), sum)
        })
    })
}

fn relu(map: Map) -> Map {
    Map { values: map.values.iter().map(|value| value.max(0.0)).collect(), ..map }
}

fn pool(map: &Map) -> Map {
    Map::from_fn(map.width / 2, map.height / 2, map.channels, |x, y, channel| {
        let at = |right, down| map.at(2 * x + right, 2 * y + down, channel);
        at(0, 0).max(at(1, 0)).max(at(0, 1)).max(at(1, 1))
    })
}

fn add_enlarged(fine: &Map, coarse: &Map) -> Map {
    Map::from_fn(fine.width, fine.height, fine.channels, |x, y, channel| {
        fine.at(x, y, channel) + coarse.at(x / 2, y / 2, channel)
    })
}

struct Map {
    width: i32,
    height: i32,
    channels: usize,
    values: Vec<f32>,
}

impl Map {
    fn from_fn(
        width: i32,
        height: i32,
        channels: usize,
        value: impl Fn(i32, i32, usize) -> f32,
    ) -> Self {
        let mut values = Vec::new();
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            values.extend((0..channels).map(|channel| value(x, y, channel)));
        }
        Self { width, height, channels, values }
    }

    /// Zero outside the map.
    fn at(&self, x: i32, y: i32, channel: usize) -> f32 {
        let is_inside = (0..self.width).contains(&x) && (0..self.height).contains(&y);
        if is_inside {
            self.values[(y * self.width + x) as usize * self.channels + channel]
        } else {
            0.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::yunet::made_up::{hits, networks};
    use crate::types::{Image, Settings};

    /// `scripts/record_onnxruntime_answers.py` wrote the answers. Its sums go in another order.
    #[test]
    fn the_outputs_are_onnxruntimes() {
        let photo = image::open("tests/data/networks/face.png").unwrap();
        let image = Image::try_from(&photo).unwrap();
        let plan = Arc::new(Plan::new(image.size(), &Settings::default(), usize::MAX).unwrap());
        for (name, network) in networks() {
            let answers = std::fs::read(format!("tests/data/networks/{name}.f32")).unwrap();
            let answers = answers.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            let cells = hits(&Reference(network), image, &plan, f32::MIN);
            let outputs = cells.iter().flat_map(|cell| cell.outputs.into_iter().enumerate());
            assert_eq!(outputs.clone().count(), answers.len());
            for ((channel, output), answer) in outputs.zip(answers) {
                let output = if channel < 2 { 1.0 / (1.0 + (-output).exp()) } else { output };
                assert!((output - answer).abs() < 3e-5, "{name}: {output} is not {answer}");
            }
        }
    }
}
