"""A user's own code: their module and their input functions. A folder holds neither, so each job is handed them."""

import copy
import functools
import hashlib
import importlib
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from osnrbench.errors import OsnrbenchError
from osnrbench.features.feature import Feature

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Own:
    """What a job needs that its recipe can only name."""

    module: Any = None  # an `nn.Module`, or a class or function that makes one
    features: Mapping[str, Feature] = field(default_factory=dict)  # by their names in the recipe

    def inputs(self, names: Sequence[str]) -> list[str | Feature]:
        """The inputs of these names: the user's function where there is one, or else the name."""
        return [self.features.get(name, name) for name in names]


NOTHING = Own()


def is_module(value: Any) -> bool:
    """Whether `value` is an `nn.Module`. This loads no PyTorch."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def reference_of(module: Any) -> str:
    """The "package.module:Class" of a module, of its class or of a function that makes it."""
    while isinstance(module, functools.partial):
        module = module.func
    maker = module if inspect.isclass(module) or inspect.isfunction(module) else type(module)
    return f"{maker.__module__}:{maker.__name__}"


def missing_module(model: str, reference: str) -> OsnrbenchError:
    """The error for a folder that is of no use without its class."""
    name = reference.partition(":")[2]
    return OsnrbenchError(
        f"{model} is your own {name}, and a folder holds no code; "
        f"give a new one as module={name}(), or name its class with --module package.module:Class"
    )


@contextmanager
def _searching(folders: Sequence[Path]) -> Iterator[None]:
    added = [str(folder.absolute()) for folder in folders]
    sys.path[:0] = added
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in added:
            sys.path.remove(folder)


def imported(reference: str, beside: Path | None = None) -> Any:
    """What "package.module:Class" names, looked for `beside` a recipe file, in the working folder and as usual.

    Only a reference that the user has just given may come here, never one from a model's card.
    """
    package, _, name = reference.partition(":")
    if not all(part.isidentifier() for part in [*package.split("."), *name.split(".")]) or package.endswith(".py"):
        raise OsnrbenchError(f"name a class as package.module:Class, such as mine:Net in mine.py, not {reference!r}")
    try:
        with _searching([*([beside] if beside else []), Path()]):
            found = functools.reduce(getattr, name.split("."), importlib.import_module(package))
    except Exception as failure:  # whatever the user's file raises
        raise OsnrbenchError(f"cannot import {reference}: {reason(failure)}") from failure
    if not callable(found):
        raise OsnrbenchError(f"{reference} is a {type(found).__name__}, not a PyTorch module or its class")
    return found


def reason(failure: BaseException) -> str:
    """One line on an error from a user's code or a library."""
    lines = str(failure).strip().splitlines()
    return lines[0][:300] if lines else type(failure).__name__


def copied(module: "nn.Module") -> "nn.Module":
    """A deep copy, even of what PyTorch does not copy: a lazy layer's buffers, and tensors made from parameters."""
    import torch

    held = [value for layer in module.modules() for value in vars(layer).values()]
    held += [item for value in held if isinstance(value, list | tuple) for item in value]
    computed = [value for value in held if isinstance(value, torch.Tensor) and not value.is_leaf]
    copies = {id(value): value.detach().clone() for value in computed}
    for buffer in filter(torch.nn.parameter.is_lazy, module.buffers()):
        blank = torch.nn.UninitializedBuffer(device=buffer.device, dtype=buffer.dtype)  # type: ignore[call-arg]
        copies[id(buffer)] = blank
    with torch.no_grad():  # or a scripted module's copy would be computed from the original
        twin = copy.deepcopy(module, copies)
    for old, new in zip(module.parameters(), twin.parameters(), strict=True):
        if new.requires_grad != old.requires_grad:
            new.requires_grad_(old.requires_grad)
    return twin


def _code_text(code: CodeType) -> str:
    """A function's instructions, without the file and line that they came from."""
    plain = [value for value in code.co_consts if isinstance(value, int | float | str | tuple)]
    inner = [_code_text(value) for value in code.co_consts if isinstance(value, CodeType)]
    return repr((code.co_code, code.co_names, plain, inner))


def _is_setting(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_setting, value))
    return isinstance(value, int | float | str)


def _code_of(members: Iterable[Any]) -> list[str]:
    members = list(members)
    functions = [_code_text(member.__code__) for member in members if inspect.isfunction(member)]
    return functions + [member.__name__ for member in members if inspect.isbuiltin(member)]


def _members(kind: type) -> list[Any]:
    """What a class and its parents define, but for PyTorch's own classes."""
    parents = [parent for parent in kind.__mro__ if parent.__module__.partition(".")[0] not in ("torch", "builtins")]
    return [member for parent in parents for member in vars(parent).values()]


def _layout(module: "nn.Module") -> list[Any]:
    """Each layer's class, settings and code, and which parameters are frozen."""
    parts: list[Any] = [(name, parameter.requires_grad) for name, parameter in module.named_parameters()]
    for name, layer in module.named_modules():
        public = {key: value for key, value in vars(layer).items() if key[0] != "_" and key != "training"}
        settings = {key: value for key, value in public.items() if _is_setting(value)}
        code = _code_of([*public.values(), *_members(type(layer))])
        parts.append((name, type(layer).__name__, settings, code))
    return parts


def fingerprint(module: Any, with_weights: bool = False) -> str:
    """A hash of a module, or of what makes one, so that an edited module does not pass for the old one.

    As a rule the weights' values are left out: a script that is run again draws new ones, and must resume.
    """
    if is_module(module):
        parts = _layout(module)
        if with_weights:
            parts += [float(parameter.detach().abs().double().sum()) for parameter in module.parameters()]
    elif isinstance(module, functools.partial):
        arguments = [*module.args, *module.keywords.values()]
        parts = [fingerprint(module.func), list(module.keywords), list(filter(_is_setting, arguments))]
    else:
        members = _members(module) if inspect.isclass(module) else [module]
        parts = [*_code_of(members), *(repr(one.__defaults__) for one in members if inspect.isfunction(one))]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
