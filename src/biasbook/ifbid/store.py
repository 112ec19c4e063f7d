"""A zoo on disk: ``zoo.json``, safetensors shards and ``index.csv``.

Each shard carries its own rows of the index and appears in one rename, so a killed run leaves
every model either whole or absent.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from biasbook.errors import BiasbookError
from biasbook.files import write_atomically
from biasbook.ifbid.networks import Architecture, Weights
from biasbook.ifbid.recipes import Recipe, derive_seed
from biasbook.ifbid.tasks import Task
from biasbook.tables.writing import write_csv

FORMAT = 1
DESCRIPTION, INDEX, SHARDS = "zoo.json", "index.csv", "shard-*.safetensors"


class Trained(NamedTuple):
    """A model's row of the index, and its weights."""

    row: dict[str, Any]
    weights: Weights


class Zoo:
    """Trained models. ``zoo[i]`` reads the weights of row ``i`` of the index, and no others.

    Attributes
    ----------
    index
        One row a model: ``model``, ``level``, ``number``, ``seed``, ``pool``,
        ``train_accuracy``, ``accuracy``, and ``accuracy_<group>`` for each of the task's groups.
        The levels take turns, so the first rows are a balanced zoo too.
    description
        The format version, task, split, levels, seed, architecture, recipe and task settings.
    architecture, recipe, levels
        Those parts of the description, ready to use.
    """

    def __init__(
        self, description: dict[str, Any], index: pd.DataFrame, read: Callable[[int], Weights]
    ) -> None:
        self.description, self.index, self._read = description, index, read
        shape = description["architecture"]
        self.architecture = Architecture(**{**shape, "filters": tuple(shape["filters"])})
        self.recipe = Recipe(**description["recipe"])
        self.levels: tuple[str, ...] = tuple(description["levels"])

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, position: int) -> Weights:
        return self._read(position)

    def __iter__(self) -> Iterator[Weights]:
        return map(self._read, range(len(self)))

    def first(self, models: int) -> "Zoo":
        """View the first models, among which the levels take turns."""
        return Zoo(self.description, self.index[:models], self._read)

    def stacked(self, positions: Sequence[int] | None = None) -> Weights:
        """Read some models, or all, into tensors with a leading axis of models."""
        return _stack([self[at] for at in (range(len(self)) if positions is None else positions)])


def open_zoo(folder: str | Path) -> Zoo:
    """Read the index of the zoo in a folder. Weights stay on disk until they are asked for."""
    folder = Path(folder).expanduser()
    description = read_description(folder)
    places = read_rows(folder, description)
    if not places:
        raise BiasbookError(f"The zoo in {folder} has no models yet. Run `biasbook zoo` again.")

    def read(position: int) -> Weights:
        _, path, at = places[position]
        with safe_open(path, "pt") as shard:
            return {name: shard.get_slice(name)[at].clone() for name in zoo.architecture.shapes}

    zoo = Zoo(description, pd.DataFrame([row for row, _, _ in places]), read)
    return zoo


def describe(task: Task, recipe: Recipe, seed: int) -> dict[str, Any]:
    """Gather, as JSON values, everything that the models of one zoo have in common."""
    description = {
        "format": FORMAT,
        "task": task.name,
        "split": task.split,
        "levels": task.levels,
        "seed": seed,
        "architecture": asdict(task.architecture),
        "recipe": asdict(recipe),
        "settings": dict(task.settings),
    }
    return dict(json.loads(json.dumps(description)))


def read_description(folder: Path) -> dict[str, Any]:
    """Read a zoo's ``zoo.json``."""
    path = folder / DESCRIPTION
    if not path.is_file():
        raise BiasbookError(f"{folder} is not a zoo: it has no {DESCRIPTION}. Check the path.")
    try:
        description = dict(json.loads(path.read_bytes()))
        version = description["format"]
    except (ValueError, TypeError, KeyError):
        raise BiasbookError(f"{path} is damaged. Restore it, or train a new zoo.") from None
    if version != FORMAT:
        raise BiasbookError(
            f"{folder} is a zoo of format {version}, and this biasbook reads format {FORMAT}. "
            "Use the version that wrote it."
        )
    return description


def read_rows(folder: Path, description: dict[str, Any]) -> list[tuple[dict[str, Any], Path, int]]:
    """List each stored model's row of the index, its shard and its place there."""
    places, fingerprint = {}, _fingerprint(description)
    for path in sorted(folder.glob(SHARDS)):
        try:
            with safe_open(path, "pt") as shard:
                zoo, rows = shard.metadata()["zoo"], json.loads(shard.metadata()["index"])
        except (SafetensorError, ValueError, TypeError, KeyError):
            raise BiasbookError(
                f"{path} is damaged. Delete it and run `biasbook zoo` again to retrain its models."
            ) from None
        if zoo != fingerprint:
            raise BiasbookError(
                f"{path} was not trained as {DESCRIPTION} says. Keep each zoo in its own folder."
            )
        for at, row in enumerate(rows):
            places[row["number"], description["levels"].index(row["level"])] = row, path, at
    return [places[key] for key in sorted(places)]


def write_shard(folder: Path, description: dict[str, Any], models: Sequence[Trained]) -> None:
    """Write, or replace with a longer one, the shard that is named after the first model."""
    rows, levels = [model.row for model in models], description["levels"]
    first = rows[0]["number"] * len(levels) + levels.index(rows[0]["level"])
    metadata = {"zoo": _fingerprint(description), "index": json.dumps(rows)}
    with write_atomically(folder / f"shard-{first:05}.safetensors") as path:
        path.write_bytes(save(_stack([model.weights for model in models]), metadata))


def write_index(folder: Path, zoo: Zoo) -> None:
    """Write ``index.csv``, a copy of the index for other programs."""
    write_csv(zoo.index.assign(**asdict(zoo.recipe), format=FORMAT), folder / INDEX)


def _stack(models: Sequence[Weights]) -> Weights:
    return {name: torch.stack([weights[name] for weights in models]) for name in models[0]}


def _fingerprint(description: dict[str, Any]) -> str:
    return f"{derive_seed(json.dumps(description, sort_keys=True)):x}"
