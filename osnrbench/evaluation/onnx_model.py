"""An ONNX file as an estimator, on ONNX Runtime. `onnx_child` runs one under limits."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import batches, onnx_file
from osnrbench.evaluation.costs import onnx_flops
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.evaluation.outputs import OUTPUTS, estimates_of
from osnrbench.evaluation.provenance import Provenance

CLASS_LABELS = ("label", "output_label")  # what scikit-learn's exporter calls a classifier's choice


class OnnxEstimator:
    """The graph's inputs are named after the benchmark's, or else `inputs` names them in order.

    Its metadata may state `symbols`, `formats` (a JSON list, in the order of its scores) and `provenance`.
    """

    def __init__(self, path: Path, inputs: Sequence[str] = (), device: str = "cpu") -> None:
        self.name = path.name
        self._model = onnx_file.read(path)
        try:
            self._session = onnx_file.session(self._model, device=device)
            self._read_metadata()
        except Exception as failure:  # ONNX Runtime's errors share no narrower base
            raise OsnrbenchError(f"cannot use {path} as an ONNX model: {failure}") from None

        self._ports = self._session.get_inputs()
        self.inputs = tuple(inputs or (port.name for port in self._ports))
        if not self._ports or len(self.inputs) != len(self._ports):
            raise OsnrbenchError(f"{path} has {len(self._ports)} inputs, and {len(self.inputs)} are named")
        self._outputs = [port.name for port in self._session.get_outputs() if port.type.startswith("tensor")]
        leading = [port.shape[0] for port in self._ports if port.shape]
        self._batch_size = next((size for size in leading if isinstance(size, int) and size > 0), None)

    def _read_metadata(self) -> None:
        stated = {item.key: item.value for item in self._model.metadata_props}
        self.symbols = int(stated["symbols"]) if "symbols" in stated else None
        self.formats = tuple(map(str, json.loads(stated.get("formats", "[]")))) or None
        self.provenance = Provenance.from_json(stated["provenance"]) if "provenance" in stated else None

    def _feed(self, batch: Batch) -> dict[str, np.ndarray]:
        """Each array in its port's type and shape: a channel axis or flattening is made here."""
        types = {port.name: port.type.tensor_type.elem_type for port in self._model.graph.input}
        feed = {}
        for port, name in zip(self._ports, self.inputs, strict=True):
            array = batch[name]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(types[port.name])
            if dtype.kind != "f" and (array.astype(dtype) != array).any():
                raise OsnrbenchError(f"{self.name} takes {name} as {dtype}, which cannot hold its values")
            wanted = port.shape[1:]
            if all(isinstance(size, int) for size in wanted):
                same = [size for size in wanted if size > 1] == [size for size in array.shape[1:] if size > 1]
                if same or wanted == [array[0].size]:
                    array = array.reshape(len(array), *wanted)
            feed[port.name] = array.astype(dtype)
        return feed

    def _named(self, results: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
        """The outputs under the benchmark's names. Those that an exporter named are told by their shapes."""
        named = {name: value for name, value in results.items() if name in OUTPUTS}
        if "osnr_db" in named:
            return named
        others = {name: value for name, value in results.items() if name not in named}
        if labels := [name for name in others if name in CLASS_LABELS]:
            return named | {"osnr_db": others[labels[0]]}
        numbers = [name for name, value in others.items() if value.size == count or len(others) == 1]
        if len(numbers) != 1:
            raise OsnrbenchError(f"{self.name} has the outputs {', '.join(results)}; name the OSNR's one osnr_db")
        named["osnr_db"] = others.pop(numbers[0])
        if len(others) == 1:
            named.setdefault("format_logits", others.popitem()[1])
        return named

    def _predict(self, batch: Batch) -> Estimates:
        feed = self._feed(batch)
        try:
            results = self._session.run(self._outputs, feed)
        except Exception as failure:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in batch.items())
            raise OsnrbenchError(f"{self.name} failed on {shapes}: {failure}") from None
        output = self._named(dict(zip(self._outputs, results, strict=True)), batches.size(batch))
        return estimates_of(output, self.name, self.formats)

    def predict(self, batch: Batch) -> Estimates:
        if self._batch_size:
            return batches.predict_in_fixed_size(self._predict, batch, self._batch_size)
        return self._predict(batch)

    def cost(self, example: Batch) -> Cost | None:
        size = self._batch_size or batches.size(example)
        feed: dict[str, Any] = self._feed(batches.padded(example, size))
        return onnx_flops.count(self._model, feed).scaled(batches.size(example) / size)
