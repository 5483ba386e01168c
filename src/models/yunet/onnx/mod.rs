//! Reading YuNet's ONNX files. This is not a general runtime: it follows the graph back from its
//! outputs, takes the weights, and refuses any node that YuNet does not have in that place.

mod graph;
mod proto;
#[cfg(test)]
mod tests;

use prost::Message;

use super::network::{Convolution, Level, Network, STRIDES, Unit, WIDE};
use crate::types::{Error, Result};
use graph::{Value, not_yunet};
use proto::Graph;

/// The limit on a file, which can take a hundred times its size once decoded. YuNet-n has 0.3 MiB.
const MAX_BYTES: usize = 2 << 20;
/// The name and the channels of each output of a level, in the order of `network::OUTPUTS`.
const HEADS: [(&str, usize); 4] = [("cls", 1), ("obj", 1), ("bbox", 4), ("kps", 10)];

/// The differences between YuNet-s and YuNet-n.
struct Variant {
    /// The number of channels in the middle units at stride 4.
    channels: usize,
    has_towers: bool,
}

/// ONNX has no signature, but writers put its version first: field 1, a small number.
pub fn is_onnx(bytes: &[u8]) -> bool {
    matches!(bytes, [8, 1..=63, ..])
}

pub fn read(bytes: &[u8]) -> Result<Network> {
    if bytes.len() > MAX_BYTES {
        return Err(not_yunet(format!("it has {} MiB, and they have under 1", bytes.len() >> 20)));
    }
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::Cascade(format!("the ONNX file is cut short or damaged: {cause}"))
    };
    let model = proto::Model::decode(bytes).map_err(|cause| damaged(&cause))?;
    let graph = model.graph.ok_or_else(|| damaged(&"it has no graph"))?;
    if model.opset_import.is_empty() {
        return Err(damaged(&"it names no operator set"));
    }
    let network = network(&graph, &variant(&graph)?)?;
    network.check_range()?;
    Ok(network)
}

fn variant(graph: &Graph) -> Result<Variant> {
    let operators = || graph.node.iter().map(|node| node.op_type.as_str());
    let is_quantised = |operator: &str| {
        ["Quantize", "Dequantize", "QLinear", "ConvInteger"]
            .iter()
            .any(|word| operator.contains(word))
    };
    if operators().any(is_quantised) {
        let fault = "the ONNX model is quantised; use the one with 32-bit floats";
        return Err(Error::Cascade(fault.to_owned()));
    }
    match operators().filter(|&operator| operator == "Conv").count() {
        53 => Ok(Variant { channels: 32, has_towers: false }),
        59 => Ok(Variant { channels: 64, has_towers: true }),
        count => Err(not_yunet(format!("it has {count} convolutions, and they have 53 and 59"))),
    }
}

fn network(graph: &Graph, variant: &Variant) -> Result<Network> {
    let names = STRIDES.map(|stride| HEADS.map(|(head, _)| format!("{head}_{stride}")));
    let [fine, middle, coarse] = names
        .each_ref()
        .map(|names| level(names.each_ref().map(|name| Value::new(graph, name)), variant));
    let (fine, middle, coarse) = (fine?, middle?, coarse?);

    let mut top = coarse.input;
    let stage_32 = stage(&mut top, &[WIDE; 3])?;
    check_addition(middle.input, pooling(&mut top)?, coarse.lateral_output)?;
    let stage_16 = stage(&mut top, &[WIDE; 3])?;
    check_addition(fine.input, pooling(&mut top)?, middle.lateral_output)?;
    let stage_8 = stage(&mut top, &[WIDE; 3])?;
    pooling(&mut top)?;
    let stage_4 = stage(&mut top, &[16, 16, variant.channels, variant.channels, WIDE])?;
    pooling(&mut top)?;
    let stage_2 = stage(&mut top, &[16; 2])?;
    Ok(Network {
        first: first_convolution(top)?,
        stages: [stage_2, stage_4, stage_8, stage_16, stage_32],
        levels: [fine.level, middle.level, coarse.level],
    })
}

/// A level, with the tensors that join it to the rest of the network.
struct TracedLevel<'a> {
    level: Level,
    input: Value<'a>,
    lateral_output: Value<'a>,
}

fn level<'a>(outputs: [Value<'a>; 4], variant: &Variant) -> Result<TracedLevel<'a>> {
    let (mut heads, mut inputs) = (Vec::new(), Vec::new());
    for (mut top, (_, channels)) in outputs.into_iter().zip(HEADS) {
        if channels == 1 {
            top = top.made_by("Sigmoid")?.input(0);
        }
        let transpose = top.made_by("Reshape")?.input(0).made_by("Transpose")?;
        top = transpose.with_ints("perm", &[0, 2, 3, 1], None)?.input(0);
        heads.push(linear_unit(&mut top, WIDE, channels)?);
        inputs.push(top);
    }
    let mut top = inputs[0];
    inputs.iter().try_for_each(|&input| check_same(input, top))?;
    let (pointwise, depthwise): (Vec<_>, Vec<_>) =
        heads.into_iter().map(|head| (head.pointwise, head.depthwise)).unzip();
    let head = Unit { pointwise: side_by_side(&pointwise), depthwise: side_by_side(&depthwise) };

    let tower = variant.has_towers.then(|| unit(&mut top, WIDE, WIDE)).transpose()?;
    let lateral_output = top;
    let lateral = unit(&mut top, WIDE, WIDE)?;
    Ok(TracedLevel { level: Level { lateral, tower, head }, input: top, lateral_output })
}

/// Joins `parts`, which have equally many terms, into one convolution with all their outputs.
fn side_by_side(parts: &[Convolution]) -> Convolution {
    let (terms, outputs) = (parts[0].terms, parts.iter().map(|part| part.outputs).sum());
    let row =
        |row| parts.iter().flat_map(move |part| &part.values[row * part.outputs..][..part.outputs]);
    Convolution { terms, outputs, values: (0..=terms).flat_map(row).copied().collect() }
}

/// Fails unless `sum` is `fine` plus `coarse` at twice its size.
fn check_addition(sum: Value, fine: Value, coarse: Value) -> Result<()> {
    let add = sum.made_by("Add")?;
    let resize = (add.input(1).made_by("Resize")?.with_text("mode", "nearest", "nearest")?)
        .with_text("coordinate_transformation_mode", "asymmetric", "half_pixel")?
        .with_text("nearest_mode", "floor", "round_prefer_floor")?;
    if resize.input(2).floats(&[4])? != [1.0, 1.0, 2.0, 2.0] {
        return Err(not_yunet(format!("{:?} is not enlarged twice", resize.input(0).name)));
    }
    check_same(add.input(0), fine)?;
    check_same(resize.input(0), coarse)
}

fn check_same(found: Value, wanted: Value) -> Result<()> {
    let (found, wanted) = (found.name, wanted.name);
    if found != wanted {
        return Err(not_yunet(format!("{found:?} is used where {wanted:?} belongs")));
    }
    Ok(())
}

// In the functions below, `top` is the output of the layers to read. Each function reads its
// layers, and moves `top` back to their input.

/// Reads a 2x2 max pooling, and gives its input.
fn pooling<'a>(top: &mut Value<'a>) -> Result<Value<'a>> {
    *top = top.made_by("MaxPool")?.with_window(2, 2, 0)?.input(0);
    Ok(*top)
}

/// Reads a stage. `channels` are the numbers of channels of its input, and of each unit's output.
fn stage(top: &mut Value, channels: &[usize]) -> Result<Vec<Unit>> {
    let backwards = channels.windows(2).rev().map(|pair| unit(top, pair[0], pair[1]));
    let mut units = backwards.collect::<Result<Vec<_>>>()?;
    units.reverse();
    Ok(units)
}

fn unit(top: &mut Value, inputs: usize, outputs: usize) -> Result<Unit> {
    *top = top.made_by("Relu")?.input(0);
    linear_unit(top, inputs, outputs)
}

fn linear_unit(top: &mut Value, inputs: usize, outputs: usize) -> Result<Unit> {
    let by_column = |term| term % 3 * 3 + term / 3;
    let depthwise = convolution(top, [outputs, 1, 3, 3], 1, by_column)?;
    let pointwise = convolution(top, [outputs, inputs, 1, 1], 1, |term| term)?;
    Ok(Unit { pointwise, depthwise })
}

fn first_convolution(top: Value) -> Result<Convolution> {
    let mut top = top.made_by("Relu")?.input(0);
    // The file has a plane of nine weights for blue, then green, then red.
    let first = convolution(&mut top, [16, 3, 3, 3], 2, |term| (2 - term % 3) * 9 + term / 3)?;
    if !top.is_graph_input() {
        return Err(not_yunet(format!("{:?} is not its input", top.name)));
    }
    Ok(first)
}

/// Reads a convolution whose weights have this `shape` in the file. `place` gives the position of
/// each term's weight among the weights of one output.
fn convolution(
    top: &mut Value,
    shape: [usize; 4],
    stride: i64,
    place: impl Fn(usize) -> usize,
) -> Result<Convolution> {
    let [outputs, inputs, side, _] = shape;
    let groups = if inputs == 1 { outputs } else { 1 };
    let node = top.made_by("Conv")?;
    let (stored, biases) = (node.input(1).floats(&shape)?, node.input(2).floats(&[outputs])?);
    node.with_window(side as i64, stride, side as i64 / 2)?.with_ints(
        "group",
        &[groups as i64],
        Some(1),
    )?;
    *top = node.input(0);

    let terms = inputs * side * side;
    let weight = |index: usize| stored[index % outputs * terms + place(index / outputs)];
    let values = biases.into_iter().chain((0..stored.len()).map(weight)).collect();
    Ok(Convolution { terms, outputs, values })
}
