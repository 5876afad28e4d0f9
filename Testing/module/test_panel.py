import os
import signal
import sys
import types

import numpy as np
import pytest

from host.user import User, pythonqt
from kidney_unls import read_series
from kidney_unls.core.arrays import dice
from kidney_unls.io.volumes import write_nifti
from KidneyUNLSLib import Dependencies, SceneSeries
from KidneyUNLSLib.Nodes import voxelsOf
from support import agreement, phantom, real, score, series_path


@pytest.fixture(scope="module")
def desktop():
    from host.desktop import Desktop

    desktop = Desktop()
    yield desktop
    desktop.widget.cleanup()


@pytest.fixture
def user(desktop):
    pythonqt.faults.clear()
    user = User(desktop)
    yield user
    assert not pythonqt.faults
    assert not user.messages


@pytest.fixture
def segmented(user, tmp_path):
    """A short series, segmented without the animation."""
    write_nifti(path := tmp_path / "series.nii", phantom().series.pixels, phantom().series.affine)
    user.path = path
    user.click("openFileButton")
    user.click("watchCheck")
    user.click("segmentButton")
    return user


def labels(user):
    logic = user.widget.logic
    return logic.runner.run(logic.result().labels())


def controlPoints(curve):
    return np.array(
        [curve.GetNthControlPointPositionWorld(n) for n in range(curve.GetNumberOfControlPoints())]
    )


def pixelsNear(user, colour):
    return int((np.abs(user.view.picture().astype(int) - colour).sum(axis=-1) < 30).sum())


def watch(user, until):
    """The different fronts that were shown meanwhile."""
    fronts, show = [], user.logic.showIterate
    user.logic.showIterate = lambda iterate: (
        iterate and fronts.append(iterate[1].tobytes()),
        show(iterate),
    )
    user.waitUntil(until)
    del user.logic.showIterate
    return set(fronts)


def test_the_host_is_as_strict_as_pythonqt(user):
    with pytest.raises(TypeError):
        user.ui.segmentButton.text()
    with pytest.raises(TypeError):
        user.ui.segmentButton.setText(text="x")
    with pytest.raises(AttributeError):
        user.ui.segmentButton.ours = 1
    assert not user.ui.segmentButton.connect("clicked(int)", print)
    user.ui.cancelButton.connect("clicked()", lambda: 1 / 0)
    user.ui.cancelButton.click()
    assert len(pythonqt.faults) == 2
    pythonqt.faults.clear()


@pytest.mark.parametrize(("case", "least"), [("pisa", 0.95), ("volunteer3d", 0.93)])
def test_three_clicks_on_a_real_series_and_a_drag(user, tmp_path, case, least):
    assert (user.ui.segmentButton.enabled, user.ui.segmentButton.toolTip) == (
        False,
        "Choose a series first.",
    )
    user.path = series_path(case)
    user.click("openFolderButton" if case == "pisa" else "openFileButton")
    user.click("segmentButton")
    user.waitUntil(lambda: "iterate 5" in user.panel.player.status)
    assert pixelsNear(user, (255, 240, 60)) > 300
    user.path = tmp_path / "labels"
    user.click("exportButton")
    exported = read_series(tmp_path / "labels.nii.gz").pixels
    assert score(exported, real(case)[1])["dice"] > least
    assert min(pixelsNear(user, colour) for colour in ((240, 120, 30), (60, 170, 240))) > 100
    assert user.ui.reviewLabel.text.startswith("Automatic")

    contour = user.logic.startContour()
    before = controlPoints(contour)
    user.drag(before[0], -60, 10)
    assert (
        np.linalg.norm(controlPoints(contour) - before, axis=1).round().astype(bool).tolist()
        == [True] + [False] * 7
    )
    assert len(watch(user, lambda: not user.panel.player.active)) >= 20
    assert np.array_equal(labels(user), exported)


def test_each_step_by_hand(user):
    user.click("sampleButton")
    assert "60 frames of 192" in user.ui.seriesLabel.text
    user.click("networkButton")
    overlay = user.logic.node("Overlay")
    assert user.view.logic.GetSliceCompositeNode().GetForegroundVolumeID() == overlay.GetID()
    first = voxelsOf(overlay.GetImageData()).copy()
    user.ui.frameSlider.value = 31
    user.pause(30)
    assert 0.7 < dice(first > 0.5, voxelsOf(overlay.GetImageData()) > 0.5) < 1

    user.click("stepButton")
    user.waitUntil(lambda: "iterate 1 of" in user.panel.player.status)
    user.click("stepButton")
    user.pause(200)
    assert "Frame 31, iterate 2 of" in user.ui.evolveLabel.text
    user.click("playButton")
    user.waitUntil(lambda: user.logic.frame == 32)
    user.click("playButton")
    assert user.ui.playButton.text == "Play"
    user.click("skipButton")
    assert set(np.unique(labels(user))) == {0, 1, 2}
    assert user.logic.node("Front") is None


def test_the_contour_moves_whole_and_can_be_drawn_anew(segmented):
    user, contour = segmented, segmented.logic.startContour()
    before = controlPoints(contour)
    user.drag(before.mean(axis=0), 40, 30)
    moved = controlPoints(contour) - before
    assert np.ptp(moved, axis=0).max() < 0.01 < 10 < np.linalg.norm(moved[0])
    assert user.panel.player.active
    user.click("drawContourButton")
    user.draw(
        corner := np.array([[130, 0, -130], [100, 0, -130], [100, 0, -160], [130, 0, -160.0]])
    )
    assert controlPoints(contour) == pytest.approx(corner, abs=1)
    assert len(watch(user, lambda: not user.panel.player.active)) >= 20


def test_dragging_an_outline_corrects_every_frame_and_can_be_undone(segmented):
    user, before = segmented, labels(segmented)
    user.click("outlineButton")
    points = controlPoints(user.logic.node("Outline"))
    user.drag(points[points[:, 0].argmax()], -35, 0)
    user.click("applyButton")
    outermost = [
        np.array([np.nonzero(f == 1)[2].min() for f in one]) for one in (before, labels(user))
    ]
    assert (outermost[1] <= outermost[0] - 3).all()
    user.click("undoButton")
    assert np.array_equal(labels(user), before)
    assert user.ui.undoButton.toolTip == "There is no correction to undo."


def test_removing_drawing_and_relabelling_a_kidney(segmented):
    user, before = segmented, labels(segmented)
    user.click("outlineButton")
    points = controlPoints(user.logic.node("Outline"))
    user.click("discardButton")
    user.click("removeButton")
    assert not (labels(user) == 1).any()
    user.ui.kidneyCombo.currentIndex = 0
    user.click("outlineButton")
    user.draw(points)
    user.click("applyButton")
    assert agreement(labels(user), before) > 0.93
    user.ui.newLabelCombo.currentIndex = 2
    user.click("relabelButton")
    assert "transplant" in user.ui.reviewLabel.text


def test_segment_editor_review_and_a_second_run(segmented, desktop, paint):
    user = segmented
    user.click("editorButton")
    assert (desktop.editor.segmentId, desktop.editor.volume.GetImageData().GetDimensions()) == (
        "right",
        (144, 144, 1),
    )
    smaller = (labels(user)[user.logic.frame] == 1) & (np.arange(144) < 78)[:, None]
    paint(desktop.editor.segmentation, "right", smaller, phantom().series.affine)
    edited = user.logic.node("Result")
    user.click("segmentButton")
    user.choose("resultSelector", edited)
    assert np.array_equal(labels(user)[user.logic.frame] == 1, smaller)
    user.click("applyButton")
    user.click("reviewedCheck")
    assert user.ui.reviewLabel.text.startswith("Reviewed")


def test_next_doubtful_jumps_to_the_flagged_frame(user, tmp_path):
    pixels = phantom().series.pixels.copy()
    pixels[3] = np.roll(pixels[3], 40, axis=1)
    write_nifti(path := tmp_path / "a.nii", pixels, phantom().series.affine)
    user.path = path
    user.click("openFileButton")
    user.click("segmentButton")
    user.click("doubtButton")
    assert (user.logic.frame, "kidney" in user.ui.doubtLabel.text) == (3, True)
    user.click("frameReviewedCheck")
    assert not user.ui.doubtButton.enabled


def test_export_asks_before_overwriting(segmented, tmp_path):
    user = segmented
    (target := tmp_path / "x.nii.gz").write_text("earlier")
    user.path, user.agrees = tmp_path / "x", False
    user.click("exportButton")
    assert target.read_text() == "earlier"
    user.agrees, user.ui.framesCombo.currentIndex = True, 1
    user.click("exportButton")
    user.waitUntilIdle()
    assert np.array_equal(read_series(target).pixels[0], labels(user)[user.logic.frame])
    assert ["Overwrite" in user.messages.pop() for _ in range(2)] == [True, True]
    user.ui.formatCombo.currentIndex = 4
    user.click("exportButton")
    assert user.desktop.scene.GetFirstNodeByClass("vtkMRMLLabelMapVolumeNode")


def test_function_times_artery_and_report(segmented, tmp_path):
    user = segmented
    user.ui.functionSection.collapsed = False
    user.click("measureButton")
    assert user.ui.numbersTable.item(5, 1).text() == "The frame times are unknown."
    user.type("timesEdit", "3,0")
    assert float(user.ui.numbersTable.item(5, 1).text()) == pytest.approx(20, abs=3)
    user.click("arteryButton")
    user.draw(np.array([[-15, 0, 150], [-25, 0, 150], [-25, 0, 165], [-15, 0, 165.0]]))
    assert np.argwhere(user.logic.functionNodes().regions() == 10).mean(axis=0) == pytest.approx(
        (0, 8.5, 79.5), abs=0.5
    )
    assert pixelsNear(user, (110, 130, 235)) > 50
    user.ui.overlayCombo.currentIndex = 3
    user.type("reportLabelEdit", "Study <7>")
    user.path = tmp_path / "report.html"
    user.click("reportButton")
    assert user.opened == [str(user.path)]
    assert "Study &lt;7&gt;" in user.path.read_text()
    user.click("plotButton")


@pytest.mark.parametrize("mishap", ["cancel", "kill", "delete", "close"])
def test_a_mishap_mid_run_leaves_a_usable_panel(segmented, mishap):
    user, before, scene = segmented, labels(segmented), segmented.desktop.scene
    user.ui.methodCombo.currentIndex = 1
    user.click("segmentButton", wait=False)
    user.waitUntil(lambda: "BCD-UNet" in user.ui.progressBar.format)
    assert user.ui.exportButton.toolTip == "Wait for the running step, or cancel it."
    result = user.logic.node("Result")
    {
        "cancel": lambda: user.click("cancelButton"),
        "kill": lambda: os.kill(user.panel.runner._process.processId(), signal.SIGTERM),
        "delete": lambda: scene.RemoveNode(user.logic.series),
        "close": scene.Clear,
    }[mishap]()
    user.waitUntilIdle()
    if mishap in ("kill", "delete"):
        assert {"kill": "process stopped", "delete": "no longer in the scene"}[
            mishap
        ] in user.messages.pop()
    if mishap in ("cancel", "kill"):
        assert np.array_equal(labels(user), before)
    assert (result.GetScene() is None) == (mishap == "close")
    user.click("sampleButton")
    user.click("segmentButton")
    assert labels(user).shape[0] == 60


def test_a_saved_scene_reopens_in_the_panel(segmented, desktop, tmp_path):
    user, before = segmented, labels(segmented)
    user.ui.lambda1Spin.value = 3
    user.click("stepButton")
    user.waitUntil(lambda: user.panel.player.status)
    desktop.application.save(tmp_path / "scene.mrb")
    desktop.scene.Clear()
    user.waitUntilIdle()
    assert (user.ui.lambda1Spin.value, user.ui.exportButton.enabled) == (6, False)
    desktop.application.load(tmp_path / "scene.mrb")
    user.waitUntilIdle()
    assert (user.ui.lambda1Spin.value, user.ui.exportButton.enabled) == (3, True)
    assert np.array_equal(labels(user), before)
    assert pixelsNear(user, (240, 120, 30)) > 100
    user.click("resetContourButton")
    assert len(watch(user, lambda: not user.panel.player.active)) >= 20
    user.ui.advancedSection.collapsed = False
    user.click("resetButton")
    assert user.ui.lambda1Spin.value == 6


def test_a_series_already_in_the_scene_is_offered(user):
    series = user.widget.logic.runner.run(
        SceneSeries.addSeries(user.desktop.scene, phantom().series, "s")
    )
    user.waitUntilIdle()
    assert user.ui.seriesSelector.currentNode() is series
    assert user.ui.segmentButton.enabled


def test_an_ambiguous_folder_offers_its_series_and_a_bad_one_says_why(user, tmp_path):
    user.path = tmp_path
    user.click("openFolderButton")
    assert "holds no DICOM" in user.messages.pop()
    for name, frames in (("a.nii", 3), ("b.nii", 5)):
        write_nifti(tmp_path / name, phantom().series.pixels[:frames], phantom().series.affine)
    user.click("openFolderButton")
    user.ui.choiceCombo.currentIndex = 1
    user.click("choiceButton")
    assert "5 frames" in user.ui.seriesLabel.text


def test_missing_packages_are_installed_after_asking_with_slicers_own_pinned(user, monkeypatch):
    missing, calls, answers = ["nibabel>=5.3"], [], [True, False]
    monkeypatch.setattr(Dependencies, "missingRequirements", lambda: list(missing))

    def pip_install(arguments):
        with open(arguments[1]) as pins:  # noqa: PTH123
            calls.append((arguments[2:], f"numpy=={np.__version__}\n" in pins.read()))
        missing.clear()

    monkeypatch.setattr("slicer.util.pip_install", pip_install, raising=False)
    monkeypatch.setattr("slicer.util.confirmOkCancelDisplay", lambda _: answers.pop())
    user.click("sampleButton")
    assert (calls, user.logic.node("Series")) == ([], None)
    user.click("sampleButton")
    user.click("segmentButton")
    assert calls == [(["nibabel>=5.3"], True)]


def test_reload_and_test(user):
    module = sys.modules["KidneyUNLS"]
    module.KidneyUNLS(description := types.SimpleNamespace())
    module.KidneyUNLSTest().runTest()
    assert "research" in description.helpText
    assert module.KidneyUNLSLogic is type(user.logic)
