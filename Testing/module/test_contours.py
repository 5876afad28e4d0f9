"""The contour and the clicks, in the Logic and with the mouse."""

import numpy as np
import pytest

import kidney_unls
from host.nodes import addCurve
from host.scene import Application
from kidney_unls.core.arrays import dice
from KidneyUNLSLib import KidneyUNLSLogic
from KidneyUNLSLib.Scene.Contours import controlPoints
from support import circle, phantom, reordered


def middleOf(images, mask):
    return images.toWorld(np.argwhere(mask).mean(axis=0)[None])[0]


def test_prompts_give_what_the_engine_gives_are_saved_and_undone(application, logic, tmp_path):
    truth = phantom(frames=3, size=96, slices=15, step_s=15)
    series = reordered(truth.series, (0, 1, 2), (1, 0, 0))
    centre = np.argwhere(truth.labels[2, ::-1] == 2).mean(axis=0).round()
    points = circle(series, centre, 62, 12)
    result = logic.segmentContour(logic.addSeries(series), points, 2, 2)
    first = kidney_unls.segment_contour(series, points, 2, 2)
    assert np.array_equal(logic.labels(), first.labels)

    application.save(tmp_path / "a.mrb")
    (later := Application()).load(tmp_path / "a.mrb")
    again = KidneyUNLSLogic(later.scene)
    again.frame = 2
    assert controlPoints(again.kidneyContour(2)) == pytest.approx(points, abs=0.01)
    pole = points.mean(axis=0) + np.array([0.3, 0.2, 35.1])
    again.refine(None, None, pole, 2, 2, include=False)
    assert np.array_equal(
        again.labels(), kidney_unls.refine(series, first, pole, 2, 2, False).labels
    )
    assert not np.array_equal(again.labels(), first.labels)
    again.undo()
    assert np.array_equal(again.labels(), first.labels)
    with pytest.raises(kidney_unls.KidneyUNLSError, match="another series"):
        logic.segmentContour(
            logic.addSeries(phantom().series), addCurve(logic.scene, points), 0, 1, result
        )


def test_one_click_rescues_a_graft_without_an_automatic_result(user):
    graft = phantom(graft=True)
    user.logic.addSeries(graft.series)
    user.logic.setUpViews()
    user.waitUntilIdle()
    user.click((3, "contourButton"))
    user.point(middleOf(user.logic.images, graft.labels[user.logic.frame] > 0))
    home = user.logic.frame
    user.waitUntil(lambda: not user.player.active)
    labels = user.logic.labels()
    assert dice(labels == 3, graft.labels > 0) > 0.9
    # The front travels once, and then each frame shows what is saved.
    run = user.logic.watch(3)
    assert (
        [frame for frame, *_ in run[: -len(labels)]]
        == [home] * (len(run) - len(labels))
        > [home] * 10
    )
    for frame, box, mask in run[-len(labels) :]:
        assert np.array_equal(labels[frame][box] == 3, mask)
    user.ui.advancedSection.collapsed = False
    user.click("stepButton")
    assert (user.pixelsNear((255, 240, 60)) > 100, user.player.playing) == (True, False)
    user.click("stopButton")
    user.ui.advancedSection.collapsed = True
    user.waitUntilIdle()
    assert (user.logic.frame, user.ui.rows[3].sizeLabel.text[-3:]) == (home, "cm\u00b2")


def test_dragging_a_contour_changes_that_kidney_alone(segmented):
    user, before = segmented, segmented.logic.labels()
    user.pause(250)  # contours show once the frame rests
    corners = controlPoints(user.logic.kidneyContour(1))
    lowest = corners[:, 2].argmin()
    user.drag(corners[lowest], 0, 25)
    user.waitUntilIdle()
    contour = user.logic.result().evidence.kidney(1).contour
    assert np.flatnonzero(np.linalg.norm(contour.points - corners, axis=1) > 0.1).tolist() == [
        lowest
    ]
    assert np.array_equal(user.logic.labels() == 2, before == 2)
    assert not np.array_equal(user.logic.labels() == 1, before == 1)
    user.click("undoButton")
    assert np.array_equal(user.logic.labels(), before)
    assert controlPoints(user.logic.kidneyContour(1)) == pytest.approx(corners)


def test_drawing_and_clicking_with_the_keys(segmented):
    user, before = segmented, segmented.logic.labels()
    corners = controlPoints(user.logic.kidneyContour(2))
    user.click((2, "removeButton"))
    user.press("2")
    user.press("D")
    assert (user.ui.rows[2].drawButton.checked, "right-click" in user.ui.hintLabel.text) == (
        True,
        True,
    )
    user.draw(corners)
    assert dice(user.logic.labels() == 2, before == 2) > 0.93
    place = np.argwhere(user.logic.labels()[user.logic.frame] == 2)[40]
    user.press("X")
    user.point(user.logic.images.toWorld(place[None])[0])
    assert user.logic.labels()[user.logic.frame, *place] == 0
    assert len(user.logic.result().evidence.kidney(2).prompts) == 2

    user.click((1, "drawButton"))
    user.agrees = False
    user.draw(corners)
    assert "other side" in user.messages.pop()
    assert np.array_equal(user.logic.labels() == 1, before == 1)
