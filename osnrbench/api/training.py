"""Training, compressing and exporting models. Nothing heavy is imported until it is needed, so listing is instant."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing
from osnrbench.files.places import AnyPath, expand
from osnrbench.training import recipes

if TYPE_CHECKING:
    from osnrbench.data.inputs import InputLike
    from osnrbench.data.selection import Where
    from osnrbench.data.source import Dataset


def list_baselines() -> list[dict[str, Any]]:
    """List the baselines.

    Returns:
        For each one: its `name`, the `data` that it is trained on, its `description`, and whether its weights are
        `released`. One that is not must be trained before it can be scored.

    Example:
        >>> import osnrbench
        >>> [one["data"] for one in osnrbench.list_baselines() if one["name"] == "lstm"]
        ['sequences-guard']
    """
    found = {name: recipes.baseline(name) for name in recipes.names()}
    return [
        {"name": name, "data": recipe.data, "description": recipe.description, "released": recipes.released(name)}
        for name, recipe in found.items()
    ]


def train(
    baseline: Any,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    *,
    inputs: InputLike | Sequence[InputLike] | None = None,
    start_from: AnyPath | None = None,
    device: str | None = None,
) -> Path:
    """Train a network or calibrate a classical estimator. The same call resumes, or returns at once.

    Training is seeded, keeps the epoch that is best on the validation rows, and refuses `test` and `offgrid`.

    Args:
        baseline: A baseline's name, a recipe file, a PyTorch module, its class, or "package.module:Class".
            A module gets standardised inputs, and returns OSNRs, or OSNRs and format scores; the loop scales those
            to dB. It is copied, and trained from the weights that it has. A class is built under the recipe's seed.
        data: A dataset's name, a recipe file, a dataset folder or what `load` gave. By default it is the recipe's,
            and for a module "constellations". Without validation rows, an eighth of the captures is set aside.
        where: Which rows to use, such as {"format": "QPSK", "osnr_db": "10..20"}.
        set: Changes to the recipe, such as {"epochs": 10, "rate": 0.001}. docs/recipes.md lists the keys.
        out: The model's folder, by default under runs/. One that holds anything else is refused.
        inputs: What the model reads, in the order of its arguments: names such as "histogram_128" or
            "hybrid_error_deg", functions of one example's complex signal, or `Feature`s.
        start_from: A released baseline or a model's folder to fine-tune, in place of random weights.
        device: Where to train, such as "cpu" or "cuda:1". By default, the first GPU if there is one.

    Returns:
        The model's folder, which `evaluate`, `compare`, `compress`, `export` and `submit` take.

    Example:
        >>> import osnrbench
        >>> from torch import nn
        >>> module = nn.Sequential(nn.Flatten(), nn.Linear(32, 8), nn.ReLU(), nn.Linear(8, 1))
        >>> rows = {"link": "16QAM-100km"}
        >>> osnrbench.train(module, "sequences-guard", rows, {"epochs": 1}, "runs/first", inputs="samples_16").name
        'first'
    """
    from osnrbench.training import jobs, requests

    request = requests.to_train(baseline, data, set, inputs, start_from)
    folder = expand(out or Path("runs", request.name))
    return jobs.run(request.name, request.recipe, request.source, where or {}, folder, own=request.own, device=device)


def compress(
    model: Any,
    method: str,
    ratio: float | None = None,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    *,
    module: Any = None,
    inputs: InputLike | Sequence[InputLike] | None = None,
    device: str | None = None,
) -> Path:
    """Make a smaller model from a trained one. The same call resumes, or returns at once.

    Args:
        model: A released baseline's name, a model's folder, or a PyTorch module that was trained elsewhere and
            answers in dB from unscaled `inputs`.
        method: "taylor" removes channels and "projection" factors layers; both then fine-tune.
            "int8" stores weights and activations in 8 bits, and trains nothing.
        ratio: The share of the original's parameters to remove, such as 0.8. "int8" takes none.
        data: What to fine-tune or calibrate on, as for `train`. By default it is the model's own official dataset.
        where: Which rows to use. With the model's own dataset, by default those that it was trained on.
        set: Changes to the model's recipe, such as {"epochs": 10}.
        out: The new model's folder, by default under runs/.
        module: For the folder of your own module: a new one like it, its class, or "package.module:Class".
        inputs: For a module, what it reads. For a folder, any functions that it was trained with.
        device: Where to train, such as "cpu" or "cuda:1". By default, the first GPU if there is one.

    Returns:
        The new model's folder.

    Example:
        >>> import osnrbench
        >>> rows = {"link": "16QAM-100km"}
        >>> osnrbench.compress("lstm", "projection", 0.5, where=rows, set={"epochs": 1}, out="runs/half").name
        'half'
    """
    from osnrbench.training import jobs, requests

    request, own_rows = requests.to_compress(model, method, ratio, data, set, module, inputs)
    folder = expand(out or Path("runs", request.name))
    rows = where or own_rows
    return jobs.run(request.name, request.recipe, request.source, rows, folder, own=request.own, device=device)


def export(
    model: Any,
    out: AnyPath,
    *,
    inputs: InputLike | Sequence[InputLike] | None = None,
    data: Dataset | None = None,
) -> Path:
    """Write a network, with its scaling, as one ONNX file that `evaluate` and `submit` take.

    Args:
        model: A released baseline's name, a model's folder, or a PyTorch module that answers in dB.
        out: The file to write. Its name must end in .onnx.
        inputs: For a module, what it reads, as for `train`.
        data: For a module, the dataset that gives its inputs their shapes; by default "constellations".
            The graph is checked against the module on a few of its examples.

    Returns:
        The file's path.

    Example:
        >>> import osnrbench
        >>> osnrbench.export("lstm", "lstm.onnx").name
        'lstm.onnx'
    """
    from osnrbench.training import export as graphs
    from osnrbench.training import own, requests

    path = expand(out)
    if path.suffix.lower() != ".onnx":
        raise OsnrbenchError(f"{out} must end in .onnx")
    if own.is_module(model):
        graph = graphs.of_module(requests.to_train(model, data, None, inputs, None))
    elif inputs is not None or data is not None:
        raise OsnrbenchError("inputs and data apply to a module; a saved model declares its own")
    else:
        graph = graphs.of_saved(model)
    with replacing(path) as temporary:
        temporary.write_bytes(graph)
    return path
