from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import kidney_unls
from kidney_unls import Flag, KidneyUNLSError, correct, relabel, remove_kidney
from kidney_unls.core.arrays import dice
from kidney_unls.editing.correction import new_conflicts, relabel_conflicts
from kidney_unls.io.evidence import dump_evidence, load_evidence
from kidney_unls.outlining import settle
from support import agreement, circle, phantom, segmented

VOLUME = {"slices": 21, "size": 96}


def without_lower_pole(labels):
    """The right kidney cut off 12 pixels above its own lowest point."""
    lowest = np.nonzero(labels == 1)[1].max()
    return np.where((labels == 1) & (np.arange(labels.shape[1]) > lowest - 12)[:, None], 0, labels)


def test_an_edit_is_kept_exactly_and_spreads():
    before = segmented()
    edit = without_lower_pole(before.labels[4])
    after = correct(phantom().series, before, 4, edit)
    assert np.array_equal(after.labels[4], edit)
    assert np.array_equal(after.labels == 2, before.labels == 2)
    for old, new in zip(before.labels, after.labels, strict=True):
        assert agreement(new, without_lower_pole(old)) > 0.95
    assert agreement(before.labels[4], edit) < 0.9
    restored = load_evidence(dump_evidence(after.evidence))
    assert np.array_equal(settle(restored).labels, after.labels)


def test_a_correction_does_not_solve_the_other_kidney_again():
    marked = replace(segmented(), labels=segmented().labels.copy())
    marked.labels[:7][marked.labels[:7] == 2] = 0
    assert np.array_equal(remove_kidney(marked, 1).labels == 2, marked.labels == 2)


def test_an_outline_can_grow_where_the_network_saw_nothing():
    series, before = phantom().series, segmented()
    edit = np.where(
        ndimage.binary_dilation(before.labels[4] == 2, iterations=3), 2, before.labels[4]
    )
    after = correct(series, before, 4, edit)
    sizes = (after.labels == 2).sum(axis=(1, 2, 3))
    assert sizes == pytest.approx((edit == 2).sum(), rel=0.04)


def test_moving_a_whole_outline_mends_that_frame_and_spares_the_others():
    before = segmented()
    edit = np.where(before.labels[4] == 2, 2, np.roll(before.labels[4] == 1, 5, axis=1))
    after = correct(phantom().series, before, 4, edit)
    assert agreement(after.labels[5:], before.labels[5:]) > 0.97


def test_earlier_edits_stand_after_later_ones():
    series = phantom().series
    first = correct(series, segmented(), 4, edit := without_lower_pole(segmented().labels[4]))
    second = correct(series, first, 9, without_lower_pole(first.labels[9]))
    assert np.array_equal(second.labels[4], edit)
    assert not (remove_kidney(second, 1).labels == 1).any()


def test_a_missed_kidney_is_followed_from_one_outline():
    truth, missed = phantom().labels, remove_kidney(segmented(), 2)
    after = correct(phantom().series, missed, 2, np.where(truth[2] == 2, 2, missed.labels[2]))
    assert min(dice(a == 2, b == 2) for a, b in zip(after.labels, truth, strict=True)) > 0.94


def test_in_a_volume_one_slice_is_enough_and_the_rest_is_flagged():
    truth, missed = phantom(**VOLUME).labels, remove_kidney(segmented(**VOLUME), 2)
    edit = missed.labels[8].copy()
    edit[10][truth[8, 10] == 2] = 2
    after = correct(phantom(**VOLUME).series, missed, 8, edit)
    assert np.array_equal(after.labels[8, 10], edit[10])
    assert dice(after.labels == 2, truth == 2) > 0.8
    assert after.evidence.kidneys[1].flags == (Flag.SLICES_ESTIMATED,)
    mended = after.labels[8].copy()
    mended[12] = truth[8, 12]
    again = correct(phantom(**VOLUME).series, after, 8, mended)
    assert Flag.SLICES_ESTIMATED in again.evidence.kidneys[1].flags


def test_erasing_or_repainting_a_kidney_changes_every_frame():
    series, before = phantom().series, segmented()
    frame = before.labels[3]
    assert set(np.unique(correct(series, before, 3, frame * (frame != 1)).labels)) == {0, 2}
    repainted = correct(series, before, 3, np.where(frame == 1, 3, frame))
    assert np.array_equal(repainted.labels == 3, before.labels == 1)


def test_changing_a_side_swaps_a_pair():
    assert np.array_equal(relabel(segmented(), 1, 2).labels == 1, segmented().labels == 2)
    with pytest.raises(KidneyUNLSError, match="left kidney already"):
        relabel(relabel(segmented(), 1, 3), 3, 2)


def test_a_label_against_the_kidneys_side_is_foreseen_and_stays_flagged():
    series, before = phantom().series, segmented()
    foreseen = relabel_conflicts(before.evidence, 1, 2)
    assert [(one.flag, one.label) for one in foreseen] == [(Flag.WRONG_SIDE, n) for n in (1, 2)]
    swapped = relabel(before, 1, 2)
    assert relabel(swapped, 1, 1).evidence.flags == foreseen
    assert relabel(swapped, 1, 2).evidence.flags == relabel_conflicts(before.evidence, 1, 3) == []

    lone = remove_kidney(before, 2)
    painted = correct(series, lone, 3, lone.labels[3] * 2)
    assert new_conflicts(lone.evidence, painted.evidence) == foreseen[1:]


def test_painting_right_as_left_cannot_make_two_left_kidneys():
    before = segmented()
    with pytest.raises(KidneyUNLSError, match="left kidney already"):
        correct(phantom().series, before, 3, np.where(before.labels[3], 2, 0))
    right, left = before.evidence.kidneys
    stored = replace(before.evidence, kidneys=(replace(right, label=2, side=None), left))
    assert [one.flag for one in stored.flags] == [Flag.SHARED_LABEL]


def test_a_correction_clears_only_the_flags_that_it_answers():
    series, whole = phantom().series, segmented()
    right = replace(whole.evidence.kidneys[0], flags=(Flag.KIND_UNKNOWN, Flag.UNSURE))
    flags = (Flag.NOISY, Flag.LEFT_OUT, Flag.ONE_NATIVE)
    before = settle(replace(whole.evidence, kidneys=(right,), series_flags=flags))

    def cleared(after):
        return {one.flag for one in before.evidence.flags} - {
            one.flag for one in after.evidence.flags
        }

    frame = whole.labels[4]
    assert cleared(correct(series, before, 4, frame)) == {Flag.LEFT_OUT, Flag.ONE_NATIVE}
    assert cleared(correct(series, before, 4, np.where(frame == 2, 3, frame))) == {Flag.LEFT_OUT}
    assert cleared(relabel(before, 1, 1)) == {Flag.KIND_UNKNOWN}
    assert cleared(correct(series, before, 4, without_lower_pole(before.labels[4]))) == {
        Flag.UNSURE
    }


def test_a_curve_becomes_the_outline():
    series = phantom().series
    points = circle(series, (0, 70, 42), 30)
    after = kidney_unls.correct_outline(series, segmented(), 0, points, 1)
    assert np.array_equal(
        after.labels[0] == 1, kidney_unls.inside_contour(points, series.affine, series.pixels.shape)
    )
    with pytest.raises(KidneyUNLSError, match="encloses no pixel"):
        kidney_unls.correct_outline(series, segmented(), 0, points + 900, 1)


def test_a_lone_kidney_that_is_relabelled_as_a_graft_lacks_no_partner():
    lone = remove_kidney(segmented(), 2)
    lone = replace(lone, evidence=replace(lone.evidence, series_flags=(Flag.ONE_NATIVE,)))
    assert relabel(lone, 1, 1).evidence.series_flags == (Flag.ONE_NATIVE,)
    assert relabel(lone, 1, 3).evidence.series_flags == ()
