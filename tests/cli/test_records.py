"""Each long experiment, at a tiny size: it must give a table that the chapters can read."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from biasbook import BiasbookError
from biasbook.cli import app
from biasbook.datasets.recorded import load_recorded
from biasbook.ifbid import digits, face_laboratory, face_pools, face_task
from biasbook.ifbid.recipes import has_bfloat16


def record(command, folder, *options):
    places = ["--zoos", folder / "zoos", "--out", folder, "--workers", 1]
    words = ["record", command, *options, *places]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def assert_like_the_books(name, folder, *designed):
    """The same columns as the book's own table, and the same conditions in those named."""
    ours, books = load_recorded(name, folder).table, load_recorded(name).table
    assert list(ours) == list(books)
    for column in designed:
        assert set(ours[column]) == set(books[column])
    return ours


@pytest.fixture
def few_digits(monkeypatch):
    pool, test = digits.load_digits("sample", "train")
    monkeypatch.setattr(digits, "load_digits", lambda source, split: (pool[:50], test[:100]))


@pytest.fixture
def few_faces(data_folder, monkeypatch):
    dealt = face_pools._dealt_fairface().groupby(["pool", "group", "gender"]).head(100)
    monkeypatch.setattr(face_pools, "_dealt_fairface", lambda: dealt)
    monkeypatch.setattr(face_pools, "MOST_SCORED_PER_CELL", 20)
    monkeypatch.setitem(
        face_laboratory.RECIPES, "small", replace(face_task.RECIPES["small"], epochs=1)
    )


@pytest.mark.parametrize(
    ("command", "options", "designed", "models"),
    [
        ("leakage", ["--steps", 1], ["bias", "train_starts", "detector"], 5 * 7 * 16),
        ("digit-transfer", [], ["change", "detector"], 6 * 2 * 16),
        ("digit-precision", [], ["precision", "detector"], 2 * 16),
        ("digit-guard", [], ["change"], 8 * 16),
        ("biased-models", ["--longest", 2], ["level"], 2 * 16),
    ],
)
def test_digit_experiments(command, options, designed, models, few_digits, tmp_path):
    if command == "digit-precision" and not has_bfloat16("cpu"):
        pytest.skip("this processor has no bfloat16")
    record(command, tmp_path, "--models", 16, "--source", "sample", *options)
    table = assert_like_the_books(command.replace("-", "_"), tmp_path, *designed)
    assert (table["count"].sum() if "count" in table else len(table)) == models


@pytest.mark.parametrize(
    ("command", "name", "designed"),
    [
        ("face-controls", "face_controls", ["control", "share", "level"]),
        ("face-spare", "face_spare", ["level"]),
        ("face-remedies", "face_remedies", ["case", "remedy", "favoured"]),
    ],
)
def test_face_experiments(command, name, designed, few_faces, tmp_path):
    record(command, tmp_path, "--scale", 0)
    assert_like_the_books(name, tmp_path, *designed)


@pytest.mark.parametrize("trial", ["ifbid-digits --source sample", "ifbid-faces --scale 0.1"])
def test_a_trial_does_not_replace_the_books_results_or_detectors(trial):
    with pytest.raises(BiasbookError, match="replace the book's own"):
        CliRunner().invoke(app, ["record", *trial.split()], catch_exceptions=False)
