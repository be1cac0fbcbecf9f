"""What the loop asks of a network.

Any `nn.Module` will do. Its `forward` takes one standardised float tensor per input, examples first, and returns

- the OSNRs, in standard deviations of the training labels about their mean, or
- (OSNRs, format scores), or (OSNRs, format scores, further targets as (example, target)), or
- a mapping with the keys `osnr_db`, `format_logits` and each further target's name; a classifier of OSNR gives
  `osnr_logits` and `levels_db` there.

A module that can do more says so by subclassing `Architecture`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import torch
from torch import nn

from osnrbench.errors import OsnrbenchError, unknown


@dataclass(frozen=True)
class Task:
    """What a network is built for."""

    shape: tuple[int, ...]  # of one example's main input
    classes: int  # how many formats it chooses among, or OSNR levels if it `classifies_osnr`
    side: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # each further input's shape, in order
    targets: int = 0  # how many variables it estimates beside OSNR


class Architecture(nn.Module):
    """A network that is built as `Class(task, **options)`, and so fits any inputs and formats."""

    scales_its_inputs: ClassVar[bool] = False  # it takes its inputs as they are, not standardised
    classifies_osnr: ClassVar[bool] = False  # it returns (None, scores over OSNR levels 1 dB apart)
    channels_last: ClassVar[bool] = False  # it may be trained in the memory order that convolutions run fastest in


def abilities(module: nn.Module) -> type[Architecture]:
    """What a module has declared. A plain module has the defaults."""
    return type(module) if isinstance(module, Architecture) else Architecture


class Outputs(NamedTuple):
    """A module's answer to a batch, whichever way it was given."""

    osnr: torch.Tensor | None  # (example,)
    logits: torch.Tensor | None  # (example, class)
    targets: torch.Tensor | None  # (example, target)
    levels_db: torch.Tensor | None  # (class,), if the classes are the module's own OSNR levels


def _by_name(answer: Any, targets: Sequence[str]) -> dict[str, Any]:
    if isinstance(answer, torch.Tensor):
        return {"osnr_db": answer}
    if isinstance(answer, tuple | list) and 1 <= len(answer) <= 3:
        return dict(zip(("osnr_db", "format_logits", "targets"), answer, strict=False))
    if not isinstance(answer, Mapping):
        raise OsnrbenchError(f"a module must return OSNRs, or OSNRs and format scores, not a {type(answer).__name__}")
    known = ["osnr_db", "format_logits", "format", "osnr_logits", "levels_db", *targets]
    for key in answer:
        if key not in known:
            raise unknown("output", key, known)
    return dict(answer)


def read_outputs(answer: Any, count: int, targets: Sequence[str]) -> Outputs:
    """Bring what a module returned for `count` examples into one form, in float32."""
    given = {name: value for name, value in _by_name(answer, targets).items() if value is not None}
    levels_db = given.pop("levels_db", None)
    for name, value in given.items():
        if not isinstance(value, torch.Tensor) or not value.is_floating_point():
            raise OsnrbenchError(f"to be trained, a module must return {name} as a tensor of real numbers")
    rows = {name: value.float().reshape(count, -1) for name, value in given.items()}
    if targets and all(name in rows for name in targets):
        rows["targets"] = torch.cat([rows[name] for name in targets], dim=1)
    return Outputs(
        osnr=rows["osnr_db"].reshape(-1) if "osnr_db" in rows else None,
        logits=rows.get("osnr_logits", rows.get("format_logits", rows.get("format"))),
        targets=rows.get("targets"),
        levels_db=None if levels_db is None else torch.as_tensor(levels_db),
    )
