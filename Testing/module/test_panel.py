"""The panel, worked with the mouse: loading, segmenting, reviewing and exporting."""

import json
import logging
import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest

from host.nodes import addSequence, paint
from host.user import pythonqt
from kidney_unls import read_series
from kidney_unls.core.labels import COLOURS
from kidney_unls.io.nifti import write_nifti
from KidneyUNLSLib.Operations.Steps import job
from KidneyUNLSLib.Scene import Browsing, Views
from KidneyUNLSLib.Scene.FunctionNodes import CHART, CURVES
from KidneyUNLSLib.Scene.SceneSeries import SceneSeries
from mock_exam import Exam
from support import ROOT, phantom, real, score, series_path


def test_the_host_is_as_strict_as_pythonqt(user):
    with pytest.raises(TypeError):
        user.ui.segmentButton.text()
    with pytest.raises(TypeError):
        user.ui.segmentButton.setText(text="x")
    with pytest.raises(AttributeError):
        user.ui.segmentButton.ours = 1
    assert not user.ui.segmentButton.connect("clicked(int)", print)
    (button := sys.modules["qt"].QPushButton()).connect("clicked()", lambda: 1 / 0)
    button.click()
    assert len(pythonqt.faults) == 2
    pythonqt.faults.clear()


def test_a_real_series_from_its_folder_to_a_report(user, tmp_path):
    assert user.ui.segmentButton.toolTip == "Choose a series first."
    user.path = series_path("pisa")
    user.click("openFolderAction")
    assert user.desktop.toolbar.browser is Browsing.findBrowser(user.logic.series)
    user.click("segmentButton")
    user.path = tmp_path / "labels"
    user.click("allNiftiAction")
    assert score(read_series(tmp_path / "labels.nii.gz").pixels, real("pisa")[1])["dice"] > 0.95
    assert min(user.pixelsNear(COLOURS[label]) for label in (1, 2)) > 100
    assert user.ui.statusLabel.text == "Automatic, not reviewed."
    assert user.ui.rows[1].sizeLabel.text.endswith("cm\u00b2")
    user.path = tmp_path / "report.html"
    user.click("reportButton")
    assert user.opened == [str(user.path)]
    assert not user.control("scrollArea").verticalScrollBar().maximum()


def test_each_step_by_hand(user):
    user.logic.addSeries(phantom().series)
    user.waitUntilIdle()
    user.ui.advancedSection.collapsed = False
    user.click("networkButton")
    assert user.view.logic.GetForegroundLayer().GetVolumeNode() is not None
    assert (user.ui.overlayCombo.currentText, user.logic.resultNode) == ("Probability", None)
    user.click("settleButton")
    assert set(np.unique(user.logic.labels())) == {0, 1, 2}
    assert user.view.logic.GetForegroundLayer().GetVolumeNode() is None
    user.ui.advancedSection.collapsed = True


def test_next_flag_goes_to_the_flagged_frame(user):
    pixels = phantom().series.pixels.copy()
    pixels[3] = np.roll(pixels[3], 40, axis=1)
    user.logic.addSeries(replace(phantom().series, pixels=pixels))
    user.waitUntilIdle()
    user.click("segmentButton")
    user.press("N")
    assert (user.logic.frame, "kidney" in user.ui.flagLabel.text) == (3, True)
    user.press("M")
    assert not user.ui.flagButton.enabled
    user.press(".")
    assert user.logic.frame == 4


def test_only_earlier_output_is_replaced_and_only_after_naming_it(segmented, tmp_path):
    user = segmented
    (own := tmp_path / "x.nii.gz").write_text("the user's own")
    user.path = tmp_path / "x"
    user.click("oneNiftiAction")
    assert (own.read_text(), "x.nii.gz" in user.messages.pop()) == ("the user's own", True)

    user.path = folder = tmp_path / "all"
    user.click("motionAction")
    (folder / "report.html").write_text("the user's own")
    user.agrees = False
    user.click("resultsButton")
    asked = user.messages.pop()
    assert all(name in asked for name in ("labels.nii.gz", "motion_corrected.nii.gz"))
    assert (folder / "motion_corrected.nii.gz").exists()
    user.agrees = True
    user.click("resultsButton")
    assert "report.html" not in user.messages.pop()
    assert not (folder / "motion_corrected.nii.gz").exists()
    assert (folder / "report.html").read_text() == "the user's own"
    user.click("allSceneAction")
    assert user.desktop.scene.GetFirstNodeByClass("vtkMRMLLabelMapVolumeNode")


def test_function_follows_the_times_and_the_artery(segmented):
    user, function = segmented, segmented.logic.functionNodes()

    def arrival():
        return next(float(row[1]) for row in function.numbers() if row[0].startswith("Arrival"))

    before = arrival()
    user.type("timesEdit", "6,0")
    assert arrival() == pytest.approx(2 * before, rel=0.15)
    user.type("timesEdit", "3000")
    assert "milliseconds" in user.messages.pop()
    automatic = function.regions() == 10
    user.click("drawArteryAction")
    user.draw(np.array([[-15, 0, 150], [-25, 0, 150], [-25, 0, 165], [-15, 0, 165.0]]))
    assert np.argwhere(function.regions() == 10).mean(axis=0) == pytest.approx(
        (0, 8.5, 79.5), abs=0.6
    )
    user.click("resetArteryAction")
    assert np.array_equal(function.regions() == 10, automatic)
    cells = user.ui.numbersTable
    assert all(cells.item(n, 1).text()[-1] in "0123456789)" for n in range(cells.rowCount))


def test_compartments_and_maps_show_on_every_frame(segmented):
    user = segmented
    user.click("contoursCheck")
    user.click("compartmentsCheck")
    for frame in (user.logic.functionNodes().frame, 1):
        user.ui.frameSlider.value = frame
        assert user.pixelsNear((110, 130, 235)) > 50
    user.click("compartmentsCheck")
    plain = user.view.picture()
    user.choose("overlayCombo", "Enhancement")
    middle = user.view.pointAt(
        user.logic.images.toWorld(np.argwhere(user.logic.labels()[1] == 1))[200]
    )
    assert (user.view.picture() != plain)[middle.y(), middle.x()].any()
    assert not user.logic.result().proxy.GetDisplayNode().GetVisibility2DFill()
    assert user.pixelsNear(COLOURS[2]) > 100
    user.choose("overlayCombo", "No map")
    assert np.array_equal(user.view.picture(), plain)


@pytest.mark.parametrize("mishap", ["cancel", "kill", "delete", "close"])
def test_a_mishap_mid_run_leaves_a_usable_panel(segmented, mishap):
    user, before, scene = segmented, segmented.logic.labels(), segmented.desktop.scene
    result = user.logic.resultNode
    os.kill(worker := user.runner._process.processId(), signal.SIGSTOP)
    user.click("segmentButton", wait=False)
    user.pause(50)
    assert user.ui.reportButton.toolTip == "Wait for the running step, or cancel it."
    assert user.ui.progressRow.visible
    if mishap == "cancel":
        user.click("cancelButton")
    elif mishap == "kill":
        os.kill(worker, signal.SIGKILL)
    else:
        scene.Clear() if mishap == "close" else scene.RemoveNode(user.logic.series)
        os.kill(worker, signal.SIGCONT)
    user.waitUntilIdle()
    if mishap in ("kill", "delete"):
        assert {"kill": "process stopped", "delete": "no longer in"}[mishap] in user.messages.pop()
    if mishap in ("cancel", "kill"):
        assert np.array_equal(user.logic.labels(), before)
    assert (result.GetScene() is None) == (mishap == "close")
    user.logic.addSeries(phantom(frames=3).series)
    user.waitUntilIdle()
    user.click("segmentButton")
    assert len(user.logic.labels()) == 3


def test_an_unexpected_error_is_logged_without_identifiers(user, caplog):
    with caplog.at_level(logging.ERROR):
        user.panel.controller.start("", job(getattr, "Roe^Jane"))
        user.waitUntilIdle()
    assert "fault of its own (AttributeError)" in user.messages.pop()
    assert ("kidney_unls.worker" in caplog.text, "Roe" in caplog.text) == (True, False)


def test_a_saved_scene_reopens_in_the_panel(segmented, desktop, tmp_path):
    user, before = segmented, segmented.logic.labels()
    user.ui.lambda1Spin.value = 3
    user.click("stepButton")
    desktop.application.save(tmp_path / "scene.mrb")
    desktop.scene.Clear()
    user.waitUntilIdle()
    assert (user.ui.lambda1Spin.value, user.ui.reportButton.enabled) == (6, False)
    desktop.application.load(tmp_path / "scene.mrb")
    user.waitUntilIdle()
    assert (user.ui.lambda1Spin.value, user.ui.reportButton.enabled) == (3, True)
    assert np.array_equal(user.logic.labels(), before)
    assert user.pixelsNear(COLOURS[1]) > 100
    assert Views.backgrounds(desktop.scene)[0] is user.logic.images.proxy
    chart, curves = map(user.logic.functionNodes().get, (CHART, CURVES))
    assert chart.GetNumberOfPlotSeriesNodes() == curves.GetNumberOfColumns() - 1


def test_the_panel_follows_the_patient_in_view(segmented, tmp_path):
    user, first, scene = segmented, segmented.logic.resultNode, segmented.desktop.scene
    layout = scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    user.type("labelEdit", "Study <7>")
    layout.SetViewArrangement(layout.SlicerLayoutFourUpView)
    Views.setBackground(SceneSeries(second := addSequence(scene, phantom(frames=3).series)))
    user.waitUntilIdle()
    assert (user.logic.series, user.ui.seriesCombo.count, user.ui.labelEdit.text) == (second, 2, "")
    assert (user.pixelsNear(COLOURS[1]), layout.GetViewArrangement()) == (
        0,
        layout.SlicerLayoutFourUpView,
    )
    user.click("segmentButton")
    assert len(user.logic.labels()) == 3

    user.choose("seriesCombo", "Simulated")
    assert user.logic.resultNode is first
    user.path = tmp_path / "report.html"
    user.click("reportButton")
    assert "Study &lt;7&gt;" in user.path.read_text()
    scene.Clear()
    user.waitUntilIdle()
    assert user.ui.labelEdit.text == ""


def test_an_ambiguous_folder_offers_its_series_and_a_bad_one_says_why(user, tmp_path):
    user.path = tmp_path
    user.click("openFolderAction")
    assert "holds no DICOM" in user.messages.pop()
    for name, frames in (("a.nii", 10), ("b.nii", 12)):
        write_nifti(tmp_path / name, phantom().series.pixels[:frames], phantom().series.affine)
    user.click("openFolderAction")
    user.choose("choiceCombo", "b.nii")
    user.click("choiceButton")
    assert "12 frames" in user.ui.seriesLabel.text
    assert "1 left out" in user.ui.seriesLabel.text
    user.click("anotherAction")
    user.choose("choiceCombo", "10 frames")
    user.click("choiceButton")
    assert user.ui.seriesLabel.text.startswith("10 frames")


def test_finding_no_kidney_offers_the_contour(user):
    series = phantom(frames=3).series
    user.logic.addSeries(replace(series, pixels=np.ascontiguousarray(series.pixels[:, :, :24])))
    user.waitUntilIdle()
    user.choose("kidneysCombo", "A transplant")
    user.click("segmentButton")
    assert user.logic.result().evidence.settings.kidneys == "transplant"
    assert ("press Contour" in user.ui.hintLabel.text, user.ui.rows[3].contourButton.enabled) == (
        True,
        True,
    )


def test_the_panel_waits_for_its_packages(user, monkeypatch):
    missing, module = ["nibabel"], sys.modules["KidneyUNLS"]
    monkeypatch.setattr("KidneyUNLSLib.Dependencies.missingRequirements", lambda: missing)
    monkeypatch.setattr("KidneyUNLSLib.Dependencies.ensure", missing.clear)
    page = sys.modules["qt"].QWidget()
    sys.modules["qt"].QVBoxLayout(page)
    (widget := module.KidneyUNLSWidget(page)).setup()
    widget.enter()
    assert widget.panel is None
    widget.installButton.click()
    assert widget.ui.openButton.enabled
    widget.cleanup()


def test_reload_and_test(user):
    module = sys.modules["KidneyUNLS"]
    module.KidneyUNLSTest().runTest()
    assert module.KidneyUNLSLogic is type(user.logic)


def test_an_exam_says_whose_it_is_and_prints_that_only_on_request(user, tmp_path):
    series = phantom(frames=12, size=96, step_s=8).series
    exam = Exam(tmp_path / "exam")
    exam.write(exam.images(5, "dce", list(series.pixels.astype(np.uint16)), series.times_s))
    exam.add(2, "localizer", {0: 0})
    user.path = exam.folder
    user.click("openFolderAction")
    assert user.ui.seriesCombo.currentText.startswith("Roe, Jane, 2024-02-29")
    assert (
        "Used: series 5" in user.ui.seriesLabel.text,
        "Left out: series 2" in user.ui.seriesLabel.toolTip,
    ) == (True, True)
    assert user.ui.acquisitionEdits["flip_deg"].placeholderText == "15, from the files"
    user.click("segmentButton")
    user.type(user.ui.acquisitionEdits["flip_deg"], "20,5")
    user.type(user.ui.acquisitionEdits["left_t1_s"], "1200")
    assert "must be from" in user.messages.pop()
    user.path = tmp_path / "results"
    user.click("dicomAction")
    summary = json.loads((user.path / "summary.json").read_text())
    assert (
        summary["function"]["acquisition"]["flip_deg"],
        len(list(user.path.glob("dicom_seg/*"))) > 0,
    ) == (20.5, True)

    user.ui.reportSection.collapsed = False
    user.type("readerEdit", "Dr Poe")
    for name, identified in (("a.html", False), ("b.html", True)):
        user.path = tmp_path / name
        user.click("reportButton")
        assert ("Dr Poe" in user.path.read_text(), "Roe, Jane" in user.path.read_text()) == (
            True,
            identified,
        )
        user.click("identifiedCheck")
    user.path = [tmp_path / "results", tmp_path / "follow-up.html"]
    user.click((1, "removeButton"))
    user.click("followUpButton")
    assert user.opened[-1].endswith("follow-up.html")
    user.ui.reportSection.collapsed = True
    user.desktop.application.saveChanges(tmp_path / "scene.mrml")
    assert "Roe" not in (tmp_path / "scene.mrml").read_text()


def test_what_cannot_be_read_is_said_in_the_panel(segmented):
    user, proxy = segmented, segmented.logic.result().proxy
    proxy.GetSegmentation().AddEmptySegment("cyst", "Cyst")
    paint(proxy, "cyst", np.ones((1, 3, 3)), phantom().series.affine)
    user.desktop.openModule()
    user.waitUntilIdle()
    assert ('"Cyst"' in user.ui.flagLabel.text, user.ui.reportButton.enabled) == (True, False)
    user.logic.parameterNode.SetParameter("FormatVersion", "99")
    user.waitUntilIdle()
    assert "newer version" in user.ui.flagLabel.text


def test_a_released_scene_shows_its_images_and_outlines_in_the_panel(user):
    user.desktop.application.load(ROOT / "Testing/released/scene/slice.mrb")
    user.waitUntilIdle()
    assert user.ui.statusLabel.text == "Corrected, 3 of 20 frames reviewed."
    assert user.view.logic.GetBackgroundLayer().GetVolumeNode() is user.logic.images.proxy
    assert (
        user.logic.functionNodes().numbers()
        == np.load(ROOT / "Testing/released/scene/slice.npz")["numbers"].tolist()
    )
    assert not user.logic.startContour().GetDisplayNode().GetHandlesInteractive()
