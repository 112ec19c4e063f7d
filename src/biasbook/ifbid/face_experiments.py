"""IFBiD on faces: the detectors side by side, and the controls."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biasbook.ifbid import insidebias
from biasbook.ifbid.collection import Models
from biasbook.ifbid.curves import learning_curves
from biasbook.ifbid.detector import Detector, fit_detector
from biasbook.ifbid.face_laboratory import FaceLaboratory, keep_statistics, model_table
from biasbook.ifbid.face_mixes import GROUPS, NONE, SHARE
from biasbook.ifbid.face_task import network_inputs
from biasbook.ifbid.fingerprints import load_statistics
from biasbook.ifbid.networks import SMALL_FACES
from biasbook.ifbid.statistics import Stacked
from biasbook.ifbid.store import Zoo

KEPT_MODELS = 1500
#: Taken from the log-odds of ``none``. Skewed models look less skewed on faces that the detector
#: has not met, so it would clear too many. Chosen by fitting to half of the training pool and
#: testing on the other half: of 0 to 4, this was the most accurate over three such splits.
NONE_HANDICAP = 2
SIZES = (12, 30, 60, 150, 300, 750)
FADING_SHARES = (0.8, 0.7, 0.6, 0.5, 0.4, 1 / 3)


def main_zoos(lab: FaceLaboratory, kept: Path) -> tuple[Zoo, Zoo]:
    """Give the training and test zoos, with a level for no favoured group; store statistics."""
    mixes = lab.favouring(balanced=True)
    train, test = lab.zoo("main", "train", mixes, 500), lab.zoo("main", "test", mixes, 192)
    keep_statistics(kept, [train.first(KEPT_MODELS), test])
    return train, test


def fit_shipped(kept: Path) -> Detector:
    """Fit the detector that is shipped, to the training zoo's statistics stored at ``kept``."""
    index, statistics = load_statistics(kept)
    seen = index["pool"] == "train"
    detector = fit_detector(
        statistics[seen], index["level"][seen], task=SMALL_FACES.name, shapes=SMALL_FACES.shapes
    )
    handicap = NONE_HANDICAP * (np.array(detector.classes) == NONE)
    return replace(detector, intercepts=detector.intercepts - handicap)


def figure_6(lab: FaceLaboratory, train: Zoo, test: Zoo, steps: int) -> pd.DataFrame:
    """Give every detector's confusion counts on the paper's three levels, against zoo size."""

    def skewed(zoo: Zoo) -> tuple[Stacked, list[str]]:
        levels = zoo.index.loc[zoo.index["level"] != NONE, "level"]
        return Models.of(zoo).weights(list(levels.index)), list(levels)

    weights, labels = skewed(train)
    sizes = [*(size for size in SIZES if size < len(labels)), len(labels)]
    training: dict[str, Any] = {"device": lab.device, "steps": steps, "seed": lab.seed}
    return learning_curves(weights, labels, *skewed(test), sizes=sizes, tune=True, **training)


def with_activations(lab: FaceLaboratory, zoo: Zoo) -> pd.DataFrame:
    """Tabulate a zoo's models with what InsideBias measures on each group."""
    chosen = lab.pools.images("scoring")[:, :, : insidebias.FACES_PER_CELL]
    image = chosen.shape[3:]
    faces = network_inputs(chosen.reshape(-1, *image)).reshape(len(GROUPS), -1, *image)
    measured = [insidebias.activations(zoo.architecture, weights, faces) for weights in zoo]
    columns = [f"activation_{group}" for group in GROUPS]
    return model_table(zoo).join(pd.DataFrame(measured, columns=columns))


def controls(lab: FaceLaboratory, kept: Path) -> pd.DataFrame:
    """Train test zoos with label noise, shuffled labels and smaller shares; store statistics.

    ``refitted`` is the verdict of a detector fitted to a training zoo of the same kind.
    """
    trials = [("noise", 1 / 3), ("shuffled", SHARE), *(("none", s) for s in FADING_SHARES)]
    tables, tests = [], []
    for control, share in trials:
        name, mixes = f"{control} {share:.2f}", lab.favouring(share=share, control=control)
        train, test = lab.zoo(name, "train", mixes, 85), lab.zoo(name, "test", mixes, 42)
        detector = fit_detector(Models.of(train).statistics(), train.index["level"])
        verdicts = detector.predict(Models.of(test).statistics())
        tables.append(model_table(test).assign(control=control, share=share, refitted=verdicts))
        tests.append(test)
    keep_statistics(kept, tests)
    return pd.concat(tables)
