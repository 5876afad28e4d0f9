"""The worklist, the contact sheet and the curve under the mouse."""

import json

import numpy as np
import pytest

from host.nodes import addCurve
from kidney_unls import KidneyUNLSError, read_series
from kidney_unls.io.nifti import write_nifti
from KidneyUNLSLib.Scene.FunctionNodes import CHART
from KidneyUNLSLib.Scene.Nodes import references
from support import circle, phantom


@pytest.fixture
def studies(tmp_path):
    """Two studies, of which the second has a frame that cannot be followed."""
    (folder := tmp_path / "studies").mkdir()
    series = phantom().series
    jumped = series.pixels.copy()
    jumped[3] = np.roll(jumped[3], 40, axis=1)
    for name, pixels in (("Doe.nii", series.pixels), ("Roe.nii", jumped)):
        write_nifti(folder / name, pixels, series.affine, series.times_s)
    return folder


def test_a_batch_is_reviewed_flagged_first_and_each_review_is_saved(
    user, command, studies, tmp_path
):
    command("batch", studies, "-o", output := tmp_path / "out", "--save", "probability")
    before = {path: path.read_bytes() for path in output.glob("*/summary.json")}
    user.path = [output, studies]
    user.click("worklistAction")
    assert (user.ui.worklistCombo.currentText, user.logic.frame) == ("1 of 2, flagged: Roe.nii", 3)
    first, second = (study.results for study in user.logic.worklist.studies)
    user.click((1, "removeButton"))
    user.click("reviewedCheck")
    labels, nodes = user.logic.labels(), user.desktop.scene.GetNumberOfNodes()
    user.click("nextButton")
    assert np.array_equal(read_series(first / "labels.nii.gz").pixels, labels)
    assert json.loads((first / "summary.json").read_text())["reviewed"]
    assert (first / "probability.nii.gz").exists()
    assert (user.ui.seriesCombo.count, user.ui.seriesCombo.currentText[:7]) == (1, "Doe.nii")

    user.click("previousButton")
    assert (second / "summary.json").read_bytes() == before[second / "summary.json"]
    assert np.array_equal(user.logic.labels(), labels)
    assert user.ui.statusLabel.text == "Corrected and reviewed."
    assert user.desktop.scene.GetNumberOfNodes() <= nodes + 2  # the other kidney's contour
    user.click("closeWorklistButton")
    assert not user.ui.worklistRow.visible


def test_new_studies_get_results_that_reopen_with_the_drawn_artery(logic, studies, tmp_path):
    listed = logic.openWorklist(studies, tmp_path / "out")
    logic.openStudy(0)
    logic.setReviewed(frames=[2])
    logic.setAcquisition(flip_deg=20)
    logic.replaceArtery(addCurve(logic.scene, circle(phantom().series, (0, 8, 80), 6)))
    numbers, regions = logic.functionNodes().numbers(), logic.functionNodes().regions()
    logic.closeWorklist()
    assert "oe" not in str(list((tmp_path / "out").rglob("*"))).replace(str(tmp_path), "")

    logic.scene.Clear()
    again = logic.openWorklist(studies, tmp_path / "out")
    logic.openStudy([study.results for study in again].index(listed[0].results))
    assert (logic.review().reviewed, logic.images.notes("Acquisition")) == ([2], {"flip_deg": 20})
    assert np.array_equal(logic.functionNodes().regions(), regions)
    assert logic.functionNodes().numbers() == numbers

    write_nifti(listed[0].source, phantom(seed=1).series.pixels, phantom().series.affine)
    with pytest.raises(KidneyUNLSError, match="other images"):
        logic.openStudy(logic.worklist.number)


def test_the_contact_sheet_shows_every_frame_and_goes_to_one(segmented):
    user = segmented
    user.click("sheetButton")
    assert user.ui.sheetList.count == 14
    assert user.control("sheetList").item(9).icon().availableSizes()[0].width() == 240
    user.ui.sheetList.currentRow = 9
    assert user.logic.frame == 9
    user.ui.sheetWindow.close()


def test_the_curve_under_the_mouse_follows_the_kidney(segmented):
    user, truth = segmented, phantom()
    cortex = np.argwhere(user.logic.functionNodes().regions() == 1)
    points = user.logic.images.toWorld(cortex[:: len(cortex) // 40])
    user.logic.frame = user.logic.functionNodes().frame
    mean = np.mean([user.logic.curveAt(point) for point in points], axis=0)
    assert np.corrcoef(mean, truth.curves[1])[0, 1] > 0.97
    user.click("plotCheck")
    crosshair = user.desktop.scene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    crosshair.SetCursorPositionRAS(points[0])
    chart = user.logic.functionNodes().get(CHART)
    user.waitUntil(lambda: references(chart, "plotSeries")[-1].GetName() == "cursor", 5)
    assert not chart.GetLegendVisibility()
    crosshair.SetCursorPositionInvalid()
    user.waitUntil(lambda: references(chart, "plotSeries")[-1].GetName() != "cursor", 5)
