"""The ``biasbook record`` commands for the experiments on gender classifiers."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option, Typer

from biasbook.cli.recording import (
    ZOOS,
    Out,
    Steps,
    Zoos,
    detector_path,
    protect_the_book,
    statistics_path,
    store,
)
from biasbook.cli.zoo import Device, Seed, Workers

if TYPE_CHECKING:
    from biasbook.ifbid.face_laboratory import FaceLaboratory

app = Typer()

Scale = Annotated[float, Option(min=0, max=10, help="Multiplies the size of every zoo.")]


@app.command()
def ifbid_faces(
    context: Context,
    scale: Scale = 1.0,
    steps: Steps = 2000,
    seed: Seed = 0,
    device: Device = "cpu",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Figure 6 and Tables 2 and 3 of IFBiD, and the zoos' weight statistics."""
    from biasbook.ifbid import face_experiments as experiments

    started, lab = _begin(context)
    train, test = experiments.main_zoos(lab, statistics_path(out, "face"))
    store(context, "face_models", experiments.with_activations(lab, test), started)
    store(context, "face_curves", experiments.figure_6(lab, train, test, steps), started)


@app.command()
def large_faces(
    context: Context,
    scale: Scale = 1.0,
    seed: Seed = 0,
    device: Device = "cpu",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Table 2 of IFBiD with the paper's own network, on FairFace."""
    from biasbook.ifbid.face_laboratory import model_table

    started, lab = _begin(context, "large")
    zoo = lab.zoo("table 2", "train", lab.favouring(), 16)
    store(context, "large_faces", model_table(zoo), started)


@app.command()
def face_detector(out: Out = None) -> None:
    """The face detector, from the statistics that `ifbid-faces` and `face-spare` recorded."""
    from biasbook.ifbid.face_experiments import fit_shipped

    detector = fit_shipped(statistics_path(out, "face"), statistics_path(out, "face_spare"))
    detector.save(path := detector_path(out, "faces"))
    print(path)


@app.command("face-spare", help="A second training zoo for the face detector, on other faces.")
@app.command("face-controls", help="Face models with label noise, shuffled labels or less skew.")
@app.command("data-to-weights", help="Face models for a grid of the two kinds of dataset bias.")
@app.command("face-remedies", help="Face models after reweighting, subsampling and collecting.")
def table_and_statistics(
    context: Context,
    scale: Scale = 1.0,
    seed: Seed = 0,
    device: Device = "cpu",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Run the experiment that the command names, and store its models' table and statistics."""
    from biasbook.ifbid import face_experiments, face_grid

    name, experiment = {
        "face-spare": ("face_spare", face_experiments.spare_zoo),
        "face-controls": ("face_controls", face_experiments.controls),
        "data-to-weights": ("face_grid", face_grid.grid),
        "face-remedies": ("face_remedies", face_grid.remedies),
    }[str(context.info_name)]
    started, lab = _begin(context)
    store(context, name, experiment(lab, statistics_path(out, name)), started)


def _begin(context: Context, size: str = "small") -> "tuple[float, FaceLaboratory]":
    """Note the time, and set up the laboratory that the command's options describe."""
    from biasbook.ifbid.face_laboratory import FaceLaboratory

    protect_the_book(context.params["out"], is_trial=context.params["scale"] < 1)
    options = {key: context.params[key] for key in ("seed", "device", "scale", "workers")}
    return time.monotonic(), FaceLaboratory(Path(context.params["zoos"]), size=size, **options)
