"""The classifier tree as a few arrays. Twins share their cascade, and a tuning function takes a byte for each bin."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.detection.cascade import Cascade
from mien.detection.tree import Node, Tree, WindowGeometry

_OF_NODES = ("name", "parent", "point", "usual", "offset", "reach", "activators", "activation", "typical", "least")
_OF_WEAKS, _OF_LAYERS = ("features", "binning", "tables"), ("layer_ends", "thresholds")


def to_arrays(tree: Tree) -> dict[str, NDArray[Any]]:
    cascades = list(dict.fromkeys(node.cascade for node in tree.nodes))
    arrays = {name: np.array([getattr(node, name) for node in tree.nodes]) for name in _OF_NODES}
    arrays |= {name: np.concatenate([getattr(one, name) for one in cascades]) for name in _OF_WEAKS + _OF_LAYERS}
    quantum = abs(arrays["tables"]).max() / 127
    return arrays | {
        "cascade": np.array([cascades.index(node.cascade) for node in tree.nodes]),
        "pixel": np.array([node.sight.pixel for node in tree.nodes]),
        "mirrored": np.array([node.sight.mirrored for node in tree.nodes]),
        "window": np.array([cascade.window for cascade in cascades]),
        "plain": np.array([cascade.plain for cascade in cascades]),
        "sizes": np.array([(len(cascade.features), len(cascade.thresholds)) for cascade in cascades]),
        "features": arrays["features"].astype(np.int8),
        "tables": (arrays["tables"] / quantum).round().astype(np.int8),
        # A score that is just at a threshold must survive the rounding of the tables.
        "thresholds": arrays["thresholds"] - np.float32(2 * quantum),
        "activation": arrays["activation"] - 3 * quantum,
        "quantum": np.array(quantum),
    }


def from_arrays(stored: Mapping[str, NDArray[Any]]) -> Tree:
    arrays = {**stored, "tables": stored["tables"] * stored["quantum"]}
    weaks, layers = arrays["sizes"].cumsum(axis=0).T
    parts: dict[str, Any] = {name: np.split(arrays[name], weaks) for name in _OF_WEAKS}
    parts |= {name: np.split(arrays[name], layers) for name in _OF_LAYERS}
    parts |= {name: arrays[name] for name in ("window", "plain")}
    cascades = [Cascade.from_arrays({name: part[index] for name, part in parts.items()}) for index in range(len(weaks))]
    nodes = []
    for index, cascade in enumerate(cascades[which] for which in arrays["cascade"]):
        sight = WindowGeometry(cascade.window, arrays["pixel"][index].item(), arrays["mirrored"][index].item())
        nodes.append(Node(cascade=cascade, sight=sight, **{name: arrays[name][index].tolist() for name in _OF_NODES}))
    return Tree(nodes)
