//! The detector in its plainest form: the definition that tests hold the fast back ends to.

use super::integrals::PlainIntegrals;
use super::{Backend, Hit, Input, Method, OnHits, Rules};
use crate::models::common::bilinear::blend;
use crate::models::haar::plan::{Level, Pass};
use crate::types::{Grey, Result, Size};

pub struct Reference(pub Vec<Rules>);

impl Backend for Reference {
    fn tile_shape(&self, _cascade: usize, level: &Level) -> Size {
        level.grid
    }

    /// Scans whole levels, and ignores the tiles.
    fn scan(&self, input: Input, passes: &[Pass], on_hits: &mut OnHits) -> Result<()> {
        let image = input.on_host()?;
        for pass in passes {
            let (rules, view) = (&self.0[pass.cascade], pass.view.render(&image));
            let levels = pass.levels.iter().enumerate();
            let hits = levels.flat_map(|(index, level)| scan_level(rules, &view, level, index));
            if on_hits(pass, hits.collect()).is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn scan_level(rules: &Rules, view: &Grey, level: &Level, index: usize) -> Vec<Hit> {
    let rules = &rules.at_level(level);
    let integrals = if rules.method == Method::Image {
        let (across, down) = level.axes(view.size);
        let resized = |x, y| blend(across.tap(x), down.tap(y), |x, y| view.pixel(x, y));
        PlainIntegrals::new(level.size, rules.has_tilted, resized)
    } else {
        PlainIntegrals::new(view.size, rules.has_tilted, |x, y| view.pixel(x, y))
    };
    let (first_stage, later_stages) = rules.cascade.stages().split_first().expect("a stage");

    let mut hits = Vec::new();
    for y in (0..level.grid.height).map(|row| row * level.step) {
        let mut columns = (0..level.grid.width).map(|column| column * level.step);
        while let Some(x) = columns.next() {
            let Some(window) = integrals.window_of_level(rules, level, (x, y)) else { continue };
            let Some(sum) = rules.run_stage(first_stage, &window) else {
                if !rules.is_ncv() {
                    columns.next(); // The skip rule.
                }
                continue;
            };
            let score =
                later_stages.iter().try_fold(sum, |_, stage| rules.run_stage(stage, &window));
            hits.extend(score.map(|score| Hit { level: index, x, y, score }));
        }
    }
    hits
}
