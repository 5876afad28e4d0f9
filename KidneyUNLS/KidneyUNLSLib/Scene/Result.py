"""A result in the scene: a sequence of segmentations, and what is kept beside it."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import slicer

from kidney_unls import __version__
from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import Evidence, Kidney
from kidney_unls.io.evidence import load_evidence
from kidney_unls.worker.frames import Cropped
from kidney_unls.worker.jobs import Outlines

from . import Browsing
from .Nodes import (
    Node,
    freeName,
    removeNode,
    requirePresent,
    setSegmentation,
    storeBytes,
    storedBytes,
    storedJson,
    storeJson,
)
from .Roles import EVIDENCE, IS_RESULT, findProxy, ownStore, segmentationsOf
from .SceneSeries import FINGERPRINT, HANDEDNESS, SceneSeries, handednessOf
from .Segments import KIDNEYS, makeSegmentation, readLabels, stamp

SERIES = "KidneyUNLS.Series"
OUTLINE = "KidneyUNLS.Outline"
FILL_OPACITY = 0.15
# Checksums of each frame's labels: as the engine made them, and as the user last approved them.
_COMPUTED, _REVIEWED = "KidneyUNLS.Computed", "KidneyUNLS.Reviewed"


@dataclass(frozen=True)
class State:
    """All that a correction changes."""

    outlines: Outlines  # as shown
    stored: bytes  # their evidence
    computed: list[int]  # the checksums of the frames before any painting

    @classmethod
    def made(cls, outlines: Outlines, stored: bytes) -> State:
        return cls(outlines, stored, outlines.checksums)

    @property
    def painted(self) -> list[int]:
        """The frames edited in Segment Editor and not yet spread."""
        pairs = enumerate(zip(self.outlines.checksums, self.computed, strict=True))
        return [number for number, (shown, computed) in pairs if shown != computed]

    def withPaintingOf(self, other: State) -> State:
        frames = list(self.outlines.frames)
        for number in other.painted:
            frames[number] = other.outlines.frames[number]
        return replace(self, outlines=replace(self.outlines, frames=frames))


class Result:
    def __init__(self, node: Node) -> None:
        if node is None or not node.GetAttribute(IS_RESULT):
            raise KidneyUNLSError("There is no KidneyUNLS result. Segment the series first.")
        self.node = node
        self.history: list[State] = []  # for undo
        self._loaded: tuple[Node, Evidence, bytes] | None = None
        self._frames: dict[int, tuple[object, Cropped]] = {}

    @classmethod
    def add(cls, series: SceneSeries, state: State) -> Generator[None, None, Result]:
        """A new result that follows the series' browser."""
        node, empty = slicer.vtkMRMLSequenceNode(), slicer.vtkMRMLSegmentationNode()
        node.SetAttribute(IS_RESULT, __version__)
        storeJson(node, HANDEDNESS, series.handedness)
        Browsing.copyIndex(series.node, node)
        empty.SetName("Kidneys")
        for frame in range(series.shape[0]):
            node.SetDataNodeAtValue(empty, series.node.GetNthIndexValue(frame))
            yield None
        built = yield from _build(dict(enumerate(state.outlines.frames)), series)
        requirePresent(series.node, "series")
        scene = series.node.GetScene()
        if not series.tag:  # Slicer loaded it
            series.node.SetAttribute(FINGERPRINT, state.outlines.evidence.images)
        node.SetName(freeName(scene, f"Kidneys {series.tag}".strip()))
        scene.AddNode(node).SetNodeReferenceID(SERIES, series.node.GetID())
        result = cls(node)
        result._adopt(state, built)
        return result

    def change(self, before: State, after: State) -> Generator[None, None, None]:
        """Show another state. Painting done since `before` was read is never overwritten."""
        old, new = before.outlines.frames, after.outlines.frames
        changed = {n: frame for n, frame in enumerate(new) if frame.checksum != old[n].checksum}
        built = yield from _build(changed, self.series)
        requirePresent(self.node, "result")
        if self.state.outlines.checksums != before.outlines.checksums:
            raise KidneyUNLSError(
                "The outlines were edited meanwhile, so they were left as they are."
            )
        self._adopt(after, built)

    def remove(self) -> None:
        removeNode(ownStore(self.node, EVIDENCE))
        removeNode(self.node.GetNodeReference(OUTLINE))
        Browsing.removeSequence(self.node)

    @property
    def series(self) -> SceneSeries:
        if (node := self.node.GetNodeReference(SERIES)) is None:
            raise KidneyUNLSError("The series of this result is no longer in the scene.")
        return SceneSeries(node, storedJson(self.node, HANDEDNESS))

    @property
    def proxy(self) -> Node:
        """Made again if it was deleted."""
        if (proxy := findProxy(self.node)) is None:
            self._removeOldProxies()
            # It then shares each frame's segments, so Segment Editor's work is kept.
            proxy = Browsing.follow(self.series.node, self.node, saveChanges=True)
            proxy.GetDisplayNode().SetOpacity2DFill(FILL_OPACITY)
            self.series.place(self.node, proxy)
        return proxy

    @property
    def evidence(self) -> Evidence:
        return self._load()[0]

    @property
    def state(self) -> State:
        for _ in self.read():
            pass
        evidence, stored = self._load()
        frames = [self._frames[number][1] for number in range(evidence.shape[0])]
        return State(Outlines(frames, evidence), stored, storedJson(self.node, _COMPUTED))

    def read(self) -> Generator[None, None, None]:
        """Read the frames that have changed since they were last read."""
        series, evidence = self.series, self.evidence
        if (
            not series.shape
            == evidence.shape
            == (self.node.GetNumberOfDataNodes(), *series.shape[1:])
        ):
            raise KidneyUNLSError(
                "The series has changed size since it was segmented. Segment again."
            )
        if handednessOf(series.worldAffine) != handednessOf(evidence.affine):
            raise KidneyUNLSError("The series was mirrored since it was segmented. Segment again.")
        for number in range(series.shape[0]):
            if self._readFrame(number, series):
                yield None

    def frameLabels(self, frame: int) -> Array:
        series = self.series
        if frame not in range(self.node.GetNumberOfDataNodes()):
            raise KidneyUNLSError(f"The result has no frame {frame}.")
        self._readFrame(frame, series)
        return self._frames[frame][1].whole(series.shape)

    def shifts(self, kidney: Kidney, source: int) -> Array:
        """How far a kidney has moved from frame `source` on each frame, in whole voxels (k, j, i)."""
        motion = self.evidence.motion_mm(kidney)
        steps = np.linalg.solve(self.evidence.affine[:3, :3], (motion - motion[source]).T)
        return np.rint(steps.T[:, ::-1]).astype(int)

    def markComputed(self, checksums: list[int]) -> None:
        """Frames with other checksums count as painted on."""
        storeJson(self.node, _COMPUTED, checksums)

    def holdsWork(self) -> bool:
        """Whether the user has edited or reviewed anything."""
        try:
            return bool(self.state.painted or self.evidence.corrected or self._approved())
        except KidneyUNLSError:  # segments of their own, for one
            return True

    def reviewedFrames(self) -> list[int]:
        """A frame stops being reviewed when its outlines change."""
        approved = self._approved()
        return [n for n, now in enumerate(self.state.outlines.checksums) if approved.get(n) == now]

    def setReviewed(self, frames: Iterable[int], reviewed: bool) -> None:
        approved, checksums = self._approved(), self.state.outlines.checksums
        for frame in frames:
            if frame not in range(len(checksums)):
                raise KidneyUNLSError(f"The result has no frame {frame}.")
            approved.pop(int(frame), None)
            if reviewed:
                approved[int(frame)] = checksums[frame]
        storeJson(self.node, _REVIEWED, approved)

    def _readFrame(self, number: int, series: SceneSeries) -> bool:
        """Whether it had changed."""
        segmentation = self.node.GetNthDataNode(number).GetSegmentation()
        if changed := self._frames.get(number, (None,))[0] != (current := stamp(segmentation)):
            labels = readLabels(segmentation, series.affine, series.shape[1:], KIDNEYS)
            self._frames[number] = current, Cropped.of(labels)
        return changed

    def _removeOldProxies(self) -> None:
        """Those of a deleted browser, which would go on showing one frame."""
        own = segmentationsOf(self.node)
        for node in list(self.node.GetScene().GetNodesByClass("vtkMRMLSegmentationNode")):
            if node.GetSegmentation() in own:
                removeNode(node)

    def _approved(self) -> dict[int, int]:
        return {int(n): checksum for n, checksum in storedJson(self.node, _REVIEWED, {}).items()}

    def _load(self) -> tuple[Evidence, bytes]:
        holder = self.node.GetNodeReference(EVIDENCE)
        if self._loaded is None or self._loaded[0] is not holder:
            if (stored := storedBytes(self.node, EVIDENCE)) is None:
                raise KidneyUNLSError("This result has lost the data behind it. Segment again.")
            self._loaded = holder, load_evidence(stored), stored
        return self._loaded[1:]

    def _adopt(self, state: State, built: dict[int, Any]) -> None:
        storeBytes(self.node, EVIDENCE, state.stored)
        self._loaded = self.node.GetNodeReference(EVIDENCE), state.outlines.evidence, state.stored
        for number, segmentation in built.items():
            setSegmentation(self.node.GetNthDataNode(number), segmentation)
            self._frames[number] = stamp(segmentation), state.outlines.frames[number]
        self.node.StorableModified()
        proxy = self.proxy
        setSegmentation(proxy, self.node.GetNthDataNode(self.series.frame).GetSegmentation())
        self.markComputed(state.computed)


def _build(
    frames: dict[int, Cropped], series: SceneSeries
) -> Generator[None, None, dict[int, Any]]:
    built = {}
    for number, frame in frames.items():
        built[number] = makeSegmentation(
            frame.box, frame.values, series.affine, series.shape[1:], KIDNEYS
        )
        yield None
    return built
