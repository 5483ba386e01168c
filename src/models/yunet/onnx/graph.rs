//! Following an ONNX graph backwards, from a tensor to the node that made it.

use super::proto::{self, Attribute, Graph, Node, Tensor};
use crate::types::{Error, Result};

/// A tensor's name, with the graph to look it up in.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    graph: &'a Graph,
    pub name: &'a str,
}

/// A node whose operator has been checked to be the expected one.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    output: Value<'a>,
    node: &'a Node,
}

pub fn not_yunet(reason: impl std::fmt::Display) -> Error {
    Error::Cascade(format!("the ONNX model is not YuNet-s or YuNet-n: {reason}"))
}

impl<'a> Value<'a> {
    pub fn new(graph: &'a Graph, name: &'a str) -> Self {
        Self { graph, name }
    }

    pub fn made_by(self, operator: &str) -> Result<Operation<'a>> {
        let name = self.name;
        match self.producer() {
            Some(node) if node.op_type == operator => Ok(Operation { output: self, node }),
            Some(Node { op_type, .. }) => {
                Err(not_yunet(format!("{name:?} comes from {op_type:?}, not {operator:?}")))
            }
            None => Err(not_yunet(format!("no {operator:?} makes {name:?}"))),
        }
    }

    pub fn is_graph_input(self) -> bool {
        self.producer().is_none() && self.graph.input.iter().any(|input| input.name == self.name)
    }

    /// The tensor's values. Fails unless it is a constant of this shape.
    pub fn floats(self, shape: &[usize]) -> Result<Vec<f32>> {
        let name = self.name;
        let tensor = self.constant().ok_or_else(|| not_yunet(format!("{name:?} has no values")))?;
        let mut values = tensor.float_data.clone();
        values.extend(tensor.raw_data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        let fault = if !tensor.dims.iter().copied().eq(shape.iter().map(|&side| side as i64)) {
            return Err(not_yunet(format!("{name:?} is {:?}, not {shape:?}", tensor.dims)));
        } else if tensor.data_type != proto::FLOAT {
            "are not 32-bit floats; use the model of full precision"
        } else if tensor.data_location == proto::EXTERNAL {
            "are in another file; save the model as one"
        } else if values.len() != shape.iter().product::<usize>() {
            "do not fill its shape"
        } else {
            return Ok(values);
        };
        Err(Error::Cascade(format!("the ONNX model's values for {name:?} {fault}")))
    }

    fn producer(self) -> Option<&'a Node> {
        self.graph
            .node
            .iter()
            .find(|node| node.output.first().is_some_and(|output| output == self.name))
    }

    fn constant(self) -> Option<&'a Tensor> {
        match self.made_by("Constant") {
            Ok(constant) => constant.attribute("value")?.t.as_deref(),
            Err(_) => self.graph.initializer.iter().find(|tensor| tensor.name == self.name),
        }
    }
}

impl<'a> Operation<'a> {
    /// An input that is left out has an empty name, as in ONNX.
    pub fn input(self, index: usize) -> Value<'a> {
        Value::new(self.output.graph, self.node.input.get(index).map_or("", String::as_str))
    }

    /// Fails unless the integers of the attribute `name` are `wanted`. If the attribute is left
    /// out, ONNX takes each as `default`.
    pub fn with_ints(self, name: &str, wanted: &[i64], default: Option<i64>) -> Result<Self> {
        let agrees = match self.attribute(name) {
            Some(given) => given.i.iter().chain(&given.ints).eq(wanted),
            None => wanted.iter().all(|&value| Some(value) == default),
        };
        if agrees { Ok(self) } else { Err(self.lacks(name, wanted)) }
    }

    /// Fails unless the text of the attribute `name` is `wanted`. It is `default` if left out.
    pub fn with_text(self, name: &str, wanted: &str, default: &str) -> Result<Self> {
        let given = self.attribute(name).map_or(default.as_bytes(), |given| &given.s);
        if given == wanted.as_bytes() { Ok(self) } else { Err(self.lacks(name, wanted)) }
    }

    /// Fails unless the node slides an undilated square with this side, stride and padding.
    pub fn with_window(self, side: i64, stride: i64, padding: i64) -> Result<Self> {
        self.with_ints("kernel_shape", &[side; 2], Some(side))?
            .with_ints("strides", &[stride; 2], Some(1))?
            .with_ints("pads", &[padding; 4], Some(0))?
            .with_ints("dilations", &[1; 2], Some(1))?
            .with_text("auto_pad", "NOTSET", "NOTSET")
    }

    fn attribute(self, name: &str) -> Option<&'a Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    fn lacks(self, attribute: &str, wanted: impl std::fmt::Debug) -> Error {
        let (operator, output) = (&self.node.op_type, self.output.name);
        not_yunet(format!("the {operator} that makes {output:?} needs {attribute} of {wanted:?}"))
    }
}
