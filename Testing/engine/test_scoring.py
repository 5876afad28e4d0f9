import numpy as np
import pytest

from kidney_unls import KidneyUNLSError, Series, evaluate

AFFINE = np.diag([2.0, 2, 5, 1])


def boxes(frames=2, shift=0):
    labels = np.zeros((frames, 4, 20, 40), np.uint8)
    labels[:, 1:3, 5:15, 2 + shift : 12 + shift] = 1
    labels[:, 1:3, 5:15, 25:35] = 2
    return labels


def scores(labels, reference, first=1):
    return evaluate(Series(labels, AFFINE), Series(reference, AFFINE), first)


def test_overlap_and_distance_by_hand():
    found = scores(boxes(shift=2), boxes())
    right = found["per_kidney"]["right"]
    assert (right["dice"], right["iou"], right["hd95_mm"]) == pytest.approx((0.8, 8 / 12, 4))
    assert (found["dice"], found["dice_sd"], found["hd95_mm"], found["count"]) == pytest.approx(
        (0.9, 0.1, 2, 4)
    )
    assert found["pre_contrast"]["count"] == 2


def test_a_partly_labelled_frame_is_scored_by_slice():
    reference, labels = boxes(), boxes()
    reference[0], reference[1, [0, 3]] = 255, 255
    labels[:, 0], labels[1, 2, 5:10, 2:12] = 1, 0
    found = scores(labels, reference)
    assert (found["count"], found["dice"]) == pytest.approx((4, (3 + 2 / 3) / 4))
    assert found["pre_contrast"]["dice"] is None


def test_missed_and_false_kidneys_count():
    labels = boxes()
    labels[labels == 2] = 3
    found = scores(labels, boxes())
    assert (found["dice"], found["unmatched"]) == pytest.approx((1 / 3, 4))
    assert found["per_kidney"]["left"]["hd95_mm"] == pytest.approx(np.linalg.norm([20, 40, 80]))


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(KidneyUNLSError, match="voxels"):
        scores(boxes(3), boxes())
    with pytest.raises(KidneyUNLSError, match="values other than"):
        scores(boxes() * 7, boxes())
    with pytest.raises(KidneyUNLSError, match="different grid"):
        evaluate(Series(boxes(), np.diag([-2.0, 2, 5, 1])), Series(boxes(), AFFINE))
    with pytest.raises(KidneyUNLSError, match="nothing to score"):
        scores(boxes() * 0, boxes() * 0)
