"""A network as an ONNX graph whose inputs and outputs have the benchmark's names."""

import contextlib
import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import onnx_file
from osnrbench.training import architectures, data, models, saved, starting
from osnrbench.training.data import LabelledInputs
from osnrbench.training.neural import PROBE_EXAMPLES, Network, restore
from osnrbench.training.own import copied, reason
from osnrbench.training.provenance import provenance_of
from osnrbench.training.requests import Request
from osnrbench.training.saved import Card

OPSET = 17  # the first with LayerNormalization
CHECKED_EXAMPLES = 7  # any number but that of the traced batch
TOLERANCE_DB = 0.01  # between a graph and its module: far above float32's rounding, and far below any error
BATCH_AXIS = "example"


class _Ports(nn.Module):
    """The network's answers as a tuple, with a classifier's levels last."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.per_example = list(network(*network.example(PROBE_EXAMPLES)))
        self.names = [*self.per_example, *(["levels_db"] if network.card.levels_db else [])]

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        answers = self.network(*inputs) | {"levels_db": self.network.levels.clone()}
        return tuple(answers[name] for name in self.names)


def _traced(ports: _Ports, any_batch: bool) -> onnx.ModelProto:
    """By the tracing exporter, which is quick and keeps an LSTM as one node."""
    buffer: Any = io.BytesIO()
    free = (*ports.network.inputs, *ports.per_example) if any_batch else ()
    example = tuple(ports.network.example(PROBE_EXAMPLES if any_batch else 1))
    has_script = any(isinstance(layer, torch.jit.ScriptModule) for layer in ports.modules())
    torch.onnx.export(
        torch.jit.trace(ports, example) if has_script else ports,  # it takes a script only as the whole model
        example,
        buffer,
        input_names=list(ports.network.inputs),
        output_names=ports.names,
        dynamic_axes={name: {0: BATCH_AXIS} for name in free},
        opset_version=OPSET,
        dynamo=False,
    )
    return onnx.load_model_from_string(buffer.getvalue())


def _captured(ports: _Ports, any_batch: bool) -> onnx.ModelProto:
    """By the newer exporter, which takes seconds but knows complex numbers and FFTs."""
    program = torch.onnx.export(
        ports,
        tuple(ports.network.example(PROBE_EXAMPLES if any_batch else 1)),
        input_names=list(ports.network.inputs),
        output_names=ports.names,
        dynamic_shapes=(tuple({0: BATCH_AXIS} for _ in ports.network.inputs),) if any_batch else None,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


# In the order in which they are tried. A graph for one example at a time serves a module that loops over its batch.
_WAYS: Sequence[tuple[Callable[[_Ports, bool], onnx.ModelProto], bool]] = (
    (_traced, True),
    (_traced, False),
    (_captured, True),
    (_captured, False),
)


@contextlib.contextmanager
def _discarding(descriptor: int) -> Iterator[None]:
    """What native code writes to a file descriptor goes nowhere."""
    kept = os.dup(descriptor)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
        yield
    finally:
        os.dup2(kept, descriptor)
        os.close(kept)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Without the pages that the exporters and the quantiser print, which would also spoil `--json`."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    sys.stdout.flush()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            _discarding(1),
            _discarding(2),
        ):
            yield
    finally:
        logging.disable(level)


def feeds(model: onnx.ModelProto, rows: LabelledInputs, size: int) -> Iterator[dict[str, np.ndarray]]:
    """The rows in batches of `size`, or one by one if the graph takes no other batch."""
    ports = model.graph.input
    if ports[0].type.tensor_type.shape.dim[0].dim_value == 1:
        size = 1
    for start in range(0, len(rows), size):
        yield {port.name: rows.inputs[port.name][start : start + size] for port in ports}


def _check(model: onnx.ModelProto, network: Network, rows: LabelledInputs) -> None:
    """A trace silently fixes whatever the module decided from its data, so the graph must prove itself."""
    rows = rows.take(np.linspace(0, len(rows) - 1, CHECKED_EXAMPLES).astype(int))
    session = onnx_file.session(model)
    expected = network(*(torch.from_numpy(rows.inputs[name]) for name in network.inputs))["osnr_db"].detach().numpy()
    for size in CHECKED_EXAMPLES, 1:
        found = np.concatenate([session.run(["osnr_db"], feed)[0] for feed in feeds(model, rows, size)])
        if found.shape != expected.shape or not abs(found - expected).max() <= TOLERANCE_DB:
            raise ValueError("the graph's answers differ from the module's")


def _keep_unused_inputs(model: onnx.ModelProto, card: Card) -> None:
    """The tracing exporter drops an input that has no effect, and the evaluator would not know which."""
    ports = {port.name: port for port in model.graph.input}
    batch = next(iter(ports.values())).type.tensor_type.shape.dim[0].dim_value or BATCH_AXIS
    whole = [
        ports.get(name, onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, *shape]))
        for name, shape in card.shapes.items()
    ]
    del model.graph.input[:]
    model.graph.input.extend(whole)


def describe(model: onnx.ModelProto, card: Card) -> None:
    """Put what the evaluator needs of the card into the graph's metadata."""
    facts = {"formats": json.dumps(card.formats)} if card.formats else {}
    if card.recipe.symbols:
        facts["symbols"] = str(card.recipe.symbols)
    if card.trained_on.examples:
        facts["provenance"] = provenance_of(card).to_json()
    onnx.helper.set_model_props(model, facts)


def to_onnx(network: Network, rows: LabelledInputs | None = None) -> onnx.ModelProto:
    """The graph of a network, scaling included. Given `rows`, only one that answers like it on those."""
    reasons = []
    for export, any_batch in _WAYS:
        plain: Any = copied(network).cpu().eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        try:
            # With gradients on, transformer layers keep off a fused path that no exporter knows.
            with quietly(), torch.enable_grad():
                model = export(_Ports(plain).eval(), any_batch)
                _keep_unused_inputs(model, network.card)
                if rows is not None:
                    _check(model, plain, rows)
        except Exception as failure:  # the exporters and ONNX Runtime share no narrower base
            reasons.append(reason(failure))
            continue
        describe(model, network.card)
        return model
    raise OsnrbenchError(f"{network.card.name} cannot be exported to ONNX: {reasons[0]}")


def of_saved(model: str | PathLike[str]) -> bytes:
    """The graph of a released baseline or a model's folder."""
    folder = models.locate(model)
    card = saved.read_card(folder)
    if architectures.classical(card.recipe.architecture):
        raise OsnrbenchError(f"{card.name} is a classical estimator; only neural models export to ONNX")
    if card.graph_sha256:
        return saved.read_graph(folder, card)
    if card.recipe.is_own:
        raise OsnrbenchError(f"{card.name} has no graph, since its module could not be exported when it was trained")
    return to_onnx(restore(card, saved.read_weights(folder, card))).SerializeToString()


def of_module(request: Request) -> bytes:
    """The graph of a module that was trained elsewhere, checked on a few examples of the request's data."""
    name, recipe, source, own = request
    data.check_fit(source, recipe, own)
    split = source.splits()[0]
    ids = source.labels(split)["id"][:CHECKED_EXAMPLES]
    rows = LabelledInputs.read(source.examples([split], {"id": ids}), recipe, own)
    card = data.blank_card(name, source, recipe, {}, rows, own)
    card = card.changed(trained_on=card.trained_on.model_copy(update={"examples": 0}))  # so it claims no provenance
    with torch.enable_grad(), torch.random.fork_rng(devices=[]):
        return to_onnx(starting.as_given(card, rows, own.module), rows).SerializeToString()
