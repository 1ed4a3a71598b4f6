"""Turns the heavy layers of an ONNX model into integer ones, which run twice as fast even without VNNI.

The last layers stay in floating point: a byte has too few digits for a position. Each channel of a map gets its own
scale, and the weights are rounded so that their errors cancel on real pictures. These two make retraining needless.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

# Without VNNI, two products of a weight and a byte are added in 16 bits. Up to this weight they cannot overflow.
LARGEST_WEIGHT = 64
EXAMPLES = 4096  # pictures. The dense layer has only one patch in each.
_LARGEST_BYTE = 255
_UNCLIPPED = 0.999  # the share of the examples in which a channel stays within its range
_LEAST_RANGE = 0.05  # of the typical channel's, for one that is all but dead
_DAMPING = 0.01  # of the mean variance
_PATCHES = 16  # of each example, from which a layer's rounding learns
_RUNTIME = "com.microsoft"  # ONNX Runtime's own operators


class _Layer(NamedTuple):
    """A convolution with any sum and ReLU that follow it, or the dense layer that reads the last map."""

    node: onnx.NodeProto
    input: str
    shortcut: str | None  # the map that is added to it
    output: str
    replaced: list[onnx.NodeProto]


@dataclass(frozen=True, slots=True)
class _Scale:
    """A value is `step * factors[channel] * (byte - zero)`. ONNX sees only the step. Weights take the factors."""

    step: float
    zero: int
    factors: Tensor


def _layers(graph: onnx.GraphProto) -> list[_Layer]:
    def reader(name: str) -> onnx.NodeProto:
        node: onnx.NodeProto = next(node for node in graph.node if name in node.input)
        return node

    layers = []
    for node in (node for node in graph.node if node.op_type == "Conv"):
        chain, shortcut = [node, reader(node.output[0])], None
        if chain[1].op_type == "Add":
            (shortcut,) = set(chain[1].input) - set(node.output)
            chain.append(reader(chain[1].output[0]))
        if chain[-1].op_type != "Relu":  # the output layer
            chain.pop()
        layers.append(_Layer(node, node.input[0], shortcut, chain[-1].output[0], chain))
    if (flatten := reader(layers[-1].output)).op_type != "Reshape":
        return layers[:-1]  # The last convolution gives the output.
    dense = reader(flatten.output[0])
    return [*layers, _Layer(dense, layers[-1].output, None, dense.output[0], [flatten, dense])]


def _convolutions(layers: Sequence[_Layer]) -> list[_Layer]:
    return [layer for layer in layers if layer.node.op_type == "Conv"]


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _patches(layer: _Layer, maps: Tensor, kernel: tuple[int, ...]) -> Tensor:
    """The rows of values that the layer's weights are multiplied with."""
    if layer.node.op_type == "Gemm":
        return maps.flatten(1)
    pads, strides = (_attributes(layer.node)[name][:2] for name in ("pads", "strides"))
    return F.unfold(maps, kernel, padding=pads, stride=strides).transpose(1, 2).flatten(0, 1)


def _observe(
    model: onnx.ModelProto, layers: Sequence[_Layer], examples: Sequence[Sequence[Tensor]]
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """How far each channel of each map goes below zero and above it; and a sample of each later layer's patches."""
    names = sorted({name for layer in _convolutions(layers) for name in (layer.node.output[0], layer.output)})
    kernels = {weights.name: tuple(weights.dims[2:]) for weights in model.graph.initializer}
    probe, options = onnx.ModelProto.FromString(model.SerializeToString()), onnxruntime.SessionOptions()
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options.intra_op_num_threads = 1
    session, generator = onnxruntime.InferenceSession(probe.SerializeToString(), options), torch.Generator()
    peaks: dict[str, list[Tensor]] = {name: [] for name in names}
    patches: dict[str, list[Tensor]] = {layer.output: [] for layer in layers[1:]}
    for example in examples:
        inputs = {given.name: values.numpy() for given, values in zip(model.graph.input, example, strict=True)}
        maps = dict(zip(names, map(torch.from_numpy, session.run(names, inputs)), strict=True))
        for name, values in maps.items():
            peaks[name].append(torch.stack([-values.amin((0, 2, 3)), values.amax((0, 2, 3))]))
        for layer in layers[1:]:
            rows = _patches(layer, maps[layer.input], kernels[layer.node.input[1]])
            patches[layer.output].append(rows[torch.randperm(len(rows), generator=generator)[:_PATCHES]])
    reaches = {name: torch.stack(rows).quantile(_UNCLIPPED, dim=0).clamp(min=0) for name, rows in peaks.items()}
    return reaches, {name: torch.cat(rows) for name, rows in patches.items()}


def _scales(convolutions: Sequence[_Layer], reaches: Mapping[str, Tensor]) -> dict[str, _Scale]:
    # Maps that are added to each other share their factors.
    groups = {layer.output: [layer.output] for layer in convolutions if not layer.shortcut}
    for layer in convolutions:
        if layer.shortcut:
            groups[layer.shortcut] += [layer.node.output[0], layer.output]
    scales = {}
    for names in groups.values():
        ranges = torch.stack([reaches[name].amax(0) for name in names])
        # Evening out the channels makes the next weights uneven. The root shares that loss between them.
        factors = (ranges / ranges.mean(1, keepdim=True)).amax(0).clamp(min=_LEAST_RANGE).sqrt()
        for name in names:
            below, above = (reaches[name] / factors).amax(1).tolist()
            step = (below + above) / _LARGEST_BYTE
            scales[name] = _Scale(step, round(below / step), factors)
    return scales


def _rounded(weights: Tensor, patches: Tensor) -> Tensor:
    """Rounds a column at a time, and lets the later ones make up for it (GPTQ; Frantar et al. 2023)."""
    covariance = patches.T.cov().double()
    order = covariance.diag().argsort(descending=True)
    covariance = covariance[order][:, order] + _DAMPING * covariance.diag().mean() * torch.eye(len(order))
    spread = torch.linalg.cholesky(torch.linalg.inv(covariance), upper=True)
    columns = weights.T[order].double()
    for index, column in enumerate(columns):
        error = column - column.round().clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
        columns[index:] -= (spread[index, index:] / spread[index, index]).outer(error)
    return columns[order.argsort()].T.round().float()


class _Writer:
    """Makes the new nodes, and adds their constants to the graph. A byte cannot go below zero, so no ReLU is needed."""

    def __init__(self, graph: onnx.GraphProto, scales: Mapping[str, _Scale]) -> None:
        self._graph, self._scales = graph, scales
        self._floats = {one.name: torch.tensor(numpy_helper.to_array(one)) for one in graph.initializer}

    def stem(self, layer: _Layer) -> list[onnx.NodeProto]:
        """With one channel to read, floats are faster."""
        node, factors = layer.node, self._scales[layer.output].factors
        kernels, bias = (self._floats[name] for name in node.input[1:])
        scaled = [self._constant(kernels / factors.view(-1, 1, 1, 1)), self._constant(bias / factors)]
        output, *scale = self._bytes(layer.output)
        return [
            helper.make_node("Conv", [layer.input, *scaled], node.output, **_attributes(node)),
            helper.make_node("QuantizeLinear", [*node.output, *scale], [output]),
        ]

    def convolution(self, layer: _Layer, patches: Tensor) -> list[onnx.NodeProto]:
        target = layer.node.output[0] if layer.shortcut else layer.output
        *weights, bias = self._weights(layer, patches, self._scales[target].factors)
        output, *scale = self._bytes(target)
        inputs = [*self._bytes(layer.input), *weights, *scale, bias]
        nodes = [helper.make_node("QLinearConv", inputs, [output], **_attributes(layer.node))]
        if layer.shortcut:
            total, *scale = self._bytes(layer.output)
            inputs = [*self._bytes(target), *self._bytes(layer.shortcut), *scale]
            nodes.append(helper.make_node("QLinearAdd", inputs, [total], domain=_RUNTIME))
        return nodes

    def dense(self, layer: _Layer, patches: Tensor) -> list[onnx.NodeProto]:
        """From bytes to floats."""
        (maps, *scale), row = self._bytes(layer.input), layer.node.input[0]
        inputs = [row, *scale, *self._weights(layer, patches, torch.ones(1))]
        return [
            helper.make_node("Flatten", [maps], [row]),
            helper.make_node("QGemm", inputs, [layer.output], domain=_RUNTIME, transB=1),
        ]

    def into_floats(self, name: str) -> onnx.NodeProto:
        scale = self._scales[name]
        steps = self._constant(scale.step * scale.factors)
        return helper.make_node("DequantizeLinear", [f"{name}_bytes", steps], [name], axis=1)

    def _weights(self, layer: _Layer, patches: Tensor, output_factors: Tensor) -> list[str]:
        """The whole weights, their steps, their zeros and the bias."""
        kernels, bias = self._floats[layer.node.input[1]], sum(self._floats[name] for name in layer.node.input[2:])
        scale = self._scales[layer.input]
        factors = scale.factors.repeat_interleave(kernels[0].numel() // len(scale.factors))
        weights, patches = kernels.flatten(1) * factors / output_factors[:, None], patches / factors
        steps = weights.abs().amax(1).clamp(min=1e-6) / LARGEST_WEIGHT
        whole = _rounded(weights / steps[:, None], patches)
        bias = bias / output_factors + (weights - whole * steps[:, None]) @ patches.mean(0)
        return [
            self._constant(whole.view_as(kernels), np.int8),
            self._constant(steps),
            self._constant(torch.zeros_like(steps), np.int8),
            self._constant((bias / (steps * scale.step)).round().clamp(-(2**30), 2**30), np.int32),
        ]

    def _bytes(self, name: str) -> list[str]:
        """The three inputs by which a node takes a map."""
        scale = self._scales[name]
        return [f"{name}_bytes", self._constant(scale.step), self._constant(scale.zero, np.uint8)]

    def _constant(self, values: Tensor | float, kind: type[np.generic] = np.float32) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(torch.as_tensor(values).numpy().astype(kind), name))
        return name


def quantise(model: onnx.ModelProto, examples: Sequence[Sequence[Tensor]]) -> None:
    """In place. Each example holds the model's inputs, in order."""
    graph, layers = model.graph, _layers(model.graph)
    reaches, patches = _observe(model, layers, examples)
    scales = _scales(_convolutions(layers), reaches)
    writer = _Writer(graph, scales)
    written = {layers[0].output: writer.stem(layers[0])}
    for layer in layers[1:]:
        write = writer.dense if layer.node.op_type == "Gemm" else writer.convolution
        written[layer.output] = write(layer, patches[layer.output])
    replaced = {node.output[0] for layer in layers for node in layer.replaced}
    for name in {name for node in graph.node if node.output[0] not in replaced for name in node.input} & scales.keys():
        written[name].append(writer.into_floats(name))
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        nodes += written.get(node.output[0], []) if node.output[0] in replaced else [node]
    used = {name for node in nodes for name in node.input}
    constants = [one for one in graph.initializer if one.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))
