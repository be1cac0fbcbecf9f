"""The one training loop of every PyTorch baseline."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing
from osnrbench.memory import keep_freed_memory
from osnrbench.progress import bar, say
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.symbols import format_index
from osnrbench.training.data import LabelledInputs
from osnrbench.training.neural import Network, architecture, device
from osnrbench.training.recipes import Training
from osnrbench.training.saved import Card, Scaling

FORMAT_ERROR_DB = 10  # what a wrong format costs when the best epoch is chosen
History = list[dict[str, float]]


def _scaling(values: np.ndarray) -> Scaling:
    """Per feature for vectors; one mean and scale for images and sequences."""
    axis = 0 if values.ndim <= 2 else None
    mean, scale = (np.atleast_1d(f(values, axis=axis, dtype=float)) for f in (np.mean, np.std))
    scale = np.maximum(scale, 0.1 * scale.mean()) if scale.mean() > 1e-9 else np.ones_like(scale)  # nearly empty bins
    return Scaling(mean=[float(f"{v:.7g}") for v in mean], scale=[float(f"{v:.7g}") for v in scale])


def new_network(card: Card, training: LabelledInputs) -> Network:
    """An untrained network whose classes and scaling fit the material."""
    osnr_db, body = training.labels["osnr_db"], architecture(card.recipe.architecture)
    scaling = {name: _scaling(values) for name, values in (training.inputs | {"osnr_db": osnr_db}).items()}
    if getattr(body, "SCALES_ITS_INPUTS", False):
        scaling |= dict.fromkeys(training.inputs, Scaling(mean=[0.0], scale=[1.0]))
    update: dict[str, object] = {"scaling": scaling}
    if getattr(body, "CLASSIFIES_OSNR", False):
        update["levels_db"] = tuple(map(float, range(math.floor(osnr_db.min()), math.ceil(osnr_db.max()) + 1)))
    else:
        update["formats"] = FORMATS
    torch.manual_seed(card.recipe.training.seed)
    try:
        network = Network(card.model_copy(update=update)).eval()
        network(*network.example())
    except (TypeError, ValueError, RuntimeError) as failure:
        reason = str(failure).splitlines()[0]
        raise OsnrbenchError(f"{card.recipe.architecture} cannot take these inputs or options: {reason}") from None
    return network


def soft_labels(osnr_db: torch.Tensor, levels_db: torch.Tensor) -> torch.Tensor:
    """Paper 1's targets on levels 1 dB apart: 15.2 dB is 0.8 on 15 and 0.2 on 16."""
    return (1 - (osnr_db.clamp(levels_db[0], levels_db[-1])[:, None] - levels_db).abs()).clamp(min=0)


def _rotated(radon: torch.Tensor) -> torch.Tensor:
    """Each constellation turned by a random whole step of angle, and mirrored half of the time."""
    count, _, angles = radon.shape
    order = torch.arange(angles) * (2 * torch.randint(2, (count, 1)) - 1) + torch.randint(angles, (count, 1))
    return radon.gather(2, (order % angles).to(radon.device)[:, None].expand_as(radon))


class Lessons:
    """LabelledInputs as tensors, and a network's loss on any rows of it."""

    def __init__(self, card: Card, material: LabelledInputs, settings: Training) -> None:
        self.settings, self.count = settings, len(material)
        self.inputs = [torch.from_numpy(material.inputs[name]) for name in (card.recipe.input, *card.recipe.side)]
        self.osnr_db = torch.tensor(material.labels["osnr_db"], dtype=torch.float32)
        self.format = torch.from_numpy(format_index(material.labels["format"]))
        self.rotate = settings.rotate and card.recipe.input.startswith("radon")

    def batches(self) -> Iterator[torch.Tensor]:
        """One shuffled epoch of nearly equal batches."""
        yield from torch.randperm(self.count).tensor_split(self.steps)

    @property
    def steps(self) -> int:
        return max(1, self.count // self.settings.batch)

    def run(self, network: Network, rows: torch.Tensor, augment: bool = True) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean loss, and sums of the absolute error, of OSNRs within 0.5 dB and of wrong formats."""
        inputs, truth = [x[rows].to(device()) for x in self.inputs], self.osnr_db[rows].to(device())
        if augment and self.rotate:
            inputs[0] = _rotated(inputs[0])
        osnr_db, logits = network(*inputs)
        error = osnr_db - truth
        if network.card.levels_db:
            loss, wrong = nn.functional.cross_entropy(logits, soft_labels(truth, network.levels)), error * 0
        else:
            format = self.format[rows].to(device())
            regression = error.square() if self.settings.loss == "mse" else error.abs()
            loss, wrong = nn.functional.cross_entropy(logits, format) + regression.mean(), logits.argmax(1) != format
        return loss, torch.stack([error.abs(), (error >= -0.5) & (error < 0.5), wrong]).detach().sum(1)


def optimiser_for(network: Network, settings: Training) -> torch.optim.Optimizer:
    network.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, settings.rate, fused=True)


def step(network: Network, optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float, clip: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), clip, foreach=True)
    optimiser.step()


def _settle(network: Network, lessons: Lessons) -> None:
    """Fix batch normalisation at the statistics of many batches. Those of one batch make OSNR jitter."""
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    network.eval()
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None
        layer.train()
    with torch.no_grad():
        for rows in torch.randperm(lessons.count)[:4096].tensor_split(max(1, min(16, lessons.count // 256))):
            lessons.run(network, rows)


def _settled_epoch(settings: Training) -> int:
    return round(settings.epochs * (1 - settings.settle))


def _rate(settings: Training, epoch: float) -> float:
    """A warm-up into a cosine decay. Fixing the statistics steepens the loss, so the rate then warms up again."""
    share, settled = epoch / settings.epochs, _settled_epoch(settings)
    rate = settings.rate * min(1, share / (settings.warm_up + 1e-9)) * (1 + math.cos(math.pi * share)) / 2
    return rate * min(0.5, (epoch - settled) / 4) if 0 < settled <= epoch else rate


def _epoch(
    network: Network, lessons: Lessons, optimiser: torch.optim.Optimizer | None, first_step: int = 0
) -> dict[str, float]:
    settings, sums = lessons.settings, torch.zeros(4, device=device())
    batches = lessons.batches() if optimiser else iter(torch.arange(lessons.count).split(256))
    with torch.set_grad_enabled(optimiser is not None):
        for done, rows in enumerate(batches, first_step):
            loss, counts = lessons.run(network, rows, augment=optimiser is not None)
            sums += torch.cat([loss.detach()[None] * len(rows), counts])
            if optimiser:
                step(network, optimiser, loss, _rate(settings, (done + 0.5) / lessons.steps), settings.clip)
    names = ("loss", "mae_db", "osnr_accuracy", "format_errors")
    return {name: round(value / lessons.count, 6) for name, value in zip(names, sums.tolist(), strict=True)}


def _badness(record: dict[str, float]) -> float:
    return record["val_mae_db"] + FORMAT_ERROR_DB * record["val_format_errors"]


def fit(
    network: Network, training: LabelledInputs, validation: LabelledInputs, checkpoint: Path | None = None
) -> Network:
    """Train as the card says, and return the network of the epoch that was best on `validation`.

    Each epoch has its own seed, so a run that resumes from `checkpoint` ends with the same weights.
    """
    card, settings = network.card, network.card.recipe.training
    lessons, exam = Lessons(card, training, settings), Lessons(card, validation, settings)
    optimiser = optimiser_for(network, settings)
    history, best = _resume(checkpoint, network, optimiser) if checkpoint and checkpoint.exists() else ([], {})
    settled = _settled_epoch(settings)
    keep_freed_memory()
    torch.set_flush_denormal(True)  # decayed gradients otherwise slow a CPU several times over
    try:
        with bar(settings.epochs, card.name, " epochs", initial=len(history)) as progress:
            for epoch in range(len(history), settings.epochs):
                torch.manual_seed(settings.seed * 1_000_003 + epoch)
                if epoch == settled:
                    _settle(network, lessons)
                record = _epoch(network.train(epoch < settled), lessons, optimiser, epoch * lessons.steps)
                record |= {f"val_{name}": value for name, value in _epoch(network.eval(), exam, None).items()}
                if not all(map(math.isfinite, record.values())):
                    raise OsnrbenchError(f"training diverged in epoch {epoch + 1}; try a lower rate with --set")
                if not history or _badness(record) < min(map(_badness, history)):
                    best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
                history.append(record)
                if checkpoint:
                    _keep(checkpoint, network, optimiser, history, best)
                progress.set_postfix_str(f"val MAE {record['val_mae_db']:.3f} dB", refresh=False)
                progress.update()
    finally:
        torch.set_flush_denormal(False)
    network.load_state_dict(best)
    network.card = card.model_copy(update={"history": history})
    return network.eval()


def _keep(
    path: Path, network: Network, optimiser: torch.optim.Optimizer, history: History, best: dict[str, torch.Tensor]
) -> None:
    tensors = {f"now/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors |= {f"best/{name}": tensor for name, tensor in best.items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    notes = {"history": json.dumps(history), "card": network.card.model_dump_json()}
    with replacing(path) as temporary:
        temporary.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, notes))


def checkpoint_card(path: Path) -> Card:
    try:
        with safe_open(path, "pt") as file:
            return Card.parse(json.loads(file.metadata()["card"]), path)
    except (SafetensorError, KeyError, TypeError, ValueError) as failure:
        raise OsnrbenchError(f"{path} is damaged ({failure}); delete it to start again") from None


def _resume(path: Path, network: Network, optimiser: torch.optim.Optimizer) -> tuple[History, dict[str, torch.Tensor]]:
    parts: dict[str, dict[str, torch.Tensor]] = {}
    with safe_open(path, "pt") as file:
        history = json.loads(file.metadata()["history"])
        for key in list(file.keys()):
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
    say(f"resuming after epoch {len(history)}")
    network.load_state_dict(parts.pop("now"))
    best = parts.pop("best")
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for index, state in parts.items():
        parameter = parameters[int(index)]  # the fused optimiser needs its state in the parameter's memory order
        optimiser.state[parameter] = {
            name: tensor.to(device()) if name == "step" else torch.empty_like(parameter).copy_(tensor)
            for name, tensor in state.items()
        }
    return history, best
