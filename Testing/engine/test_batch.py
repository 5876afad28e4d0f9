import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from kidney_unls import Settings, read_series, segment, write_results
from kidney_unls.cohort import batch
from kidney_unls.cohort.table import read_cohort, refresh_cohort
from kidney_unls.io.nifti import write_nifti
from kidney_unls.network.model import load_model
from support import phantom

SMALL = {"frames": 10, "size": 96, "step_s": 4.0}
SEGMENTED = {}


def save(path, seed=0, change=lambda pixels: pixels):
    series = phantom(**SMALL, seed=seed).series
    path.parent.mkdir(exist_ok=True)
    write_nifti(path, change(series.pixels.copy()), series.affine, series.times_s)
    return path


def table(out):
    return list(csv.DictReader((out / "cohort.csv").read_text().splitlines()))


@pytest.fixture
def runs(monkeypatch):
    """The fingerprint of each series that a batch segments. Each is really segmented only once."""

    def remembered(series, settings, progress):
        seen.append(series.fingerprint)
        if (series.fingerprint, settings) not in SEGMENTED:
            SEGMENTED[series.fingerprint, settings] = segment(series, settings)
        return SEGMENTED[series.fingerprint, settings]

    seen = []
    monkeypatch.setattr(batch, "segment", remembered)
    return seen


@pytest.fixture
def cohort(command, tmp_path, runs):
    """Two studies, and their results under their own names."""
    studies, out = tmp_path / "studies", tmp_path / "out"
    save(studies / "a.nii"), save(studies / "b.nii", 1)

    def run(*options):
        runs.clear()
        return command("batch", studies, "-o", out, "--keep-names", *options)

    assert run()[0] == 0
    return studies, out, run


def test_a_batch_survives_a_bad_study_resumes_and_names_no_patient(command, tmp_path, runs):
    def jolt(pixels):
        pixels[7] = np.roll(pixels[7], 27, axis=1)
        return pixels

    good = save((studies := tmp_path / "studies") / "Jane Roe.nii.gz")
    save(studies / "=Max Roe.nii.gz", change=jolt)
    (studies / "John Roe.nii.gz").write_text("not an image")
    status, output, error = command("batch", studies, "-o", out := tmp_path / "out", "--verbose")
    rows = table(out)
    assert (status, [row["status"] for row in rows]) == (1, ["doubtful", "ok", "failed"])
    assert float(rows[1]["left_parenchyma_cm2"]) > 20
    page = (out / "cohort.html").read_text()
    assert page.index(": doubtful") < page.index(": failed") < page.index(": ok")
    assert "Traceback" in error
    assert "Roe" not in output + error + str(list(out.rglob("*")))
    assert not any(b" Roe" in file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert f"{rows[1]['study']}\t{good}" in command("batch", studies, "-o", out, "--list")[1]

    command("batch", studies, "-o", out)
    assert (len(runs), table(out)) == (2, rows)
    assert "other settings" in command("batch", studies, "-o", out, "--method", "paper")[2]
    command("batch", studies, "-o", tmp_path / "named", "--keep-names")
    assert "\n'=Max Roe" in (tmp_path / "named/cohort.csv").read_text()


def test_files_that_differ_only_in_their_middle_keep_their_own_results(command, tmp_path, runs):
    def padded(pixels):
        pixels[0, :, :48] = pixels[-1, :, 48:] = 0
        return pixels

    for seed in (0, 1):  # one after the other, so that the second meets the first one's results
        study = save(tmp_path / f"studies{seed}/study.nii", seed, padded)
        (study.parent / "bad.nii").write_text(str(seed))
        command("batch", study.parent, "-o", tmp_path / "out")
    rows = table(tmp_path / "out")
    assert [row["images"] for row in rows if row["images"]] == runs[::-1]
    assert len(set(runs)) == 2
    assert [row["in_this_run"] for row in rows] == ["yes", "yes", "no", "no"]


@pytest.mark.parametrize("change", ["pixels", "side", "times"])
def test_replaced_images_do_not_keep_the_old_result(cohort, change):
    studies, out, run = cohort
    series = phantom(**SMALL, seed=2 * (change == "pixels")).series
    affine = np.diag([-1 if change == "side" else 1, 1, 1, 1]) @ series.affine
    write_nifti(
        studies / "a.nii", series.pixels, affine, series.times_s * (1 + (change == "times"))
    )
    assert run()[0] == 1
    first, second = table(out)
    assert (first["status"], first["left_parenchyma_cm2"], second["status"]) == ("failed", "", "ok")
    assert "other images" in first["message"]


def test_a_model_of_the_same_name_is_not_the_same_model(cohort, monkeypatch):
    other = SimpleNamespace(name=load_model().name, digest="other")
    monkeypatch.setattr(batch, "load_model", lambda _: other)
    assert "another model" in cohort[2]()[2]


def test_a_new_save_is_added_on_resuming(cohort):
    studies, out, run = cohort
    before = (out / "a.nii/summary.json").read_bytes()
    assert run("--save", "series")[0] == 0
    saved = read_series(out / "b.nii/input_series.nii.gz")
    assert saved.fingerprint == read_series(studies / "b.nii").fingerprint
    assert (out / "a.nii/summary.json").read_bytes() == before


@pytest.mark.parametrize("content", ["", '{"format_version": 2, "me'])
def test_damaged_results_stop_only_their_own_study(cohort, content):
    _, out, run = cohort
    (out / "a.nii/summary.json").write_text(content)
    (out / "b.nii/outlines.png").write_text("")
    status, _, error = run()
    assert (status, [row["status"] for row in table(out)]) == (1, ["failed", "ok"])
    assert "summary.json cannot be read" in error
    assert run("--overwrite")[0] == 0


@pytest.mark.parametrize("again", [["--overwrite"], []])
def test_an_interrupted_overwrite_resumes(cohort, runs, monkeypatch, again):
    _, out, run = cohort
    write = batch.write_results

    def interrupted(series, result, folder, **options):
        if folder.name == "b.nii":
            raise KeyboardInterrupt
        write(series, result, folder, **options)

    with monkeypatch.context() as patch:
        patch.setattr(batch, "write_results", interrupted)
        assert run("--method", "network", "--overwrite")[0] == 130
    assert (run("--method", "network", *again)[0], len(runs)) == (0, 1)
    assert [row["method"] for row in table(out)] == ["network"] * 2
    assert (run("--method", "network", "--overwrite")[0], len(runs)) == (0, 2)


def test_no_batch_replaces_a_review_or_the_users_table(cohort, runs):
    studies, out, run = cohort
    series = read_series(studies / "b.nii")
    write_results(
        series,
        replace(SEGMENTED[series.fingerprint, Settings()], reviewed=True),
        out / "b.nii",
        overwrite=True,
    )
    before = table(out)
    refresh_cohort(out)
    assert table(out) == [before[0], before[1] | {"reviewed": "yes"}]
    assert (run("--overwrite")[0], len(runs)) == (0, 1)
    assert [row["reviewed"] for row in read_cohort(out)] == [False, True]
    mine = (out / "cohort.csv").read_text() + "my note\n"
    (out / "cohort.csv").write_text(mine)
    status, _, error = run("--overwrite")
    assert (status, runs, "cohort.csv, which has been changed" in error) == (1, [], True)
    assert (out / "cohort.csv").read_text() == mine


def test_a_review_keeps_its_numbers_when_a_save_cannot_be_added(cohort):
    studies, out, run = cohort
    series = read_series(studies / "b.nii")
    result = SEGMENTED[series.fingerprint, Settings()]
    reviewed = replace(result, labels=np.roll(result.labels, 1, axis=2), reviewed=True)
    write_results(series, reviewed, out / "b.nii", overwrite=True)
    status, _, error = run("--save", "probability")
    assert (status, "from the panel" in error, "Remove" in error) == (1, True, False)
    assert float(table(out)[1]["left_whole_cm2"]) > 20
    assert not (out / "b.nii/probability.nii.gz").exists()


def test_fewer_kidneys_than_expected_is_a_flag_and_no_error(command, tmp_path, runs):
    studies, out = tmp_path / "studies", tmp_path / "out"
    save(studies / "native.nii"), save(studies / "none.nii", change=lambda p: p[:, :, :20])
    assert command("batch", studies, "-o", out, "--keep-names", "--kidneys", "both")[0] == 0
    native, none = table(out)
    assert (native["status"], "no_transplant" in native["flags"]) == ("doubtful", True)
    assert (none["status"], bool(none["flags"])) == ("no kidney", True)
    assert json.loads((out / "none.nii/summary.json").read_text())["doubts"]


def test_the_cluster_recipe_gathers_studies_with_options_of_their_own(command, tmp_path, runs):
    save(tmp_path / "exam/first.nii"), save(tmp_path / "exam/second.nii", 1)
    (studies := tmp_path / "studies").mkdir()
    shutil.move(tmp_path / "exam", studies)
    out = tmp_path / "out"
    name, path = command("batch", studies, "-o", out, "--list")[1].strip().split("\t")
    own = ("--series", 2, "--times", 3, "--kidneys", "native")
    assert command("segment", path, "-o", out / name, *own)[0] == 0
    assert (command("batch", studies, "-o", out)[0], runs) == (0, [])
    summary = json.loads((out / name / "summary.json").read_text())
    assert table(out)[0]["images"] == read_series(path, series=2).fingerprint
    assert [entry["use"] for entry in summary["input"]["series"]] == ["left out", "used"]
    assert "other images" in command("batch", studies, "-o", out, "--series", 1)[2]
