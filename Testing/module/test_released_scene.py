"""Scenes saved by version 0.1.0, of simulated series. Beside each: what that version showed.

Each has an exact outline on frame 3, painting on frame 5, three reviewed frames and a drawn artery.
"""

import numpy as np
import pytest

from host.scene import Application
from kidney_unls import read_series
from KidneyUNLSLib import KidneyUNLSLogic
from KidneyUNLSLib.Scene.FunctionNodes import CHART, COMPARTMENTS, CURVES
from support import ROOT

RELEASED = ROOT / "Testing/released/scene"


def assertWhole(logic, saved):
    review, function = logic.review(), logic.functionNodes()
    assert np.array_equal(logic.labels(), saved["labels"])
    assert (review.reviewed, review.painted, review.corrected) == ([0, 3, 5], [5], True)
    assert (logic.frame, logic.settings.lambda1) == (4, 4)
    assert logic.images.times[0] == pytest.approx(saved["times_s"])
    assert logic.startContour().GetNumberOfControlPoints() == 8
    assert function.isCurrent
    assert function.numbers() == saved["numbers"].tolist()
    assert np.array_equal(function.regions(), saved["regions"])
    assert np.array_equal(function.edits() != 255, saved["regions"] == 10)
    assert not function.mapValues("enhancement")[saved["labels"].max(axis=0) == 0].any()
    lines = function.get(CHART).GetNumberOfPlotSeriesNodes()
    assert lines == function.get(CURVES).GetNumberOfColumns() - 1


@pytest.mark.parametrize("name", ["slice", "left_handed_volume"])
def test_a_released_scene_opens_whole_and_can_be_worked_on(application, tmp_path, name):
    application.load(RELEASED / f"{name}.mrb")
    logic, saved = KidneyUNLSLogic(application.scene), np.load(RELEASED / f"{name}.npz")
    assertWhole(logic, saved)
    application.save(tmp_path / "again.mrb")
    logic = KidneyUNLSLogic((later := Application()).scene)
    later.load(tmp_path / "again.mrb")
    assertWhole(logic, saved)

    logic.exportResults(tmp_path / "results", extras=["series"])
    labels, images = (
        read_series(tmp_path / f"results/{n}.nii.gz") for n in ("labels", "input_series")
    )
    assert np.array_equal(labels.pixels, saved["labels"])
    assert labels.affine == pytest.approx(saved["affine"], abs=1e-4)
    assert np.array_equal(images.pixels.sum(axis=(2, 3)), saved["pixel_sums"])

    logic.spreadEdits()
    before, after = (
        (labels == 2).sum(axis=(1, 2, 3)) for labels in (saved["labels"], logic.labels())
    )
    assert np.array_equal(logic.labels()[5] == 2, saved["labels"][5] == 2)
    assert np.delete(after < 0.85 * before, 5).all()
    left = logic.labels() == 2
    logic.segmentContour(None, logic.kidneyContour(1), label=1, result=logic.resultNode)
    assert np.array_equal(logic.labels() == 2, left)


def test_compartments_that_the_release_did_not_save_are_no_edit(application):
    application.load(RELEASED / "slice.mrb")
    result = application.scene.GetFirstNodeByName("Kidneys")
    result.GetNodeReference(COMPARTMENTS).GetSegmentation().RemoveAllSegments()
    assertWhole(KidneyUNLSLogic(application.scene), np.load(RELEASED / "slice.npz"))
