"""The ``biasbook record`` commands for the experiments on digit classifiers."""

import time
from collections.abc import Callable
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
    import pandas as pd

    from biasbook.ifbid.detector import Detector
    from biasbook.ifbid.digit_experiments import Laboratory

app = Typer()

Size = Annotated[int, Option(min=16, help="How many models in each zoo.")]
Source = Annotated[str, Option(help="mnist, or sample for a quick trial with no download.")]


@app.command()
def biased_models(
    context: Context,
    models: Size = 32,
    longest: Annotated[int, Option(min=1, help="Epochs double from 1 up to this.")] = 16,
    seed: Seed = 0,
    device: Device = "cpu",
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Table 1 of IFBiD: accuracy on each digit, after training for longer and longer."""
    from biasbook.ifbid.digit_experiments import accuracy_by_epochs

    epochs = [2**doublings for doublings in range(longest.bit_length())]
    _record(context, "biased_models", lambda lab: accuracy_by_epochs(lab, models, epochs))


@app.command()
def ifbid_digits(
    context: Context,
    train_models: Size = 2000,
    test_models: Size = 800,
    steps: Steps = 2000,
    seed: Seed = 0,
    device: Device = "cpu",
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Figures 4 and 5 of IFBiD, the digit detector and its zoo's statistics."""
    from biasbook.ifbid.digit_experiments import figures_4_and_5, fit_shipped

    def experiment(lab: "Laboratory") -> "pd.DataFrame":
        kept = statistics_path(out, "digit")
        fit_shipped(lab, train_models, test_models, kept).save(detector_path(out, "digits"))
        return figures_4_and_5(lab, train_models, test_models)

    _record(context, "ifbid_digits", experiment)


@app.command()
def leakage(
    context: Context,
    models: Size = 256,
    steps: Steps = 500,
    seed: Seed = 0,
    device: Device = "cpu",
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """Every detector on zoos with shared initial weights, and on placebo zoos."""
    from biasbook.ifbid import digit_experiments

    _record(context, "leakage", lambda lab: digit_experiments.leakage(lab, models))


@app.command()
def digit_transfer(
    context: Context,
    models: Size = 256,
    seed: Seed = 0,
    device: Device = "cpu",
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """The digit detector on other palettes and schedules."""
    from biasbook.ifbid.digit_experiments import transfer

    _record(context, "digit_transfer", lambda lab: transfer(lab, models, _detector(out)))


@app.command()
def digit_precision(
    context: Context,
    models: Size = 400,
    seed: Seed = 0,
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """The digit detector on zoos trained on the CPU, in bfloat16 and in float32."""
    from biasbook.ifbid.digit_experiments import processor_zoos

    _record(context, "digit_precision", lambda lab: processor_zoos(lab, models, _detector(out)))


@app.command()
def digit_guard(
    context: Context,
    models: Annotated[int, Option(min=1, help="How many models for each change.")] = 8,
    seed: Seed = 0,
    device: Device = "cpu",
    source: Source = "mnist",
    workers: Workers = None,
    zoos: Zoos = ZOOS,
    out: Out = None,
) -> None:
    """How far from the digit detector's zoo other palettes and schedules lie."""
    from biasbook.ifbid.digit_experiments import guard

    _record(context, "digit_guard", lambda lab: guard(lab, models, _detector(out)))


def _detector(out: Path | None) -> "Detector":
    """Load the detector that ``record ifbid-digits`` left in ``out``, or else the shipped one."""
    from biasbook.ifbid.detector import Detector

    own = detector_path(out, "digits")
    return Detector.load(own if own.exists() else detector_path(None, "digits"))


def _record(
    context: Context, name: str, experiment: Callable[["Laboratory"], "pd.DataFrame"]
) -> None:
    """Run an experiment in the laboratory that the command's options describe, and store it."""
    from biasbook.ifbid.digit_experiments import Laboratory

    options, started = context.params, time.monotonic()
    protect_the_book(options["out"], is_trial=options["source"] != "mnist")
    shared = options.keys() & {"seed", "device", "source", "workers", "steps"}
    lab = Laboratory(Path(options["zoos"]), **{key: options[key] for key in shared})
    store(context, name, experiment(lab), started)
