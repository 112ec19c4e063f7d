"""Commands that train the default annotator and count an annotator's errors."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from biasbook.cli.recording import Out, protect_the_book

if TYPE_CHECKING:
    import pandas as pd

Weights = Annotated[
    Path | None,
    Option(help="FairFace's ResNet-34, or heads that you trained.  [default: the shipped heads]"),
]
DlibModels = Annotated[Path | None, Option(help="A folder with dlib's model files.")]


def train_annotator(
    out: Annotated[Path, Option(help="The .safetensors file to write the heads to.")],
    images: Annotated[int, Option(min=20, help="How many training images to use.")] = 20_000,
    held_out: Annotated[
        int, Option(min=0, help="Keep this many of them out of training, and score on them.")
    ] = 0,
    seed: Annotated[int, Option(min=0, help="For the first weights and the batches.")] = 0,
    features: Annotated[
        Path, Option(help="Where the adapters and features are kept. Run again to resume.")
    ] = Path("_build/features"),
    dlib_models: DlibModels = None,
) -> None:
    """Train the default annotator's heads and adapters on FairFace's training images."""
    from biasbook.datasets import fairface
    from biasbook.errors import BiasbookError

    if out.suffix != ".safetensors" or out.is_dir():
        raise BiasbookError(f"--out must name a file that ends in .safetensors, not {out}.")
    faces = fairface.labels("train", everything=images > fairface.BOOK_IMAGES["train"])[:images]
    kept = len(faces) - held_out
    if kept < 10:
        raise BiasbookError(f"--held-out leaves too few of the {len(faces):,} images to train on.")

    from biasbook.faces.heads import save_heads
    from biasbook.faces.training import accuracies, fit_heads
    from biasbook.faces.workbench import kept_adapters, kept_features

    adapters = kept_adapters(faces[:kept], features, dlib_models, seed)
    described = kept_features(list(faces["file"]), adapters, features, dlib_models)
    heads = fit_heads(described[:kept], faces[:kept], seed)
    save_heads(heads, adapters, out)
    print(f"Trained on {kept:,} images: {out}")
    if held_out:
        for axis, accuracy in accuracies(heads, described[kept:], faces[kept:]).items():
            print(f"{axis}: {accuracy:.1%} right on {held_out:,} held-out images")


def annotator(
    weights: Weights = None,
    images: Annotated[int, Option(min=8, help="How many validation images to use.")] = 4000,
    out: Out = None,
    dlib_models: DlibModels = None,
) -> None:
    """Count an annotator's errors on FairFace's validation images, for its confusion matrices."""
    command = _command("annotator", weights, out, f"--images {images}" if images != 4000 else "")

    from biasbook.faces.annotators import load_annotator
    from biasbook.faces.evaluation import confusion_rows, validation_counts

    started, model = time.monotonic(), load_annotator(weights, dlib_models)
    counts = validation_counts(model, images)
    _store("annotator_validation", counts, command, started, out)
    _store("annotator_confusion", confusion_rows(counts, model.name), command, started, out)


def london(
    folder: Annotated[
        Path,
        Argument(
            help="The photos, and labels.csv with file, label, face_age, face_gender and face_eth."
        ),
    ],
    weights: Weights = None,
    out: Out = None,
    dlib_models: DlibModels = None,
) -> None:
    """Compare an annotator's labels with what the people of the London set said of themselves."""
    command = _command("london FOLDER", weights, out)

    from biasbook.faces.annotators import load_annotator
    from biasbook.faces.detection import FaceFinder
    from biasbook.faces.evaluation import london_counts

    started, model = time.monotonic(), load_annotator(weights, dlib_models)
    counts = london_counts(model, FaceFinder(dlib_models), folder)
    _store("annotator_london", counts, command, started, out)


def _command(name: str, weights: Path | None, out: Path | None, changes: str = "") -> str:
    changes = f"--weights {weights.name} {changes}" if weights else changes
    protect_the_book(out, is_trial=bool(changes))
    return f"biasbook record {name} {changes}".strip()


def _store(
    name: str, table: "pd.DataFrame", command: str, started: float, out: Path | None
) -> None:
    from biasbook.datasets.recorded import record

    seconds = time.monotonic() - started
    print(record(name, table, command=command, seed=None, seconds=seconds, folder=out))
