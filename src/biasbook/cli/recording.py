"""What the ``biasbook record`` commands that train zoos have in common."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from biasbook.errors import BiasbookError
from biasbook.paths import locate

if TYPE_CHECKING:
    import pandas as pd

Zoos = Annotated[Path, Option(help="Where the zoos are kept. Run again to resume.")]
Out = Annotated[Path | None, Option(help="Where the results go.  [default: into the book]")]
Steps = Annotated[int, Option(min=1, help="Training steps for each of the paper's detectors.")]

ZOOS = Path("_build/zoos")
# Where things are kept and how many processes work make no difference to a result.
_UNRECORDED = {"zoos", "out", "workers"}


def protect_the_book(out: Path | None, *, is_trial: bool) -> None:
    """Refuse to let a trial, or a run with other weights, replace the book's own results."""
    if is_trial and not out:
        raise BiasbookError("This run would replace the book's own results. Give --out FOLDER.")


def store(context: Context, name: str, table: "pd.DataFrame", started: float) -> None:
    """Record a table with the command that is running, begun at ``time.monotonic()``."""
    import torch

    from biasbook.datasets.recorded import record, this_machine

    options = context.params
    flags = [
        f"--{key.replace('_', '-')} {options[key]}" for key in options if key not in _UNRECORDED
    ]
    gpu = f"{torch.cuda.get_device_name()} with " if options.get("device") == "cuda" else ""
    path = record(
        name,
        table,
        command=" ".join(["biasbook record", str(context.info_name), *flags]),
        seed=options["seed"],
        seconds=time.monotonic() - started,
        folder=options["out"],
        hardware=gpu + this_machine(),
    )
    print(path)


def statistics_path(out: Path | None, name: str) -> Path:
    """Say where per-model statistics go: beside the recorded tables."""
    return (out or locate("data_manifests", "recorded")) / f"{name}_statistics.safetensors"


def detector_path(out: Path | None, name: str) -> Path:
    """Say where a detector goes: in ``out``, or else with the shipped ones."""
    return (out or locate("data_manifests", "detectors")) / f"{name}.safetensors"
