"""Where things live on disk."""

import os
from pathlib import Path

AnyPath = str | os.PathLike[str]


def expand(path: AnyPath) -> Path:
    """A path as a user gave it, with `~` as their home. Every path from outside passes through here."""
    return Path(os.path.expanduser(path))


def bundled(name: str) -> Path:
    """The `datasets` or `baselines` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / name


def home() -> Path:
    """The folder of named datasets."""
    if chosen := os.environ.get("OSNRBENCH_HOME"):
        return expand(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("osnrbench")
