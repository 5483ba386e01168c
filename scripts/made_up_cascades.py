"""Builds small cascades for tests, and writes them as XML."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Rect = tuple[int, int, int, int]
Size = tuple[int, int]


@dataclass(frozen=True)
class Haar:
    rects: list[tuple[Rect, float]]
    tilted: bool = False

    def xml(self, format_weight: Callable[[float], str] | None = None) -> str:
        format_weight = format_weight or words
        items = "".join(
            f"<_>{words(*rect)} {format_weight(weight)}</_>" for rect, weight in self.rects
        )
        return f"<rects>{items}</rects><tilted>{int(self.tilted)}</tilted>"


@dataclass(frozen=True)
class Lbp:
    cell: Rect

    def xml(self) -> str:
        return f"<rect>{words(*self.cell)}</rect>"


@dataclass(frozen=True)
class Node:
    feature: Haar | Lbp
    split: list[float]
    """A threshold, or the eight words of a set of patterns."""
    links: tuple[int, int] = (0, -1)


@dataclass(frozen=True)
class Tree:
    nodes: list[Node]
    leaves: list[float]


@dataclass(frozen=True)
class Stage:
    threshold: float
    trees: list[Tree]


@dataclass(frozen=True)
class Cascade:
    window: Size
    stages: list[Stage]

    def xml(self) -> str:
        features: list[Haar | Lbp] = []
        stages = "".join(stage_xml(stage, features) for stage in self.stages)
        kind, categories = ("LBP", 256) if isinstance(features[0], Lbp) else ("HAAR", 0)
        return (
            "<?xml version='1.0'?>\n<opencv_storage><cascade><stageType>BOOST</stageType>"
            f"<featureType>{kind}</featureType>"
            f"<width>{self.window[0]}</width><height>{self.window[1]}</height>"
            f"<featureParams><maxCatCount>{categories}</maxCatCount></featureParams>"
            f"<stages>{stages}</stages>"
            f"<features>{''.join(f'<_>{feature.xml()}</_>' for feature in features)}</features>"
            "</cascade></opencv_storage>\n"
        )

    def old_xml(self) -> str:
        """The XML in the layout that OpenCV had before 2.0."""
        stages = "".join(old_stage_xml(stage, index) for index, stage in enumerate(self.stages))
        return (
            '<?xml version="1.0"?>\n<opencv_storage><cascade type_id="opencv-haar-classifier">'
            f"<size>{words(*self.window)}</size><stages>{stages}</stages>"
            "</cascade></opencv_storage>\n"
        )


def stage_xml(stage: Stage, features: list[Haar | Lbp]) -> str:
    """The XML of a stage. The stage's features are appended to `features`."""
    trees = ""
    for tree in stage.trees:
        rows = []
        for node in tree.nodes:
            rows.append(words(*node.links, len(features), *node.split))
            features.append(node.feature)
        trees += (
            f"<_><internalNodes>{' '.join(rows)}</internalNodes>"
            f"<leafValues>{words(*tree.leaves)}</leafValues></_>"
        )
    return (
        f"<_><stageThreshold>{words(stage.threshold)}</stageThreshold>"
        f"<weakClassifiers>{trees}</weakClassifiers></_>"
    )


def old_stage_xml(stage: Stage, index: int) -> str:
    def node_xml(node: Node, leaves: list[float]) -> str:
        assert isinstance(node.feature, Haar), "the old layout has no LBP"
        branches = (
            f"<{side}_node>{link}</{side}_node>"
            if link > 0
            else f"<{side}_val>{real(leaves[-link])}</{side}_val>"
            for side, link in zip(["left", "right"], node.links, strict=True)
        )
        return (
            f"<_><feature>{node.feature.xml(real)}</feature>"
            f"<threshold>{real(node.split[0])}</threshold>{''.join(branches)}</_>"
        )

    trees = ("".join(node_xml(node, tree.leaves) for node in tree.nodes) for tree in stage.trees)
    return (
        f"<_><trees>{''.join(f'<_>{tree}</_>' for tree in trees)}</trees>"
        f"<stage_threshold>{real(stage.threshold)}</stage_threshold>"
        f"<parent>{index - 1}</parent><next>-1</next></_>"
    )


def real(number: float) -> str:
    """Writes a number with an exponent, since the old layout's reader refuses an integer."""
    return f"{np.float32(number):.8e}"


def words(*numbers: float) -> str:
    """Writes integers as they are, and reals with the nine digits that identify an f32."""
    return " ".join(str(n) if isinstance(n, int) else f"{np.float32(n):.9g}" for n in numbers)


def stump(feature: Haar, threshold: float, left: float, right: float) -> Tree:
    return Tree([Node(feature, [threshold])], [left, right])


def passes_all(kind: str = "upright") -> Stage:
    node = Node(Haar([((0, 0, 1, 1), 1), ((1, 1, 1, 1), -1)]), [0])
    if kind == "lbp":
        node = Node(Lbp((0, 0, 1, 1)), [0] * 8)
    return Stage(0, [Tree([node], [1, 1])])


def random_rect(rng: random.Random, window: Size, tilted: bool) -> Rect:
    columns, rows = window
    if tilted:
        width, height = (rng.randint(1, min(window) // 2) for _ in range(2))
        x, y = rng.randint(height, columns - width), rng.randint(0, rows - width - height)
        return x, y, width, height
    width, height = rng.randint(1, columns), rng.randint(1, rows)
    return rng.randint(0, columns - width), rng.randint(0, rows - height), width, height


def random_haar(rng: random.Random, window: Size, kind: str) -> Haar:
    """`kind` is upright, tilted or fractional; only the last has weights that are not whole."""
    tilted = kind == "tilted"
    rects = [random_rect(rng, window, tilted) for _ in range(rng.choice([2, 3]))]
    if kind == "fractional":
        return Haar([(rect, rng.uniform(-3, 3)) for rect in rects])
    return Haar(list(zip(rects, [-1, 2, 3], strict=False)), tilted)


def random_node(rng: random.Random, window: Size, kind: str, links: tuple[int, int]) -> Node:
    """A node that sends about half of all windows each way."""
    if kind == "lbp":
        width, height = (rng.randint(1, side // 3) for side in window)
        x, y = rng.randint(0, window[0] - 3 * width), rng.randint(0, window[1] - 3 * height)
        patterns: list[float] = [rng.randrange(-(2**31), 2**31) for _ in range(8)]
        return Node(Lbp((x, y, width, height)), patterns, links)
    tilted = kind == "tilted"
    weight = rng.uniform(0.1, 3) if kind == "fractional" else 1
    first = second = random_rect(rng, window, tilted)
    while second == first or second[2:] != first[2:]:
        first, second = random_rect(rng, window, tilted), random_rect(rng, window, tilted)
    feature = Haar([(first, weight), (second, -weight)], tilted)
    return Node(feature, [rng.uniform(-0.01, 0.01)], links)


STUMP = [(0, -1)]
TREE_SHAPES = [STUMP, [(1, 0), (-1, -2)], [(1, 2), (0, -1), (-2, 3), (-3, -4)]]


def random_stage(rng: random.Random, window: Size, kind: str, deep: bool = False) -> Stage:
    """A stage that passes about half of all windows."""
    trees = []
    for shape in TREE_SHAPES if deep else [STUMP] * 3:
        nodes = [random_node(rng, window, kind, links) for links in shape]
        leaves = [(-1) ** index * rng.uniform(0.7, 1) for index in range(len(shape) + 1)]
        trees.append(Tree(nodes, leaves))
    return Stage(0, trees)
