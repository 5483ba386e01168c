//! The kernels' source, which the driver compiles for each kind of cascade, and for the first
//! stages of each cascade that runs for long.

use std::ops::Range;

use super::Capabilities;
use crate::compute::opencl::{ClDevice, Program};
use crate::models::haar::cascade::Stage;
use crate::models::haar::gpu::generate::{self, Comparison, Operation, Step, Value};
use crate::models::haar::gpu::layout::{Memory, Tiling};
use crate::models::haar::{Method, Rules};
use crate::types::Result;

/// The most nodes that fit an instruction cache when written out. A node's code is longer than in
/// CUDA, since it also looks for close calls.
pub const MAX_NODES: usize = 350;

/// The files of `opencl/haar/`, one after another. Not every driver can include files.
macro_rules! joined {
    ($($name:literal),*) => {
        concat!($(
            "#line 1 \"", $name, ".cl\"\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/opencl/haar/", $name, ".cl")),
        )*)
    };
}

const SCAN: &str = joined!(
    "abi",
    "blend",
    "prefix_sums",
    "group",
    "integrals",
    "norms",
    "rules",
    "generated",
    "survivors",
    "scan"
);
const VIEWS: &str = joined!("abi", "blend", "prefix_sums", "views");

pub fn build_views(device: &ClDevice) -> Result<Program> {
    Program::build(device, VIEWS, "")
}

pub fn build_scan(
    device: &ClDevice,
    rules: &Rules,
    tiling: &Tiling,
    stages: &[Stage],
    capabilities: &Capabilities,
) -> Result<Program> {
    let switches = [
        ("IS_IMAGE", rules.method == Method::Image),
        ("IS_INTEGRAL", rules.method == Method::Integral),
        ("IS_FEATURES", rules.method == Method::Features),
        ("IS_LBP", rules.cascade.is_lbp()),
        ("IS_IN_LOCAL_MEMORY", tiling.memory == Memory::Shared),
    ];
    let switches =
        switches.map(|(name, is_set)| format!("-D{name}={} ", u8::from(is_set))).concat();
    let options = format!("{switches}-DGENERATED_STAGES={} {}", stages.len(), capabilities.options);
    let cases = |indices: Range<usize>| -> String {
        let case = |(index, step)| {
            let code = generate::sum(&stages[index], tiling.layout(step), rules);
            let lines: String = code.steps.iter().map(statement).collect();
            let start = operand(Value::Float(code.start));
            format!("case CASE({index}, {step}): {{\nsum = {start};\n{lines}}} break;\n")
        };
        indices.flat_map(|index| [(index, 1), (index, 2)]).map(case).collect()
    };
    let scan = SCAN
        .replace("// FIRST_STAGE", &cases(0..stages.len().min(1)))
        .replace("// LATER_STAGES", &cases(1..stages.len()));
    Program::build(device, &format!("{}{scan}", capabilities.prelude), &options)
}

/// One step as a line of OpenCL C, which uses the names that `generated.cl` declares.
fn statement(step: &Step) -> String {
    match *step {
        Step::Load(result, offset) => format!("uint {} = table[{offset}];\n", operand(result)),
        Step::Compute(result, operation, ref operands) => {
            let [a, b, c] =
                [0, 1, 2].map(|at| operands.get(at).copied().map_or(String::new(), operand));
            let (kind, value) = match operation {
                Operation::Add => ("uint", format!("{a} + {b}")),
                Operation::Subtract => ("uint", format!("{a} - {b}")),
                Operation::MultiplyAdd => ("uint", format!("{a} * {b} + {c}")),
                Operation::ShiftRight => ("uint", format!("{a} >> {b}")),
                Operation::And => ("uint", format!("{a} & {b}")),
                Operation::Select => ("uint", format!("{c} ? {a} : {b}")),
                Operation::SignedToFloat => ("float", format!("(int){a}")),
                Operation::UnsignedToFloat => ("float", a),
                Operation::AddFloats => ("float", format!("{a} + {b}")),
                Operation::MultiplyFloats => ("float", format!("{a} * {b}")),
            };
            format!("{kind} {} = {value};\n", operand(result))
        }
        Step::Compare { outcomes, comparison, reached } => {
            let ([yes, no], reached) =
                (outcomes.map(operand), reached.map_or("true".into(), operand));
            let test = match comparison {
                Comparison::AtLeast(a, b) => format!("({} >= {})", operand(a), operand(b)),
                Comparison::Under { feature, threshold } => {
                    let [feature, threshold] = [feature, Value::Float(threshold)].map(operand);
                    format!("is_under({feature}, {threshold}, window, &nearest)")
                }
            };
            format!("bool {yes} = {reached} & {test}; bool {no} = {reached} & !{yes};\n")
        }
        Step::AddIf(condition, term) => {
            format!("if ({}) sum += {};\n", operand(condition), operand(Value::Float(term)))
        }
    }
}

fn operand(value: Value) -> String {
    match value {
        Value::Register(number) => format!("v{number}"),
        Value::Predicate(number) => format!("q{number}"),
        Value::Int(value) => format!("{value}u"),
        Value::Float(value) => format!("as_float({:#x}u)", value.to_bits()),
    }
}
