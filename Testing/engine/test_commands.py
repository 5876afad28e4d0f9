import errno
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import highdicom as hd
import nibabel as nib
import numpy as np
import pydicom
import pytest

from kidney_unls import KidneyUNLSError, read_series, write_results
from kidney_unls.cli.output import progress_bar
from kidney_unls.core.arrays import dice
from kidney_unls.evaluation.cases import read_case, write_case
from kidney_unls.io.nifti import write_nifti
from kidney_unls.network.model import BUNDLED
from support import data, phantom, segmented, series_path


@pytest.fixture
def study(tmp_path):
    series = phantom().series
    write_nifti(path := tmp_path / "Jane Roe.nii.gz", series.pixels, series.affine)
    return path


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_segment_and_evaluate_pisa(command, tmp_path):
    status, _, log = command("segment", series_path("pisa"), "-o", tmp_path / "out")
    reference = data("dce/pisa/reference.nii.gz")
    labels = nib.load(tmp_path / "out/labels.nii.gz")
    assert (status, labels.shape, log) == (0, (512, 512, 1, 20), "")
    assert np.allclose(labels.affine, nib.load(reference).affine, atol=1e-4)
    assert summary(tmp_path / "out")["times_s"][:2] == [0, 1.47]
    scores = json.loads(command("evaluate", tmp_path / "out/labels.nii.gz", reference, "--json")[1])
    assert scores["dice"] > 0.95
    assert (scores["count"], scores["pre_contrast"]["count"]) == (16, 4)


def test_the_demo_says_that_it_is_simulated_and_makes_a_report(command, tmp_path):
    status, output, _ = command("demo", "-o", tmp_path)
    assert (status, "simulated" in output, summary(tmp_path)["simulated"]) == (0, True, True)
    assert [kidney["name"] for kidney in summary(tmp_path)["kidneys"]] == ["right", "left"]
    assert (
        "would replace"
        in command("segment", tmp_path / "input_series.nii.gz", "-o", tmp_path, "--overwrite")[2]
    )
    assert command("report", tmp_path, "--label", "<script>Ünï")[0] == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        text in page
        for text in ("&lt;script&gt;Ünï", "research only", "not reviewed", "Simulated", "<svg")
    )
    assert "<script" not in page
    found = json.loads(
        command(
            "function", tmp_path / "curves.csv", "--right-ml", 150, "--left-ml", "150,0", "--json"
        )[1]
    )
    assert found["split_percent"]["right"] == pytest.approx(100 * 0.7 / 1.25, abs=3)
    assert (
        "Split function: right"
        in command("function", tmp_path / "curves.csv", "--right-ml", 1, "--left-ml", 1)[1]
    )


def test_unknown_times_stay_unknown_until_given(command, study, tmp_path):
    command("segment", study, "-o", tmp_path / "a")
    command("segment", study, "-o", tmp_path / "b", "--times", "2.5")
    assert summary(tmp_path / "a")["times_s"] is None
    assert (tmp_path / "a/curves.csv").read_text().startswith("frame,artery,right,left,")
    assert (summary(tmp_path / "b")["times_s"][2], summary(tmp_path / "b")["time_source"]) == (
        5,
        "given by the user",
    )
    assert not any(
        b"Roe" in file.read_bytes() for file in (tmp_path / "a").rglob("*") if file.is_file()
    )


def test_a_single_volume_gets_labels_and_a_report(command, tmp_path):
    write_nifti(tmp_path / "one.nii", phantom().series.pixels[8], phantom().series.affine)
    assert (
        command("segment", tmp_path / "one.nii", "-o", tmp_path)[0]
        == command("report", tmp_path)[0]
        == 0
    )
    assert nib.load(tmp_path / "labels.nii.gz").shape == (144, 144, 1, 1)


def test_no_kidney_is_an_answer_not_an_error(command, tmp_path):
    status, output, _ = command("segment", series_path("no_kidney"), "-o", tmp_path)
    assert (status, "No kidney" in output) == (0, True)
    assert not read_series(tmp_path / "labels.nii.gz").pixels.any()
    assert command("report", tmp_path)[0] == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.nii", "no such file"), ("empty", "holds no"), ("note.txt", "not a DICOM")],
)
def test_unreadable_input_is_one_sentence_and_no_output(command, tmp_path, name, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "note.txt").write_text("hello")
    status, output, error = command("segment", tmp_path / name, "-o", tmp_path / "out")
    assert (status, output, error.count("\n")) == (1, "", 1)
    assert name in error
    assert cause in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "note.txt"]


def test_earlier_results_are_kept_unless_asked_and_other_files_always(command, study, tmp_path):
    command("segment", study, "-o", tmp_path, "--save", "probability")
    status, _, error = command("segment", study, "-o", tmp_path, "--method", "paper")
    assert (status, "--overwrite" in error, summary(tmp_path)["method"]) == (1, True, "unls")
    assert command("segment", study, "-o", tmp_path, "--method", "paper", "--overwrite")[0] == 0
    assert summary(tmp_path)["method"] == "paper"
    assert study.exists()
    assert not (tmp_path / "probability.nii.gz").exists()


def test_a_full_disk_leaves_the_earlier_results_whole(command, study, tmp_path, monkeypatch):
    command("segment", study, "-o", out := tmp_path / "out")
    before = {file.name: file.read_bytes() for file in out.glob("[!.]*")}

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("kidney_unls.io.results.outlines_picture", fail)
    for target in (out, tmp_path / "new"):
        status, _, error = command("segment", study, "-o", target, "--overwrite")
        assert (status, "no space left" in error) == (1, True)
    assert {file.name: file.read_bytes() for file in out.glob("[!.]*")} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == [study.name, "out"]


def test_a_kill_leaves_no_results_and_the_next_run_tidies(command, study, tmp_path):
    script = (
        "import os, kidney_unls.io.results as r; r.to_json = lambda _: os._exit(9);"
        "from kidney_unls.cli import main; main()"
    )
    killed = subprocess.run(
        [sys.executable, "-c", script, "segment", study, "-o", tmp_path / "out"],
        capture_output=True,
        check=False,
    )
    assert (killed.returncode, (tmp_path / "out").exists()) == (9, False)
    command("segment", study, "-o", tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == [study.name, "out"]


def test_probability_and_motion_corrected_series(tmp_path):
    series, result = phantom().series, segmented()
    write_results(series, result, tmp_path, extras=["probability", "motion-corrected"])
    assert dice(read_series(tmp_path / "probability.nii.gz").pixels > 0.5, result.labels) > 0.98
    corrected = read_series(tmp_path / "motion_corrected.nii.gz").pixels
    near = result.labels[0] > 0
    assert corrected[:5, near].std(axis=0).mean() < 0.6 * series.pixels[:5, near].std(axis=0).mean()


def test_dicom_seg_reads_back_onto_its_source_images(command, tmp_path):
    command("segment", series_path("pisa"), "-o", tmp_path, "--save", "dicom-sr")
    labels, source = (
        read_series(tmp_path / "labels.nii.gz").pixels,
        pydicom.dcmread(series_path("pisa") / "I12"),
    )
    seg = hd.seg.segread(tmp_path / "dicom_seg/frame_0012.dcm")
    found = seg.get_pixels_by_source_instance([source.SOPInstanceUID], combine_segments=True)
    assert np.array_equal(found, labels[12])
    assert (seg.StudyInstanceUID, seg.FrameOfReferenceUID) == (
        source.StudyInstanceUID,
        source.FrameOfReferenceUID,
    )
    assert seg.get_segment_description(2).segment_label == "Left kidney"
    assert {name.split("/")[0] for name in summary(tmp_path)["files"]} > {"dicom_seg", "dicom_sr"}


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("network.onnx", "x", "damaged"), ("model.json", '{"format_version": 99}', "newer")],
)
def test_a_bad_model_is_a_clear_error(command, study, tmp_path, file, content, cause):
    shutil.copytree(BUNDLED, tmp_path / "model")
    (tmp_path / "model" / file).write_text(content)
    status, _, error = command(
        "segment", study, "-o", tmp_path / "out", "--model", tmp_path / "model"
    )
    assert (status, cause in error) == (1, True)


def test_compare_scores_every_method(command, tmp_path):
    write_nifti(tmp_path / "series.nii.gz", phantom().series.pixels[::4], phantom().series.affine)
    write_nifti(tmp_path / "reference.nii.gz", phantom().labels[::4], phantom().series.affine)
    methods = ["network", "largest", "paper", "unls", "chan-vese", "geodesic"]
    rows = json.loads(
        command("compare", tmp_path, "--json", *(f"--method={name}" for name in methods))[1]
    )
    assert [row["method"] for row in rows] == methods
    assert [row["count"] for row in rows] == [8] * len(methods)
    assert min(row["dice"] for row in rows) > 0.93
    assert len({row["dice"] for row in rows}) >= len(methods) - 1  # one part is also the largest


def test_a_run_never_takes_its_input_or_a_folder_or_its_own_results(command, study, tmp_path):
    command("segment", study, "-o", out := tmp_path / "out", "--save", "series")
    before = {file.name: file.read_bytes() for file in out.glob("[!.]*")}
    status, _, error = command("segment", out, "--series", "input*", "-o", out, "--overwrite")
    assert (status, "input_series.nii.gz, which is this run's input" in error) == (1, True)
    for target in (out, tmp_path, out / "summary.json", study):
        for options in ([], ["--overwrite"]):
            status, _, error = command("report", out, "-o", target, *options)
            assert (status, f"{target}, which" in error, "--overwrite" in error) == (1, True, False)
    assert {file.name: file.read_bytes() for file in out.glob("[!.]*")} == before


def test_results_that_were_copied_without_their_record_are_still_known(tmp_path):
    series, result = phantom().series, segmented()
    write_results(series, result, tmp_path, extras=["probability"])
    shutil.rmtree(tmp_path / ".kidney-unls")
    write_results(series, result, tmp_path, overwrite=True)
    assert not (tmp_path / "probability.nii.gz").exists()
    with pytest.raises(KidneyUNLSError):
        write_results(phantom(seed=1).series, result, tmp_path, overwrite=True)


def test_training_cases_that_share_a_first_frame_do_not_replace_each_other(tmp_path):
    first, labels = phantom().series, phantom().labels
    second = replace(first, pixels=np.concatenate([first.pixels[:1], first.pixels[:0:-1]]))
    cases = [
        write_case(one, labels, [3], tmp_path, overwrite=True) for one in (first, second, first)
    ]
    assert cases[0] == cases[2] != cases[1]
    assert read_case(cases[1])[0].fingerprint == second.fingerprint


def test_the_progress_bar_is_for_terminals(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bar() as progress:
        time.sleep(0.12)
        progress("Reading", 0.5)
    assert "100%" in capsys.readouterr().err
