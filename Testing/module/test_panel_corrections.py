"""The panel's corrections, made with the mouse."""

import numpy as np

from host.nodes import paint
from kidney_unls import read_series
from KidneyUNLSLib.Scene.Contours import controlPoints
from support import agreement, phantom


def test_a_dragged_outline_stays_with_its_frame_and_is_exported(segmented, tmp_path):
    user, before = segmented, segmented.logic.labels()
    user.ui.frameSlider.value = 2
    user.click("rightOutlineAction")
    points = controlPoints(curve := user.logic.review().curve.node)
    user.drag(points[points[:, 0].argmax()], -35, 0)
    user.ui.frameSlider.value = 9
    user.waitUntilIdle()
    assert (curve.GetDisplayVisibility(), "frame 2" in user.ui.hintLabel.text) == (0, True)
    user.path = tmp_path / "labels"
    user.click("allNiftiAction")
    exported = read_series(tmp_path / "labels.nii.gz").pixels
    outermost = [np.array([np.nonzero(f == 1)[2].min() for f in one]) for one in (before, exported)]
    assert (outermost[1] <= outermost[0] - 3).all()
    assert user.logic.result().evidence.edited_frames == [2]
    assert user.ui.statusLabel.text == "Corrected, not reviewed."
    user.press("Ctrl+Z")
    assert np.array_equal(user.logic.labels(), before)
    assert user.ui.undoButton.toolTip == "There is no correction to undo."


def test_removing_drawing_and_relabelling_a_kidney(segmented):
    user, before = segmented, segmented.logic.labels()
    user.click("rightOutlineAction")
    points = controlPoints(user.logic.review().curve.node)
    user.click("discardButton")
    user.click((1, "removeButton"))
    assert (user.ui.rows[1].sizeLabel.text, user.ui.numbersTable.columnCount) == ("none", 2)
    user.click("rightOutlineAction")
    user.draw(points)
    user.click("applyButton")
    assert agreement(user.logic.labels(), before) > 0.93
    user.click("rightAsTransplantAction")
    assert user.logic.review().labels == [2, 3]


def test_a_label_on_the_wrong_side_is_confirmed_first(segmented):
    user, before = segmented, segmented.logic.labels()
    user.agrees = False
    user.click("leftAsRightAction")
    assert "other side" in user.messages.pop()
    assert np.array_equal(user.logic.labels(), before)
    user.agrees = True
    user.click("leftAsRightAction")
    assert np.array_equal(user.logic.labels() == 1, before == 2)
    assert "other side" in user.messages.pop() and "other side" in user.ui.flagLabel.text  # noqa: PT018


def test_painting_one_kidney_as_the_other_never_gives_two_of_a_side(segmented):
    user, logic = segmented, segmented.logic
    both, proxy = logic.labels()[logic.frame] > 0, logic.result().proxy
    paint(proxy, "right", np.zeros_like(both), phantom().series.affine)
    paint(proxy, "left", both, phantom().series.affine)
    user.ui.frameSlider.value = 0
    user.waitUntilIdle()
    user.click("applyButton")
    assert "left kidney" in user.messages.pop().lower()
    assert logic.review().labels == [1, 2]


def test_segment_editor_review_and_a_second_run(segmented, desktop):
    user, logic = segmented, segmented.logic
    user.click("rightPaintAction")
    proxy, edited = desktop.editor.segmentation, logic.resultNode
    reference = proxy.GetNodeReference(proxy.GetReferenceImageGeometryReferenceRole())
    assert (desktop.editor.segmentId, reference) == ("right", desktop.editor.volume)
    smaller = (logic.labels()[frame := logic.frame] == 1) & (np.arange(144) < 78)[:, None]
    paint(proxy, "right", smaller, phantom().series.affine)
    desktop.openModule()
    user.waitUntilIdle()
    user.click("segmentButton")
    user.choose("resultCombo", edited.GetName())
    assert np.array_equal(logic.labels()[frame] == 1, smaller)
    user.click("applyButton")
    user.click("reviewedCheck")
    assert user.ui.statusLabel.text == "Corrected and reviewed."
