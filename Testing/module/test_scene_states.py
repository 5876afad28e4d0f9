"""Seeded walks through what a reader does, against a plain record of what they have seen."""

import random
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pytest

from host.nodes import paint
from host.scene import Application, loggedErrors
from kidney_unls import Series, read_series
from KidneyUNLSLib import KidneyUNLSLogic
from KidneyUNLSLib.Scene.Contours import controlPoints, setPoints
from KidneyUNLSLib.Scene.Nodes import removeNode
from KidneyUNLSLib.Scene.Roles import findProxy, resultNodes
from support import phantom, reordered

FRAMES = 3


@cache
def patient(number):
    """Slices and volumes, each of either handedness."""
    series = phantom(
        frames=FRAMES, size=64, slices=(1, 7)[number // 2], step_s=15, seed=number
    ).series
    return reordered(series, (0, 1, 2), (number % 2, 0, 0))


@dataclass
class Seen:
    series: Series
    labels: np.ndarray
    approved: dict = field(default_factory=dict)  # frames' labels when they were marked
    painted: set = field(default_factory=set)
    earlier: list = field(default_factory=list)  # labels and painted frames, before each correction


class Reader:
    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.application = Application()
        self.logic = KidneyUNLSLogic(self.application.scene)
        self.seen, self.saved = {}, []

    @property
    def current(self):
        return self.seen[self.logic.resultNode]

    def segment(self):
        series = patient(self.random.randrange(4))
        result = self.logic.segment(self.logic.addSeries(series))
        self.seen[result] = Seen(series, self.logic.labels())

    def select(self):
        self.logic.selectResult(self.random.choice(list(self.seen)))

    def scrub(self):
        self.logic.images.browser.SetSelectedItemNumber(self.random.randrange(FRAMES))

    def paint(self):
        seen, frame = self.current, self.logic.frame
        mask = seen.labels[frame] == 2
        mask[:, np.argwhere(mask)[:, 1].min()] = False
        paint(self.logic.result().proxy, "left", mask, seen.series.affine)
        seen.labels[frame][(seen.labels[frame] == 2) & ~mask] = 0
        seen.painted.add(frame)

    def correct(self):
        seen, frame = self.current, self.logic.frame
        points = controlPoints(curve := self.logic.outlineCurve(1))
        setPoints(curve, points.mean(axis=0) + 1.2 * (points - points.mean(axis=0)))
        self.scrub()
        self.logic.correctOutline(1)
        after = self.logic.labels()
        assert frame in self.logic.result().evidence.edited_frames
        assert (after == 1).sum(axis=(1, 2, 3))[frame] > (seen.labels[frame] == 1).sum()
        assert all(np.array_equal(after[n] == 2, seen.labels[n] == 2) for n in seen.painted)
        seen.earlier.append((seen.labels, seen.painted))
        seen.labels, seen.painted = after, set()

    def contour(self):
        seen = self.current
        self.logic.segmentContour(None, self.logic.kidneyContour(1), None, 1, self.logic.resultNode)
        seen.earlier.append((seen.labels, seen.painted))
        seen.labels, seen.painted = self.logic.labels(), set()

    def undo(self):
        if (seen := self.current).earlier:
            self.logic.undo()
            labels, painted = seen.earlier.pop()
            labels[list(seen.painted)] = seen.labels[list(seen.painted)]
            seen.labels, seen.painted = labels, painted | seen.painted

    def review(self):
        self.logic.setReviewed(frames=[frame := self.logic.frame])
        self.current.approved[frame] = self.current.labels[frame].copy()

    def measure(self):
        self.logic.measureFunction()

    def export(self):
        (path,) = self.logic.exportLabelmaps(None, self.folder / "labels.nii", overwrite=True)
        assert np.array_equal(read_series(path).pixels, self.current.labels)
        assert read_series(path).same_grid(self.current.series)

    def deleteProxy(self):
        sequence = self.random.choice([self.logic.resultNode, self.logic.series])
        removeNode(findProxy(sequence))

    def deleteBrowser(self):
        self.logic.scene.RemoveNode(self.logic.images.browser)

    def deleteResult(self):
        if len(self.seen) > 1:
            del self.seen[result := self.logic.resultNode]
            self.logic.scene.RemoveNode(result)
            self.select()

    def save(self):
        self.application.save(path := self.folder / f"{len(self.saved)}.mrb")
        self.saved.append(
            (path, [_reopened(self.seen[node]) for node in resultNodes(self.logic.scene)])
        )

    def reopen(self):
        self.save()
        self.seen.clear()
        self._load(*self.saved[-1], clear=True)

    def importScene(self):
        if self.saved and len(self.seen) < 4:
            self._load(*self.random.choice(self.saved), clear=False)

    def _load(self, path, records, clear):
        self.application.load(path, clear)
        new = [node for node in resultNodes(self.logic.scene) if node not in self.seen]
        self.seen |= zip(new, map(_reopened, records), strict=True)

    def check(self):
        for node, seen in self.seen.items():
            result = self.logic.result(node)
            assert np.array_equal(self.logic.labels(node), seen.labels)
            assert np.array_equal(
                [result.series.pixels(n) for n in range(FRAMES)], seen.series.pixels
            )
            kept = [n for n, then in seen.approved.items() if np.array_equal(then, seen.labels[n])]
            assert result.reviewedFrames() == sorted(kept)
            if proxy := findProxy(node):
                assert (
                    proxy.GetSegmentation()
                    is node.GetNthDataNode(result.series.frame).GetSegmentation()
                )
                assert proxy.GetDisplayVisibility() <= (node is self.logic.resultNode)


def _reopened(seen):
    return Seen(seen.series, seen.labels.copy(), dict(seen.approved), set(seen.painted))


ACTIONS = [name for name in vars(Reader) if name[0] != "_" and name not in ("current", "check")]


@pytest.mark.parametrize("seed", range(2))
def test_whatever_is_done_each_result_stays_as_it_was_seen(tmp_path, seed):
    reader = Reader(tmp_path, seed)
    with loggedErrors() as errors:
        for action in ["segment", *reader.random.sample(2 * ACTIONS, 2 * len(ACTIONS))]:
            print(action)
            getattr(reader, action)()
            reader.check()
    assert not errors
