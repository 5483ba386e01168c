//! Writes a cascade's first stages as straight-line PTX, at the kernel's markers (`markers.cuh`).
//!
//! Most of a scan's time goes to those stages, and there to loads from shared memory. Here offsets,
//! weights and thresholds are immediates, and a corner that several nodes share is loaded once.
//! `example.ptx` beside this file shows the code for one small stage, line by line.

mod code;
mod node;
mod stage;
#[cfg(test)]
mod tests;

use crate::compute::cuda::ptx;
use crate::models::haar::cascade::Stage;
use crate::models::haar::gpu::layout::{Layout, Memory, Tiling};
use crate::models::haar::{Method, Rules};
use code::Code;

/// More would overflow the instruction cache, and slow the scan down again.
const MAX_NODES: usize = 350;

/// The stages that are worth writing out.
pub fn first_stages(rules: &Rules) -> &[Stage] {
    let (stages, mut nodes) = (rules.cascade.stages(), 0);
    let fitting = stages.iter().take_while(|stage| {
        nodes += stage.nodes().count();
        nodes <= MAX_NODES
    });
    &stages[..fitting.count()]
}

/// The scan kernel with `stages` written out. Without any, it serves all cascades of this kind.
pub fn ptx(rules: &Rules, tiling: &Tiling, stages: &[Stage]) -> String {
    let flag = |is_set: bool| if is_set { "1" } else { "0" };
    let template = match rules.method {
        Method::Features => ptx!("scan_scaled"),
        _ => template(tiling.memory),
    };
    let template = template
        .replace("IS_LBP", flag(rules.cascade.is_lbp()))
        .replace("IS_NCV", flag(rules.is_ncv()));
    let Some((first, later)) = stages.split_first() else { return template };

    let layout = |step: &str| -> &Layout { tiling.layout(if step == "2" { 2 } else { 1 }) };
    let fill = |line: &str| match *line.split_whitespace().collect::<Vec<_>>() {
        ["//", "FIRST_STAGE", step, sum, table, norm] => {
            let mut code = Code::new(tiling.memory, table, norm);
            let value = stage::sum(&mut code, first, layout(step), rules);
            code.finish(sum, value)
        }
        ["//", "LATER_STAGE", step, sum, table, norm, which] if !later.is_empty() => {
            let mut code = Code::new(tiling.memory, table, norm);
            let value =
                code.switch(which, later, |code, it| stage::sum(code, it, layout(step), rules));
            code.finish(sum, value)
        }
        _ => format!("{line}\n"),
    };
    template.lines().map(fill).collect()
}

fn template(memory: Memory) -> &'static str {
    match memory {
        Memory::Shared => ptx!("scan_shared"),
        Memory::Global => ptx!("scan_global"),
    }
}
