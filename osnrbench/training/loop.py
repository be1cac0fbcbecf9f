"""The one training loop of every network."""

import math
from pathlib import Path

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from osnrbench.errors import OsnrbenchError
from osnrbench.progress import bar, say
from osnrbench.training import checkpoints, gradients
from osnrbench.training.batches import Batches
from osnrbench.training.data import LabelledInputs
from osnrbench.training.interface import abilities
from osnrbench.training.neural import Network
from osnrbench.training.recipes import Training
from osnrbench.training.saved import badness

VALIDATION_BATCH = 256
STATISTICS_BATCH = 256
SETTLING_BATCHES = 16  # for statistics that are then fixed: 4,096 examples give a mean to 2 % of its spread
INTERIM_BATCHES = 4  # for those that serve one validation
SETTLED_RATE = 0.5  # the most of the scheduled rate once statistics are fixed, which steepens the loss
SETTLED_RAMP_EPOCHS = 4  # the rate then rises from zero, at a slope that would restore it in this many epochs
EPOCH_SEED_STRIDE = 1_000_003  # more than any run's epochs, so no two seeds share an epoch's random numbers

Record = dict[str, float]


def optimiser_for(network: Network) -> torch.optim.Optimizer:
    """AdamW, with weight decay on matrices and kernels but not on biases and gains."""
    settings = network.card.recipe.training
    if abilities(network.body).channels_last:
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in learned if parameter.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [parameter for parameter in learned if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    if not learned:
        raise OsnrbenchError(f"{network.card.name} cannot be trained: it has no parameter that takes a gradient")
    are_real = all(parameter.is_floating_point() for parameter in learned)  # the fused kernel takes no others
    return torch.optim.AdamW(groups, settings.rate, fused=are_real)


def step(network: Network, optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float) -> None:
    """One update of the weights, with the gradient's norm clipped."""
    if not loss.requires_grad:
        raise OsnrbenchError(f"{network.card.name} cannot be trained: no gradient passes through its outputs")
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.zero_grad()
    gradients.backward(loss)
    nn.utils.clip_grad_norm_(network.parameters(), network.card.recipe.training.clip, foreach=True)
    optimiser.step()


def without_noise(network: Network) -> Network:
    """Evaluation mode, but still differentiable: cuDNN takes a recurrent layer's gradient only in training mode."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase) and network.device.type == "cuda":
            layer.train()
    return network


def _measure_statistics(network: Network, training: Batches, batches: int) -> None:
    """Set batch normalisation to the statistics of many examples under the present weights.

    The running means that training leaves lag behind the weights, which moves the OSNR by whole decibels.
    """
    norms = [layer for layer in network.modules() if isinstance(layer, _BatchNorm) and layer.track_running_stats]
    if not norms:
        return
    network.eval()
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None  # a plain mean over the batches
        layer.train()
    rows = torch.randperm(training.count)[: STATISTICS_BATCH * batches]
    with torch.no_grad():
        for batch in rows.tensor_split(max(1, len(rows) // STATISTICS_BATCH)):
            training.run(network, batch)


def _settled_epoch(settings: Training) -> int:
    """The first epoch that runs with fixed statistics."""
    return round(settings.epochs * (1 - settings.settle))


def rate_at(settings: Training, epoch: float) -> float:
    """A linear warm-up into a cosine decay, with a second warm-up after the statistics are fixed."""
    share = epoch / settings.epochs
    warm_up = min(1.0, share / settings.warm_up) if settings.warm_up else 1.0
    decay = (1 + math.cos(math.pi * share)) / 2
    rate = settings.rate * warm_up * decay
    settled = _settled_epoch(settings)
    if 0 < settled <= epoch:
        rate *= min(SETTLED_RATE, (epoch - settled) / SETTLED_RAMP_EPOCHS)
    return rate


class _Totals:
    """The sums over an epoch, kept on the device so that no step waits for them."""

    def __init__(self, device: torch.device) -> None:
        self.sums = torch.zeros(4, device=device)
        self.count = 0

    def add(self, loss: torch.Tensor, sums: torch.Tensor, count: int) -> None:
        self.sums += torch.cat([loss.detach()[None] * count, sums])
        self.count += count

    def means(self, prefix: str = "") -> Record:
        names = ("loss", "mae_db", "osnr_accuracy", "format_errors")
        totals = zip(names, self.sums.tolist(), strict=True)
        return {prefix + name: round(total / self.count, 6) for name, total in totals}


def _train_epoch(network: Network, training: Batches, optimiser: torch.optim.Optimizer, epoch: int) -> Record:
    settings = training.settings
    torch.manual_seed(settings.seed * EPOCH_SEED_STRIDE + epoch)
    settled = _settled_epoch(settings)
    if epoch == settled:
        _measure_statistics(network, training, SETTLING_BATCHES)
    if epoch < settled:
        network.train()
    else:
        without_noise(network)

    totals = _Totals(network.device)
    for done, rows in enumerate(training.shuffled()):
        loss, sums = training.run(network, rows)
        totals.add(loss, sums, len(rows))
        step(network, optimiser, loss, rate_at(settings, epoch + (done + 0.5) / training.steps))
    if epoch < settled:
        _measure_statistics(network, training, INTERIM_BATCHES)
    return totals.means()


def _validate(network: Network, validation: Batches) -> Record:
    network.eval()
    totals = _Totals(network.device)
    with torch.no_grad():
        for rows in torch.arange(validation.count).split(VALIDATION_BATCH):
            totals.add(*validation.run(network, rows, augment=False), len(rows))
    return totals.means("val_")


def fit(
    network: Network, training: LabelledInputs, validation: LabelledInputs, checkpoint: Path | None = None
) -> Network:
    """Train as the card says, and return the network of the epoch that was best on `validation`.

    Each epoch has its own seed, so a run that resumes from `checkpoint` ends with the same weights.
    """
    card = network.card
    epochs = card.recipe.training.epochs
    training_batches = Batches(card, training)
    validation_batches = Batches(card, validation)
    optimiser = optimiser_for(network)
    run = checkpoints.Progress()
    if checkpoint and checkpoint.exists():
        run = checkpoints.resume(checkpoint, network, optimiser)
        say(f"resuming after epoch {len(run.history)}")

    with bar(epochs, card.name, " epochs", initial=len(run.history)) as progress:
        for epoch in range(len(run.history), epochs):
            record = _train_epoch(network, training_batches, optimiser, epoch)
            record |= _validate(network, validation_batches)
            if not all(map(math.isfinite, record.values())):
                raise OsnrbenchError(f"training diverged in epoch {epoch + 1}; try a lower rate with --set")
            if not run.history or badness(record) < min(map(badness, run.history)):
                run.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
            run.history.append(record)
            if checkpoint:
                checkpoints.write(checkpoint, network, optimiser, run)
            progress.set_postfix_str(f"val MAE {record['val_mae_db']:.3f} dB", refresh=False)
            progress.update()

    network.load_state_dict(run.best)
    network.card = card.changed(history=run.history)
    return network.eval()
