"""A module with its preprocessing, built from a card, and its face to the evaluator."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.costs import torch_flops
from osnrbench.evaluation.devices import torch_device
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.training import architectures, factoring
from osnrbench.training.interface import Architecture, Outputs, Task, read_outputs
from osnrbench.training.own import NOTHING, Own, copied, is_module, missing_module, reason
from osnrbench.training.provenance import provenance_of
from osnrbench.training.saved import Card, Scaling, Weights

UNSCALED = Scaling(mean=[0.0], scale=[1.0])
PROBE_EXAMPLES = 3  # in a trial batch: more than one, and not a likely size of any other axis
# What a module raises when it is given the wrong options or shapes.
MISFITS = (TypeError, ValueError, KeyError, IndexError, AttributeError, AssertionError, RuntimeError)


def parameter_count(module: nn.Module) -> int:
    """How many numbers a module learns."""
    return sum(parameter.numel() for parameter in module.parameters())


def maker_of(card: Card, module: Any) -> Any:
    """The user's `module` if the card is of one, or else our class."""
    if not card.recipe.is_own:
        return architectures.network(card.recipe.architecture)
    if module is None:
        raise missing_module(card.name, card.recipe.architecture)
    return module


def _instance(card: Card, maker: Any) -> nn.Module:
    if is_module(maker):
        return copied(maker)
    if isinstance(maker, type) and issubclass(maker, Architecture):
        side = {name: card.shapes[name] for name in card.recipe.side}
        task = Task(card.shape, len(card.levels_db or card.formats), side, len(card.recipe.targets))
        return maker(task, **card.recipe.options)
    made = maker(**card.recipe.options)
    if not isinstance(made, nn.Module):
        raise OsnrbenchError(f"{card.recipe.architecture} makes a {type(made).__name__}, not a PyTorch module")
    return made


def _in_running_order(card: Card, module: nn.Module) -> nn.Module:
    """A user's module on the CPU, its lazy layers built, and in float32 unless it only runs in its own precision."""
    probe = [torch.rand(PROBE_EXAMPLES, *shape) for shape in card.shapes.values()]
    module = module.cpu().eval()
    own_dtype = _dtype(module)
    with torch.no_grad():
        if own_dtype != torch.float32:
            try:
                single = copied(module).float()
                single(*probe)
                return single
            except MISFITS:
                pass
        module(*(x.to(own_dtype) for x in probe))
    return module


def _dtype(module: nn.Module) -> torch.dtype:
    real = (parameter.dtype for parameter in module.parameters() if parameter.is_floating_point())
    return next(real, torch.float32)


def body_of(card: Card, module: Any = None) -> nn.Module:
    """A new module of the card's shape, compression included. The user's own `module` is never changed."""
    body = _instance(card, maker_of(card, module))
    if card.recipe.is_own:
        body = _in_running_order(card, body)
    if card.ranks or card.removed:
        factoring.make_weights_plain(body)
    matrices = factoring.recurrent_matrices(body)
    for name, rank in card.ranks.items():
        if name not in matrices:
            factoring.factor_layer(body, name, rank)
    if card.removed:
        from osnrbench.training.narrowing import narrow_like

        narrow_like(body, card.removed)
    for name, rank in card.ranks.items():
        if name in matrices:  # last, since a factored matrix can no longer be narrowed
            factoring.factor_matrix(body, name, rank)
    return body


class Standardise(nn.Module):
    """(x − mean) / scale, with constants from a card."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, *scalings: Scaling) -> None:
        super().__init__()
        mean = [value for scaling in scalings for value in scaling.mean]
        scale = [value for scaling in scalings for value in scaling.scale]
        self.register_buffer("mean", torch.tensor(mean), persistent=False)
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x - self.mean) / self.scale

    def undo(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.scale + self.mean


class Network(nn.Module):
    """Raw inputs in, and estimates in their own units out.

    It returns a mapping: `osnr_db`; `osnr_logits` over `card.levels_db` or `format_logits` over `card.formats`, if the
    card has such; and each further target by its name.
    """

    levels: torch.Tensor

    def __init__(self, card: Card, body: nn.Module | None = None) -> None:
        """`body` is the module itself; by default it is built from the card."""
        super().__init__()
        self.card = card
        self.inputs = card.recipe.inputs
        self.body = body_of(card) if body is None else body
        self.input_dtype = _dtype(self.body)
        self.standardise = nn.ModuleList(Standardise(card.scaling[name]) for name in self.inputs)
        self.osnr = Standardise(card.scaling["osnr_db"])
        self.targets = Standardise(*(card.scaling[name] for name in card.recipe.targets))
        self.register_buffer("levels", torch.tensor(card.levels_db), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.levels.device

    def body_inputs(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        """Raw inputs as the body takes them."""
        scaled = [standardise(x) for standardise, x in zip(self.standardise, inputs, strict=True)]
        return scaled if self.input_dtype == torch.float32 else [x.to(self.input_dtype) for x in scaled]

    def body_outputs(self, *inputs: torch.Tensor) -> Outputs:
        """The body's own answer to raw inputs."""
        return read_outputs(self.body(*self.body_inputs(*inputs)), inputs[0].shape[0], self.card.recipe.targets)

    def forward(self, *inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        osnr, logits, targets, _ = self.body_outputs(*inputs)
        if osnr is not None:
            out = {"osnr_db": self.osnr.undo(osnr)}
        else:
            assert logits is not None
            out = {"osnr_db": self.levels[logits.argmax(1)]}
        if logits is not None:
            out["osnr_logits" if self.card.levels_db else "format_logits"] = logits
        if targets is not None and self.card.recipe.targets:
            out |= zip(self.card.recipe.targets, self.targets.undo(targets).unbind(1), strict=True)
        return out

    def example(self, count: int = 1) -> list[torch.Tensor]:
        """A batch of the right shapes."""
        return [torch.ones(count, *shape, device=self.device) for shape in self.card.shapes.values()]

    def weights(self) -> Weights:
        """The state as arrays of real numbers."""
        return {name: _as_array(tensor) for name, tensor in self.state_dict().items()}

    def load(self, weights: Mapping[str, np.ndarray]) -> None:
        """Take the state that `weights()` gave."""
        state = {}
        for name, own in self.state_dict().items():
            stored = torch.tensor(weights[name])
            state[name] = torch.view_as_complex(stored) if own.is_complex() else stored
        self.load_state_dict(state)


def _as_real(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    real = _as_real(tensor.detach().cpu())
    return (real.float() if real.dtype == torch.bfloat16 else real).numpy().copy()  # NumPy has no bfloat16


def _check_shapes(network: Network, weights: Weights) -> None:
    own = {name: tuple(_as_real(tensor).shape) for name, tensor in network.state_dict().items()}
    stored = {name: array.shape for name, array in weights.items()}
    for name in sorted({*own, *stored}):
        if own.get(name) != stored.get(name):
            shown = name.removeprefix("body.")
            raise ValueError(f"{shown} is {own.get(name, 'absent')} there, and {stored.get(name, 'absent')} as saved")


def restore(card: Card, weights: Weights, module: Any = None) -> Network:
    """A saved network. That of a user needs their `module`, as it was before any training or compression."""
    try:
        if not card.recipe.is_own:
            with torch.device("meta"):  # shapes first, so that a wrong card cannot ask for any amount of memory
                _check_shapes(Network(card), weights)
        with torch.random.fork_rng(devices=[]):
            network = Network(card, body_of(card, module))
        _check_shapes(network, weights)
    except MISFITS as failure:
        what = "the module given for" if card.recipe.is_own else "the card of"
        raise OsnrbenchError(f"{what} {card.name} does not describe its weights: {reason(failure)}") from None
    network.load(weights)
    return network.eval()


class NeuralEstimator:
    """A network as the evaluator takes it. On the CPU, its scores do not depend on a GPU's precision."""

    def __init__(self, network: Network, own: Own = NOTHING, device: str = "cpu") -> None:
        self.network = network.to(torch_device(device)).eval()
        self.card = network.card
        self.name = self.card.name
        self.inputs: tuple[Any, ...] = tuple(own.inputs(network.inputs))
        self.symbols = self.card.recipe.symbols
        self.formats = self.card.formats
        self.provenance = provenance_of(self.card)

    def _tensors(self, batch: Batch, device: torch.device | str) -> list[torch.Tensor]:
        return [torch.tensor(batch[name], device=device) for name in self.network.inputs]

    def predict(self, batch: Batch) -> Estimates:
        with torch.no_grad():
            answer = self.network(*self._tensors(batch, self.network.device))
        out = {name: values.cpu().numpy() for name, values in answer.items()}
        extras = {name: out[name] for name in self.card.recipe.targets}
        if self.card.levels_db:  # logits differ from log-probabilities by a constant, which no choice depends on
            return Estimates(out["osnr_db"], None, out["osnr_logits"], np.array(self.card.levels_db), extras)
        format = np.array(self.card.formats)[out["format_logits"].argmax(1)] if self.card.formats else None
        return Estimates(out["osnr_db"], format, extras=extras)

    def cost(self, example: Batch) -> Cost:
        on_cpu = self.network if self.network.device.type == "cpu" else copied(self.network).cpu()
        return torch_flops.count(on_cpu, *self._tensors(example, "cpu"))
