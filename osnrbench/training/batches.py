"""Training rows as tensors, and a network's loss on any of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from osnrbench.features.feature import named
from osnrbench.training.data import LabelledInputs
from osnrbench.training.neural import Network
from osnrbench.training.saved import Card

UNKNOWN_FORMAT = -100  # the label that PyTorch's cross-entropy ignores
HALF_STEP_DB = 0.5  # an estimate this near rounds to the right whole decibel


def soft_labels(osnr_db: torch.Tensor, levels_db: torch.Tensor) -> torch.Tensor:
    """Paper 1's targets, (example, level): on levels 1 dB apart, 15.2 dB is 0.8 on 15 and 0.2 on 16."""
    step_db = (levels_db[-1] - levels_db[0]) / (len(levels_db) - 1) if len(levels_db) > 1 else 1.0
    within = osnr_db.clamp(levels_db[0], levels_db[-1])
    distance = (within[:, None] - levels_db).abs() / step_db
    return (1 - distance).clamp(min=0)


def rotated(radon: torch.Tensor) -> torch.Tensor:
    """Radon images, (example, offset, angle), of each constellation turned by a random whole step of angle.

    Half of them are also mirrored. Turning a constellation shifts its image along the angle, and mirroring it
    reverses that axis. Neither changes its format or its noise.
    """
    count, _, angles = radon.shape
    direction = 2 * torch.randint(2, (count, 1)) - 1
    shift = torch.randint(angles, (count, 1))
    order = (torch.arange(angles) * direction + shift) % angles
    return radon.gather(2, order.to(radon.device)[:, None].expand_as(radon))


def _has_angle_axis(card: Card) -> bool:
    feature = None if card.recipe.input in card.own_inputs else named(card.recipe.input)
    return bool(feature and feature.axes and feature.axes[-1][0].startswith("angle"))


class Result(NamedTuple):
    """How a network did on a batch."""

    loss: torch.Tensor  # the mean
    sums: torch.Tensor  # of absolute errors in dB, of OSNRs within half a decibel, and of wrong formats


class Batches:
    """The rows of one split, in the computer's memory. Each batch moves to the network's device."""

    def __init__(self, card: Card, rows: LabelledInputs) -> None:
        self.settings = card.recipe.training
        self.count = len(rows)
        self.inputs = [torch.from_numpy(rows.inputs[name]) for name in card.recipe.inputs]
        self.osnr_db = torch.tensor(rows.labels["osnr_db"], dtype=torch.float32)
        self.targets = {name: torch.tensor(rows.labels[name], dtype=torch.float32) for name in card.recipe.targets}
        self.format = torch.full((self.count,), UNKNOWN_FORMAT)
        for index, name in enumerate(card.formats):
            self.format[torch.from_numpy(rows.labels["format"] == name)] = index
        self._rotate = self.settings.rotate and _has_angle_axis(card)

    @property
    def steps(self) -> int:
        """How many batches an epoch has."""
        return max(1, self.count // self.settings.batch)

    def shuffled(self) -> list[torch.Tensor]:
        """The row numbers of one epoch's nearly equal batches."""
        order = torch.randperm(self.count)
        if not self.settings.stratify:
            return list(order.tensor_split(self.steps))

        # Rows are sorted by format and OSNR, and each run of `steps` neighbours is dealt out, one to every batch.
        # Batch normalisation then sees the same mix each time, and its statistics stop moving the estimates.
        order = order[np.lexsort((self.osnr_db[order].numpy(), self.format[order].numpy()))]
        runs = -(-self.count // self.steps)
        batch_of = torch.rand(runs, self.steps).argsort(1).flatten()[: self.count]
        return list(order[batch_of.argsort(stable=True)].split(batch_of.bincount().tolist()))

    def run(self, network: Network, rows: torch.Tensor, augment: bool = True) -> Result:
        """The loss is the OSNR's error in dB, plus the format's cross-entropy, plus each further target's error.

        That of an OSNR classifier has the cross-entropy with `soft_labels` in place of the first two.
        """
        inputs = [x[rows].to(network.device) for x in self.inputs]
        if augment and self._rotate:
            inputs[0] = rotated(inputs[0])
        out = network(*inputs)
        truth = self.osnr_db[rows].to(network.device)
        error = out["osnr_db"] - truth
        wrong = torch.zeros_like(error)

        if "osnr_logits" in out:
            loss = nn.functional.cross_entropy(out["osnr_logits"], soft_labels(truth, network.levels))
        else:
            loss = self._penalty(error)
        if "format_logits" in out:
            format = self.format[rows].to(network.device)
            loss = loss + nn.functional.cross_entropy(out["format_logits"], format, reduction="sum") / len(rows)
            wrong = out["format_logits"].argmax(1) != format
        for name, values in self.targets.items():
            miss = (out[name] - values[rows].to(network.device)) / network.card.scaling[name].scale[0]
            loss = loss + self.settings.target_weight * self._penalty(miss)

        near = (error >= -HALF_STEP_DB) & (error < HALF_STEP_DB)
        return Result(loss, torch.stack([error.abs(), near, wrong]).detach().sum(1))

    def _penalty(self, error: torch.Tensor) -> torch.Tensor:
        return (error.square() if self.settings.loss == "mse" else error.abs()).mean()
