"""An ONNX file as an estimator, on ONNX Runtime."""

import copy
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.adapters import OUTPUTS, estimates_of
from osnrbench.evaluation.costs import onnx_flops
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.files.text import check_size
from osnrbench.progress import say

try:
    import onnx
    import onnxruntime
except ImportError:
    raise OsnrbenchError("ONNX models need the extra [onnx]: pip install onnx onnxruntime") from None

MAX_BYTES = 512 << 20


def _tensors(message: Any) -> Iterator[onnx.TensorProto]:
    """Every tensor in a model, however deep in its subgraphs, functions or attributes."""
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)


def _session(model: onnx.ModelProto, optimise: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


class OnnxEstimator:
    """The graph's inputs are named after the benchmark's, or else `inputs` names them in order."""

    def __init__(self, path: Path, inputs: Sequence[str] = ()) -> None:
        check_size(path, "ONNX file", MAX_BYTES)
        self.name = path.name
        try:
            self._model = onnx.load_model_from_string(path.read_bytes())
            if any(t.data_location == onnx.TensorProto.EXTERNAL or t.external_data for t in _tensors(self._model)):
                raise ValueError("it keeps weights in external data; save it as one file")
            self._session = _session(self._model)
            stated = {item.key: item.value for item in self._model.metadata_props}
            self.symbols: int | None = int(stated["symbols"]) if "symbols" in stated else None
        except Exception as failure:  # protobuf's and ONNX Runtime's errors share no narrower base
            raise OsnrbenchError(f"cannot use {path} as an ONNX model: {failure}") from None
        self._ports = self._session.get_inputs()
        self.inputs = tuple(inputs or (port.name for port in self._ports))
        if not self._ports or len(self.inputs) != len(self._ports):
            raise OsnrbenchError(f"{path} has {len(self._ports)} inputs, and {len(self.inputs)} are named")
        outputs = [port.name for port in self._session.get_outputs()]
        self._outputs = {name: name for name in outputs if name in OUTPUTS}
        if "osnr_db" not in outputs:
            if len(outputs) > 1:
                raise OsnrbenchError(f"{path} has several outputs, so one must be named osnr_db")
            self._outputs = {outputs[0]: "osnr_db"}

    def _feed(self, batch: Batch) -> dict[str, np.ndarray]:
        """Each array in its port's type and shape: a channel axis or flattening is made here."""
        feed = {}
        for port, name in zip(self._ports, self.inputs, strict=True):
            array, wanted = batch[name].astype(float if "double" in port.type else np.float32), port.shape[1:]
            if all(isinstance(size, int) for size in wanted):
                same = [size for size in wanted if size > 1] == [size for size in array.shape[1:] if size > 1]
                if same or wanted == [array[0].size]:
                    array = array.reshape(len(array), *wanted)
            feed[port.name] = array
        return feed

    def _run(self, session: onnxruntime.InferenceSession, names: list[str], batch: Batch) -> list[Any]:
        try:
            return session.run(names, self._feed(batch))
        except Exception as failure:
            raise RuntimeError(failure) from None

    def predict(self, batch: Batch) -> Estimates:
        count, parts = len(batch[self.inputs[0]]), [batch]
        if self._ports[0].shape[:1] == [1]:  # exported for one example at a time
            parts = [{name: array[row : row + 1] for name, array in batch.items()} for row in range(count)]
        results = zip(*(self._run(self._session, list(self._outputs), part) for part in parts), strict=True)
        output = {
            name: values[0] if name == "levels_db" else np.concatenate([np.atleast_1d(value) for value in values])
            for name, values in zip(self._outputs.values(), results, strict=True)
        }
        return estimates_of(output, self.name)

    def cost(self, example: Batch) -> Cost | None:
        from onnx import inliner

        model = inliner.inline_local_functions(self._model) if self._model.functions else copy.deepcopy(self._model)
        names = [name for node in model.graph.node for name in node.output if name]
        declared = {output.name for output in model.graph.output}
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in declared)
        values = dict(zip(names, self._run(_session(model, optimise=False), names, example), strict=True))
        try:
            operations = onnx_flops.count(model.graph.node, values | self._feed(example), model.graph.initializer)
        except OsnrbenchError as failure:
            say(f"{failure}, so the cost of {self.name} is reported as unknown")
            return None
        whole = (onnx.TensorProto.INT64, onnx.TensorProto.INT32)  # shapes and indices
        stated = sum(len(attribute.floats) for node in model.graph.node for attribute in node.attribute)
        return Cost(operations, stated + sum(math.prod(t.dims) for t in _tensors(model) if t.data_type not in whole))
