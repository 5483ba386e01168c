use proptest::prelude::*;

use super::proto::{Attribute, Model, Node, Tensor};
use super::*;
use crate::models::common::seeded::seeded;
use crate::models::yunet::YUNET;

fn edited(edit: impl FnOnce(&mut Graph)) -> Result<Network> {
    let mut model = Model::decode(YUNET).unwrap();
    edit(model.graph.as_mut().unwrap());
    read(&model.encode_to_vec())
}

fn first<'a>(graph: &'a mut Graph, operator: &str) -> &'a mut Node {
    graph.node.iter_mut().find(|node| node.op_type == operator).unwrap()
}

fn attribute<'a>(graph: &'a mut Graph, operator: &str, name: &str) -> &'a mut Attribute {
    first(graph, operator).attribute.iter_mut().find(|attribute| attribute.name == name).unwrap()
}

fn set_first_weight(graph: &mut Graph, value: f32) {
    graph.initializer[0].raw_data[..4].copy_from_slice(&value.to_le_bytes());
}

#[test]
fn another_graph_is_refused_with_the_reason() {
    type Edit = fn(&mut Graph);
    let edits: [(Edit, &str); 16] = [
        (|graph| first(graph, "Conv").op_type = "QLinearConv".into(), "is quantised"),
        (|graph| first(graph, "Relu").op_type = "DequantizeLinear".into(), "is quantised"),
        (|graph| graph.node.truncate(3), "it has 2 convolutions"),
        (
            |graph| first(graph, "Relu").op_type = "LeakyRelu".into(),
            r#"from "LeakyRelu", not "Relu""#,
        ),
        (|graph| first(graph, "Sigmoid").output.clear(), r#"no "Sigmoid" makes "cls_32""#),
        (|graph| attribute(graph, "Conv", "strides").ints[1] = 1, "needs strides of [2, 2]"),
        (|graph| first(graph, "MaxPool").attribute.truncate(1), "needs strides of [2, 2]"),
        (
            |graph| attribute(graph, "Resize", "mode").s = b"linear".into(),
            r#"needs mode of "nearest""#,
        ),
        (|graph| first(graph, "Add").input[0] = "input".into(), r#""input" is used where"#),
        (|graph| graph.input.clear(), "is not its input"),
        (|graph| graph.initializer[0].dims[0] = 32, "is [32, 3, 3, 3], not [16, 3, 3, 3]"),
        (|graph| graph.initializer[0].data_type = 10, "not 32-bit floats"),
        (|graph| graph.initializer[0].data_location = proto::EXTERNAL, "in another file"),
        (|graph| graph.initializer[0].raw_data.truncate(40), "do not fill its shape"),
        (|graph| set_first_weight(graph, f32::NAN), "are not numbers"),
        (|graph| set_first_weight(graph, 1e30), "too large"),
    ];
    for (edit, reason) in edits {
        let error = edited(edit).map(drop).expect_err(reason).to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn constants_may_be_nodes_and_hold_typed_values() {
    let as_node = |mut tensor: Tensor| {
        if tensor.data_type == proto::FLOAT {
            let bytes = std::mem::take(&mut tensor.raw_data);
            tensor.float_data =
                bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        }
        let output = vec![std::mem::take(&mut tensor.name)];
        let value =
            Attribute { name: "value".into(), t: Some(tensor.into()), ..Default::default() };
        Node { op_type: "Constant".into(), output, attribute: vec![value], ..Default::default() }
    };
    let network = edited(|graph| graph.node.extend(graph.initializer.drain(..).map(as_node)));
    assert_eq!(format!("{network:?}"), format!("{:?}", read(YUNET)));
}

#[test]
fn a_cut_file_is_refused_wherever_it_ends() {
    for length in (2..YUNET.len()).step_by(997).chain(YUNET.len() - 40..YUNET.len()) {
        let error = read(&YUNET[..length]).err().unwrap().to_string();
        assert!(error.contains("cut short"), "{length}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    /// The nodes come before the weights, in the first 9,000 bytes or so.
    #[test]
    fn damage_is_harmless_or_refused_in_one_line(at in 0..10_000usize, byte: u8) {
        let mut file = YUNET.to_vec();
        file[at] = byte;
        match read(&file) {
            Ok(network) => prop_assert_eq!(network.convolutions().count(), 35),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
