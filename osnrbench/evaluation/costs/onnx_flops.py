"""Counts an ONNX graph's FLOPs from one real run, with the branches and loops that this run takes."""

import math
from collections import ChainMap, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from osnrbench.evaluation import onnx_file
from osnrbench.evaluation.costs import onnx_operations
from osnrbench.evaluation.costs.onnx_operations import Node
from osnrbench.evaluation.estimator import Cost

Values = Mapping[str, Any]  # arrays, or lists of them, by their names in a graph
_INDEX_TYPES = (onnx.TensorProto.INT64, onnx.TensorProto.INT32)  # tensors of shapes and indices are not learned
_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")


def _names_read(graph: onnx.GraphProto) -> set[str]:
    """Every value that a graph reads, its subgraphs included."""
    names = {port.name for port in graph.output}
    for node in graph.node:
        names.update(node.input)
        for attribute in node.attribute:
            if attribute.HasField("g"):
                names |= _names_read(attribute.g)
    return names


def _port(name: str, value: Any) -> onnx.ValueInfoProto:
    """An input of any shape, with the type of `value`."""
    if isinstance(value, list):
        element = onnx.helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else onnx.TensorProto.FLOAT
        return onnx.helper.make_tensor_sequence_value_info(name, element, None)
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), None)


class _Probe:
    """A graph or a subgraph as a model of its own, which gives every value that it computes."""

    def __init__(self, graph: onnx.GraphProto, model: onnx.ModelProto, given: Values, outer: Values) -> None:
        self.weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.computed = [name for node in graph.node for name in node.output if name]
        self.inputs = _names_read(graph) & {*given, *outer} - {*self.weights, *self.computed}
        known = ChainMap(dict(given), dict(outer))
        typed = {port.name: port for port in graph.input if port.type.HasField("sequence_type")}
        alone = onnx.helper.make_graph(
            graph.node,
            "probe",
            [typed.get(name) or _port(name, known[name]) for name in self.inputs],
            [onnx.ValueInfoProto(name=name) for name in self.computed],
            graph.initializer,
        )
        whole = onnx.helper.make_model(alone, opset_imports=model.opset_import, ir_version=max(model.ir_version, 4))
        self.session = onnx_file.session(whole, optimise=False) if self.computed else None

    def run(self, given: Values, outer: Values) -> dict[str, Any]:
        values = {**outer, **self.weights, **given}
        if self.session:
            results = self.session.run(self.computed, {name: values[name] for name in self.inputs})
            values.update(zip(self.computed, results, strict=True))
        return values


class _Counter:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.operations: dict[str, float] = defaultdict(float)
        self.uncounted: set[str] = set()
        self._probes: dict[tuple[int, ...], _Probe] = {}  # by place in the model, so that a loop makes each once
        self._weights: set[str] = set()  # stored values, and what they are converted to

    def graph(self, graph: Any, place: tuple[int, ...], given: Values, outer: Values, times: int = 1) -> list[Any]:
        """Run a graph, add `times` its FLOPs, and return its outputs."""
        if place not in self._probes:
            self._probes[place] = _Probe(graph, self.model, given, outer)
            self._weights.update(self._probes[place].weights)
        values = self._probes[place].run(given, outer)
        for number, proto in enumerate(graph.node):
            self._node(Node(proto, values), (*place, number), times)
        return [values[port.name] for port in graph.output]

    def _node(self, node: Node, place: tuple[int, ...], times: int) -> None:
        if node.type == "If":
            branch = int(node.input(0).item())
            graph = node.attributes["then_branch" if branch else "else_branch"]
            self.graph(graph, (*place, branch), {}, node.values, times)
        elif node.type == "Scan":
            self._scan(node, place, times)
        elif node.type == "Loop":
            self._loop(node, place, times)
        elif node.type == "Constant" or (node.type in _CONVERSIONS and node.proto.input[0] in self._weights):
            self._weights.update(node.proto.output)  # a runtime converts weights once, not for each example
        elif counted := onnx_operations.flops(node):
            kind, flops = counted
            self.operations[kind] += flops * times
        else:
            self.uncounted.add(f"{node.proto.domain}.{node.type}".lstrip("."))

    def _scan(self, node: Node, place: tuple[int, ...], times: int) -> None:
        """Every step of a scan has the same shapes, so the first stands for all."""
        body = node.attributes["body"]
        inputs = [node.values[name] for name in node.proto.input]
        scanned = node.attributes["num_scan_inputs"]
        axes = node.attributes.get("scan_input_axes", [0] * scanned)
        slices = [np.asarray(array.take(0, axis)) for array, axis in zip(inputs[-scanned:], axes, strict=True)]
        given = dict(zip([port.name for port in body.input], inputs[:-scanned] + slices, strict=True))
        self.graph(body, place, given, node.values, times * inputs[-1].shape[axes[-1]])

    def _loop(self, node: Node, place: tuple[int, ...], times: int) -> None:
        """A loop may end early and its shapes may grow, so every turn is run."""
        body = node.attributes["body"]
        names = [port.name for port in body.input]
        most_turns = math.inf if node.input(0) is None else node.input(0).item()
        goes_on = np.array(True) if node.input(1) is None else node.input(1)
        carried = [node.values[name] for name in node.proto.input[2:]]
        turn = 0
        while turn < most_turns and goes_on.item():
            given = dict(zip(names, [np.array(turn, np.int64), goes_on, *carried], strict=True))
            goes_on, *results = self.graph(body, place, given, node.values, times)
            carried = results[: len(carried)]
            turn += 1


def size(model: onnx.ModelProto) -> tuple[int, int]:
    """A model's parameters and their bytes. Trees and linear models keep theirs in attributes."""
    parameters = 0
    stored_bytes = 0
    for tensor in onnx_file.parts(model, onnx.TensorProto):
        elements = math.prod(tensor.dims)
        parameters += 0 if tensor.data_type in _INDEX_TYPES else elements
        stored_bytes += len(tensor.raw_data) or onnx.numpy_helper.to_array(tensor).nbytes
    for node in onnx_file.parts(model, onnx.NodeProto):
        for attribute in node.attribute:
            parameters += len(attribute.floats)
            stored_bytes += attribute.ByteSize() if node.domain == "ai.onnx.ml" and not attribute.HasField("t") else 0
    return parameters, stored_bytes


def count(model: onnx.ModelProto, feed: Values) -> Cost:
    """The cost of running a model on `feed`, which holds an array for each of its inputs."""
    from onnx import inliner

    if model.functions:
        model = inliner.inline_local_functions(model)
    counter = _Counter(model)
    counter.graph(model.graph, (), feed, {})
    parameters, stored_bytes = size(model)
    return Cost(dict(counter.operations), parameters, stored_bytes, tuple(sorted(counter.uncounted)))
