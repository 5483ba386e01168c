//! The scan kernel's PTX, with its markers (`markers.cuh`) filled in for one cascade.
//!
//! `example.ptx` beside this file shows the code for one small stage, line by line.

use crate::compute::cuda::ptx;
use crate::models::haar::cascade::Stage;
use crate::models::haar::gpu::generate::{self, Code, Comparison, Operation, Step, Value};
use crate::models::haar::gpu::layout::{Memory, Tiling};
use crate::models::haar::{Method, Rules};

/// The most nodes to write out as code. More would overflow the instruction cache, and slow the
/// scan down again.
pub const MAX_NODES: usize = 420;

/// One place for generated code.
struct Marker<'a> {
    memory: Memory,
    is_ncv: bool,
    /// The registers for the result, the address of the window's top left corner, and its norm.
    sum: &'a str,
    table: &'a str,
    norm: &'a str,
}

/// The scan kernel with `stages` written out. Without any, it serves all cascades of this kind.
pub fn ptx(rules: &Rules, tiling: &Tiling, stages: &[Stage]) -> String {
    let (memory, is_ncv) = (tiling.memory, rules.is_ncv());
    let flag = |is_set: bool| if is_set { "1" } else { "0" };
    let template = match rules.method {
        Method::Features => ptx!("scan_scaled"),
        _ => template(memory),
    };
    let template =
        template.replace("IS_LBP", flag(rules.cascade.is_lbp())).replace("IS_NCV", flag(is_ncv));
    let Some((first, later)) = stages.split_first() else { return template };

    let code = |step: &str, stage| {
        generate::sum(stage, tiling.layout(if step == "2" { 2 } else { 1 }), rules)
    };
    let fill = |line: &str| match *line.split_whitespace().collect::<Vec<_>>() {
        ["//", "FIRST_STAGE", step, sum, table, norm] => {
            Marker { memory, is_ncv, sum, table, norm }.block(&code(step, first))
        }
        ["//", "LATER_STAGE", step, sum, table, norm, which] if !later.is_empty() => {
            let marker = Marker { memory, is_ncv, sum, table, norm };
            switch(which, later.iter().map(|stage| marker.block(&code(step, stage))).collect())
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

/// Code that runs the case at index `which`, which all lanes must agree on.
fn switch(which: &str, cases: Vec<String>) -> String {
    let labels: Vec<_> = (0..cases.len()).map(|index| format!("CASE{index}")).collect();
    let labelled = |(label, case)| format!("{label}:\n{case}bra.uni DONE;\n");
    let cases: String = labels.iter().zip(cases).map(labelled).collect();
    let targets = labels.join(", ");
    format!("{{\nCASES: .branchtargets {targets};\nbrx.idx.uni {which}, CASES;\n{cases}DONE:\n}}\n")
}

impl Marker<'_> {
    fn block(&self, Code { start, steps, registers, predicates }: &Code) -> String {
        let declarations =
            format!(".reg .b32 %v<{registers}>, %scaled; .reg .pred %q<{predicates}>;");
        let start = format!("mov.f32 {}, {};", self.sum, operand(Value::Float(*start)));
        let lines: Vec<_> = steps.iter().map(|step| self.line(step)).collect();
        format!("{{\n{declarations}\n{start}\n{}\n}}\n", lines.join("\n"))
    }

    fn line(&self, step: &Step) -> String {
        let Self { memory, is_ncv, sum, table, norm } = *self;
        match *step {
            Step::Load(result, offset) => {
                // Unless the load is volatile, the assembler keeps every entry that is ever used
                // again in a register, and runs out of them.
                let space = if memory == Memory::Shared { "volatile.shared" } else { "global" };
                format!("ld.{space}.u32 {}, [{table}+{}];", operand(result), 4 * offset)
            }
            Step::Compute(result, operation, ref operands) => {
                let operands: Vec<_> = operands.iter().copied().map(operand).collect();
                format!("{} {}, {};", instruction(operation), operand(result), operands.join(", "))
            }
            Step::Compare { outcomes, comparison, reached } => {
                let [yes, no] = outcomes.map(operand);
                let set = |relation, kind, a: &str, b: &str| match reached.map(operand) {
                    Some(only) => {
                        format!("setp.{relation}.and.{kind} {yes}|{no}, {a}, {b}, {only};")
                    }
                    None => format!("setp.{relation}.{kind} {yes}|{no}, {a}, {b};"),
                };
                match comparison {
                    Comparison::AtLeast(a, b) => set("ge", "u32", &operand(a), &operand(b)),
                    Comparison::Under { feature, threshold } => {
                        let [feature, threshold] = [feature, Value::Float(threshold)].map(operand);
                        let (scaled, test) = match is_ncv {
                            true => (&threshold, set("lt", "f32", &feature, "%scaled")),
                            false => (&feature, set("lt", "f32", "%scaled", &threshold)),
                        };
                        format!("mul.rn.f32 %scaled, {norm}, {scaled};\n{test}")
                    }
                }
            }
            Step::AddIf(condition, term) => {
                let [condition, term] = [condition, Value::Float(term)].map(operand);
                format!("@{condition} add.rn.f32 {sum}, {sum}, {term};")
            }
        }
    }
}

fn instruction(operation: Operation) -> &'static str {
    match operation {
        Operation::Add => "add.s32",
        Operation::Subtract => "sub.s32",
        Operation::MultiplyAdd => "mad.lo.s32",
        Operation::ShiftRight => "shr.u32",
        Operation::And => "and.b32",
        Operation::Select => "selp.b32",
        Operation::SignedToFloat => "cvt.rn.f32.s32",
        Operation::UnsignedToFloat => "cvt.rn.f32.u32",
        Operation::AddFloats => "add.rn.f32",
        Operation::MultiplyFloats => "mul.rn.f32",
    }
}

fn operand(value: Value) -> String {
    match value {
        Value::Register(number) => format!("%v{number}"),
        Value::Predicate(number) => format!("%q{number}"),
        Value::Int(value) => value.to_string(),
        Value::Float(value) => format!("0f{:08X}", value.to_bits()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::models::haar::cascade::{HaarTest, StagedCascade, Test, Tree, WeightedRect};
    use crate::models::haar::files::builtin;
    use crate::models::haar::gpu::generate::Build;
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
            let specialised = ptx(&rules, &tiling, Build::Specialised.stages(&rules, MAX_NODES));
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
            Tree::stump(test, left, right)
        };
        let trees = vec![
            stump(Rect::new(2, 0, 2, 2), 0.5, -1.0, 2.0),
            stump(Rect::new(0, 1, 4, 1), 0.25, 3.0, 1.0),
        ];
        let cascade =
            StagedCascade::new(Size::new(4, 4), vec![Stage { threshold: 0.0, trees }]).unwrap();
        let rules = Rules::new(Arc::new(cascade), Pyramid::Image).unwrap();
        let (tiling, stage) =
            (Tiling::new(&rules, 48 << 10, 2, Survivors::Queues), &rules.cascade.stages()[0]);

        let marker = Marker {
            memory: tiling.memory,
            is_ncv: false,
            sum: "%sum",
            table: "%table",
            norm: "%norm",
        };
        let generated = marker.block(&generate::sum(stage, tiling.layout(1), &rules));
        let example =
            include_str!("example.ptx").lines().map(|line| line.split("//").next().unwrap());
        let example: Vec<_> = example.map(str::trim).filter(|line| !line.is_empty()).collect();
        assert_eq!(example, generated.lines().collect::<Vec<_>>(), "\n{generated}");
    }
}
