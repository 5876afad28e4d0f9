"""A cohort with one results folder, as version 0.1.0 wrote it from a simulated series."""

import csv
import json
import os
import shutil
import time

import pytest

from kidney_unls import read_series
from kidney_unls.io.nifti import write_nifti
from kidney_unls.io.summary import read_summary
from support import ROOT

RELEASED = ROOT / "Testing/released/results"


@pytest.fixture
def released(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (results,) = (tmp_path / "cohort").glob("study-*")
    return tmp_path / "studies/simulated.nii.gz", results


def rows(folder):
    return list(csv.DictReader((folder / "cohort.csv").read_text().splitlines()))


def test_its_summary_opens_whole_and_makes_a_report(command, released):
    _, results = released
    stored = json.loads((results / "summary.json").read_text())
    assert stored.items() <= read_summary(results).items()
    assert "--overwrite" in command("report", results)[2]
    assert command("report", results, "--overwrite")[0] == 0
    page = (results / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("right 57%, left 43%", "34.7", "Patlak plot", "image/png"))
    assert page.count("<svg") == 4


def test_a_batch_resumes_on_it_and_keeps_every_cell(command, released):
    study, results = released
    before = {file.name: file.read_bytes() for file in results.iterdir()}
    assert command("batch", study.parent, "-o", results.parent, "--save", "probability")[0] == 0
    ((old,), (new,)) = rows(RELEASED / "cohort"), rows(results.parent)
    assert old.items() <= new.items()
    assert {file.name: file.read_bytes() for file in results.iterdir()} == before
    listed = command("batch", study.parent, "-o", results.parent, "--list")[1]
    assert listed.startswith(results.name)


def test_it_is_not_given_to_other_images_of_its_size(command, released):
    study, results = released
    series = read_series(study)
    write_nifti(study, series.pixels[..., ::-1], series.affine, series.times_s)
    results.rename(results.with_name(study.name))
    error = command("batch", study.parent, "-o", results.parent, "--keep-names")[2]
    assert "other images" in error


def test_overwriting_clears_its_files_and_keeps_the_users(command, released):
    study, results = released
    (results / "dicom_seg").mkdir()
    mine = ["dicom_seg/frame_0000.dcm", "input_series.nii.gz", "notes.txt"]
    for name in mine:
        (results / name).write_text("mine")
    assert command("batch", study.parent, "-o", results.parent, "--overwrite")[0] == 0
    summary, stored = read_summary(results), read_summary(RELEASED / "cohort" / results.name)
    assert summary["format_version"] == 2
    for part in (lambda s: s, lambda s: s["function"], lambda s: s["function"]["kidneys"]["left"]):
        assert set(part(stored)) <= set(part(summary))
    assert not {"report.html", "probability.nii.gz"} & {file.name for file in results.iterdir()}
    assert [(results / name).read_text() for name in mine] == ["mine"] * 3


def test_labels_that_were_saved_again_later_are_not_overwritten(command, released):
    study, results = released
    os.utime(results / "labels.nii.gz", (time.time() + 60,) * 2)
    status, _, error = command("segment", study, "-o", results, "--overwrite")
    assert (status, "labels.nii.gz" in error) == (1, True)
