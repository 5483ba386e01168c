//! Writes a cascade's first stages as straight-line PTX, into the markers of the general kernel.
//!
//! Most of a scan's time goes to those stages, and there to loads from shared memory. Here offsets,
//! weights and thresholds are immediates, and a corner that several nodes share is loaded once.

mod code;
mod node;
mod stage;

use super::layout::Tiling;
use super::tune;
use crate::backend::Rules;
use crate::cascade::staged::Stage;
use code::Code;

/// `general` with the first stages filled in, and the number of those.
pub fn specialise(general: &str, rules: &Rules, tiling: &Tiling) -> (String, u32) {
    let stages = first_stages(rules.cascade.stages());
    let (first, later) = stages.split_at(stages.len().min(1));
    let line = |line: &str| {
        let (stages, operands) = match *line.split_whitespace().collect::<Vec<_>>() {
            ["//", "FIRST_STAGE", sum, which, table, norm] => (first, [sum, which, table, norm]),
            ["//", "LATER_STAGES", sum, which, table, norm] => (later, [sum, which, table, norm]),
            _ => return format!("{line}\n"),
        };
        fill_marker(stages, operands, rules, tiling)
    };
    (general.lines().map(line).collect(), stages.len() as u32)
}

fn first_stages(stages: &[Stage]) -> &[Stage] {
    let mut nodes = 0;
    let fitting = stages.iter().take_while(|stage| {
        nodes += stage.nodes().count();
        nodes <= tune("nodes", 250) as usize
    });
    &stages[..fitting.count()]
}

/// Code that sets `sum` for one window. `which` is twice the index into `stages`, plus 1 at step 2.
fn fill_marker(stages: &[Stage], operands: [&str; 4], rules: &Rules, tiling: &Tiling) -> String {
    let [sum, which, table, norm] = operands;
    let mut code = Code::new(tiling.memory, table, norm);
    let cases = stages.iter().flat_map(|stage| tiling.layouts.iter().map(move |it| (stage, it)));
    code.switch(which, sum, cases, |code, (stage, layout)| stage::sum(code, stage, layout, rules));
    code.finish()
}
