"""The official datasets, and the identity by which any dataset is recognised."""

from functools import cache
from pathlib import Path

from osnrbench.data.recipe import Recipe
from osnrbench.errors import unknown
from osnrbench.files.places import bundled, home
from osnrbench.files.strict import Strict, read_toml


class Identity(Strict):
    name: str
    version: int
    seed: int
    recipe_sha256: str
    official: bool  # the recipe is exactly a bundled one, seed included

    def __str__(self) -> str:
        suffix = "" if self.official else f", seed {self.seed}, unofficial recipe {self.recipe_sha256[:8]}"
        return f"{self.name} v{self.version}{suffix}"


def names() -> list[str]:
    return sorted(path.stem for path in bundled("datasets").glob("*.toml"))


def read_recipe(path: Path) -> Recipe:
    return Recipe.parse(read_toml(path, "recipe"), path)


@cache
def official(name: str) -> Recipe:
    if name not in names():
        raise unknown("dataset", name, names())
    return read_recipe(bundled("datasets") / f"{name}.toml")


def identity(recipe: Recipe) -> Identity:
    return Identity(
        name=recipe.name,
        version=recipe.version,
        seed=recipe.seed,
        recipe_sha256=recipe.digest,
        official=recipe.name in names() and official(recipe.name).digest == recipe.digest,
    )


def default_folder(recipe: Recipe) -> Path:
    suffix = "" if identity(recipe).official else f"-{recipe.digest[:12]}"
    return home() / f"{recipe.name}-v{recipe.version}{suffix}"
