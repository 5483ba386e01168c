"""YuNet's graph in ONNX, laid out as in the files that its authors publish."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Floats = NDArray[np.float32]
# Takes a convolution's name and the ONNX shape of its weights, and returns its weights and biases.
Weights = Callable[[str, tuple[int, int, int, int]], tuple[Floats, Floats]]

STRIDES = (8, 16, 32)
HEADS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}


class Graph:
    """Each method adds nodes, and returns the name of the tensor that they make."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.channels = {"input": 3}

    def constant(self, values: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        self.channels[output] = self.channels[inputs[0]]
        return output

    def convolve(
        self, source: str, name: str, channels: int, side: int, stride: int = 1, group: int = 1
    ) -> str:
        arrays = self.weights(name, (channels, self.channels[source] // group, side, side))
        output = self.node(
            "Conv",
            source,
            *map(self.constant, arrays),
            group=group,
            kernel_shape=[side] * 2,
            pads=[side // 2] * 4,
            strides=[stride] * 2,
        )
        self.channels[output] = channels
        return output

    def linear_unit(self, source: str, name: str, channels: int) -> str:
        mixed = self.convolve(source, f"{name}_pw", channels, side=1)
        return self.convolve(mixed, f"{name}_dw", channels, side=3, group=channels)

    def unit(self, source: str, name: str, channels: int = 64) -> str:
        return self.node("Relu", self.linear_unit(source, name, channels))

    def pair(self, source: str, number: int, first: int = 64, second: int = 64) -> str:
        name = f"backbone__model{number}"
        return self.unit(self.unit(source, f"{name}_dp1", first), f"{name}_dp2", second)

    def pool(self, source: str) -> str:
        return self.node("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2])

    def enlarge(self, source: str) -> str:
        region, scales = (
            self.constant(np.array(values, np.float32)) for values in ([], [1, 1, 2, 2])
        )
        rounding = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.node("Resize", source, region, scales, mode="nearest", **rounding)

    def head(self, source: str, kind: str, level: int) -> None:
        maps = self.linear_unit(source, f"bbox_head__multi_level_{kind}__{level}", HEADS[kind])
        shape = self.constant(np.array([1, -1, HEADS[kind]], np.int64))
        cells = self.node("Reshape", self.node("Transpose", maps, perm=[0, 2, 3, 1]), shape)
        if kind in ("cls", "obj"):
            self.node("Sigmoid", cells)
        self.nodes[-1].output[0] = f"{kind}_{STRIDES[level]}"


def build(weights: Weights, variant: str) -> onnx.ModelProto:
    """Builds the `variant` "s" or "n" of YuNet, for an image of any size."""
    graph = Graph(weights)
    top = graph.node("Relu", graph.convolve("input", "backbone__model0_pw", 16, side=3, stride=2))
    top = graph.pool(graph.unit(top, "backbone__model0_dp", 16))
    width = {"s": 32, "n": 64}[variant]
    top = graph.pair(graph.pair(top, 1, 16, width), 2, width, 64)
    maps = []
    for number in (3, 4, 5):
        top = graph.pair(graph.pool(top), number)
        maps.append(top)

    coarser = None
    for level, top in reversed(list(enumerate(maps))):
        if coarser:
            top = graph.node("Add", top, graph.enlarge(coarser))
        top = coarser = graph.unit(top, f"neck__lateral_convs__{level}")
        if variant == "n":
            top = graph.unit(top, f"bbox_head__multi_level_share_convs__{level}")
        for kind in HEADS:
            graph.head(top, kind, level)

    def tensor(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    inputs = [tensor("input", 1, 3, "height", "width")]
    outputs = [tensor(f"{k}_{s}", 1, f"cells_{s}", n) for k, n in HEADS.items() for s in STRIDES]
    whole = helper.make_graph(graph.nodes, f"YuNet-{variant}", inputs, outputs, graph.constants)
    model = helper.make_model(whole, ir_version=6, opset_imports=[helper.make_opsetid("", 11)])
    onnx.checker.check_model(model)
    return model
