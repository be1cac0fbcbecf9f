"""A run's state after an epoch, in one safetensors file, from which it resumes."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing
from osnrbench.training.neural import Network
from osnrbench.training.saved import Card

State = dict[str, torch.Tensor]


@dataclass
class Progress:
    """What a run has achieved."""

    history: list[dict[str, float]] = field(default_factory=list)  # one record per epoch
    best: State = field(default_factory=dict)  # the weights of the best epoch


def _parameters(optimiser: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]


def write(path: Path, network: Network, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    """Tensors are named "now/…" for the weights, "best/…", and "N/…" for the optimiser's state of parameter N."""
    parts = {"now": network.state_dict(), "best": progress.best, **optimiser.state_dict()["state"]}
    tensors = {
        f"{part}/{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)  # tied weights need a copy each
        for part, state in parts.items()
        for name, tensor in state.items()
    }
    notes = {"history": json.dumps(progress.history), "card": network.card.model_dump_json()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(tensors, notes))


def card_of(path: Path) -> Card:
    """The card of the network that was being trained."""
    try:
        with safe_open(path, "pt") as file:
            return Card.parse(json.loads(file.metadata()["card"]), path)
    except (SafetensorError, KeyError, TypeError, ValueError) as failure:
        raise OsnrbenchError(f"{path} is damaged ({failure}); delete it to start again") from None


def resume(path: Path, network: Network, optimiser: torch.optim.Optimizer) -> Progress:
    """Put the network and the optimiser back as they were."""
    parts: dict[str, State] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        history = json.loads(file.metadata()["history"])
        for key in list(file.keys()):
            part, _, name = key.partition("/")
            parts[part][name] = file.get_tensor(key).clone()
    network.load_state_dict(parts.pop("now"))
    best = parts.pop("best")

    parameters = _parameters(optimiser)
    for index, state in parts.items():
        parameter = parameters[int(index)]
        for name, tensor in state.items():
            # The fused optimiser needs its state in the parameter's memory order.
            restored = tensor.to(parameter.device) if name == "step" else torch.empty_like(parameter).copy_(tensor)
            optimiser.state[parameter][name] = restored
    return Progress(history, best)
