"""A result in the scene: a sequence of segmentations, and what is kept beside it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable

import numpy as np
import slicer

from kidney_unls import __version__
from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.segmentation import Evidence, Segmentation
from kidney_unls.io.evidence import load_evidence

from . import Browsing
from .Nodes import Node, removeNode, requirePresent, storeBytes, storedBytes
from .Operations import Steps
from .SceneSeries import localAffine, shapeOf
from .Segments import KIDNEYS, makeSegmentation, readLabels, stamp

IS_RESULT = "KidneyUNLS.Result"  # an attribute that holds the product's version
EVIDENCE = "KidneyUNLS.Evidence"
_SERIES = "KidneyUNLS.Series"
# Checksums of each frame's labels: as the engine made them, and as the user last approved them.
_COMPUTED, _REVIEWED = "KidneyUNLS.Computed", "KidneyUNLS.Reviewed"
_CLOSED_SURFACE = "Closed surface"


class Result:
    def __init__(self, sequence: Node) -> None:
        if sequence is None or not sequence.GetAttribute(IS_RESULT):
            raise KidneyUNLSError("There is no KidneyUNLS result. Segment the series first.")
        self.node = sequence
        self.history: list[tuple[Evidence, dict[int, Array]]] = []  # for undo, with painted frames
        self._evidence: Evidence | None = None
        self._checksums: dict[int, tuple[object, int]] = {}

    @classmethod
    def add(cls, series: Node, segmentation: Segmentation, stored: bytes) -> Steps:
        """Returns a new Result that follows the series' browser."""
        scene, sequence = series.GetScene(), slicer.vtkMRMLSequenceNode()
        sequence.SetAttribute(IS_RESULT, __version__)
        Browsing.copyIndex(series, sequence)
        empty = slicer.vtkMRMLSegmentationNode()
        empty.SetName("Kidneys")
        for frame in range(len(segmentation.labels)):
            sequence.SetDataNodeAtValue(empty, series.GetNthIndexValue(frame))
            yield None
        frames, checksums = yield from _build(segmentation.labels, localAffine(series))
        requirePresent(scene, series, "series")
        sequence.SetName(scene.GetUniqueNameByString("Kidneys"))
        _swapIn(sequence, frames)
        display = Browsing.follow(series, sequence).GetDisplayNode()
        display.SetOpacity2DFill(0.15)
        # The proxy then shares each frame's segments, so Segment Editor's work is kept.
        Browsing.browserOf(series).SetSaveChanges(sequence, True)
        sequence.SetNodeReferenceID(_SERIES, series.GetID())
        result = cls(sequence)
        result._adopt(segmentation.evidence, stored, frames, checksums)
        return result

    def replace(
        self,
        segmentation: Segmentation,
        stored: bytes,
        before: list[int],
        painted: dict[int, Array] | None = None,
    ) -> Steps:
        """Show another segmentation, with the `painted` frames as edits that are not yet spread.

        `before` holds the checksums from when the work began: painting since is never overwritten.
        """
        frames, checksums = yield from _build(
            segmentation.labels, affine := localAffine(self.series)
        )
        for frame, labels in (painted or {}).items():
            frames[frame] = makeSegmentation(labels, affine, KIDNEYS)
        requirePresent(self.series.GetScene(), self.node, "result")
        if before != [self.checksum(frame) for frame in range(len(before))]:
            raise KidneyUNLSError(
                "The outlines were edited meanwhile, so they were left as they are."
            )
        _swapIn(self.node, frames)
        self._adopt(segmentation.evidence, stored, frames, checksums)
        for frame in painted or {}:
            del self._checksums[frame]

    def remove(self) -> None:
        removeNode(self.node.GetNodeReference(EVIDENCE))
        Browsing.removeSequence(self.node)

    @property
    def series(self) -> Node:
        series = self.node.GetNodeReference(_SERIES)
        if series is None:
            raise KidneyUNLSError("The series of this result is no longer in the scene.")
        return series

    def belongsTo(self, series: Node) -> bool:
        return series is not None and self.node.GetNodeReference(_SERIES) is series

    @property
    def proxy(self) -> Node:
        return Browsing.proxyOf(self.node)

    @property
    def evidence(self) -> Evidence:
        if self._evidence is None:
            if (stored := storedBytes(self.node, EVIDENCE)) is None:
                raise KidneyUNLSError("This result has lost the data behind it. Segment again.")
            self._evidence = load_evidence(stored)
        return self._evidence

    def frameLabels(self, frame: int) -> Array:
        node = self.node.GetDataNodeAtValue(self.series.GetNthIndexValue(frame))
        if node is None:
            raise KidneyUNLSError(f"The result has no frame {frame}.")
        return readLabels(
            node.GetSegmentation(), localAffine(self.series), shapeOf(self.series)[1:], KIDNEYS
        )

    def labels(self) -> Steps:
        """Returns all frames as they are shown."""
        labels = np.empty(shapeOf(self.series), np.uint8)
        for frame in range(len(labels)):
            labels[frame] = self.frameLabels(frame)
            yield None
        return labels

    def painted(self) -> Steps:
        """Returns the frames edited in Segment Editor and not yet spread, with their labels."""
        now, computed = (yield from self.checksums()), json.loads(self.node.GetAttribute(_COMPUTED))
        return {
            n: self.frameLabels(n)
            for n, pair in enumerate(zip(now, computed, strict=True))
            if pair[0] != pair[1]
        }

    def holdsWork(self) -> Steps:
        """Returns whether the user has edited or reviewed anything."""
        try:
            return bool((yield from self.painted()) or self.evidence.corrected or self._approved())
        except KidneyUNLSError:  # segments of their own, for one
            return True

    def checksum(self, frame: int) -> int:
        current = stamp(self.node.GetNthDataNode(frame).GetSegmentation())
        if self._checksums.get(frame, (None,))[0] != current:
            self._checksums[frame] = current, _checksum(self.frameLabels(frame))
        return self._checksums[frame][1]

    def checksums(self) -> Steps:
        if self.node.GetNumberOfDataNodes() != shapeOf(self.series)[0]:
            raise KidneyUNLSError("Frames were added or removed since segmenting. Segment again.")
        checksums = []
        for frame in range(self.node.GetNumberOfDataNodes()):
            checksums.append(self.checksum(frame))
            yield None
        return checksums

    def reviewedFrames(self) -> list[int]:
        """A frame stops being reviewed when its outlines change."""
        return sorted(n for n, checksum in self._approved().items() if self.checksum(n) == checksum)

    def setReviewed(self, frames: Iterable[int], reviewed: bool) -> None:
        approved = self._approved()
        for frame in frames:
            approved.pop(frame, None)
            if reviewed:
                approved[frame] = self.checksum(frame)
        self.node.SetAttribute(_REVIEWED, json.dumps(approved))

    def showSurfaces(self, shown: bool) -> None:
        """Surfaces are made for the frame in view only, when it comes into view."""
        self.proxy.GetDisplayNode().SetVisibility3D(shown)
        if shown and not self.proxy.GetSegmentation().ContainsRepresentation(_CLOSED_SURFACE):
            self.proxy.CreateClosedSurfaceRepresentation()

    def _approved(self) -> dict[int, int]:
        stored = json.loads(self.node.GetAttribute(_REVIEWED) or "{}")
        return {
            int(n): checksum
            for n, checksum in stored.items()
            if int(n) < self.node.GetNumberOfDataNodes()
        }

    def _adopt(
        self, evidence: Evidence, stored: bytes, frames: list[Node], checksums: list[int]
    ) -> None:
        self._evidence = evidence
        storeBytes(self.node, EVIDENCE, stored)
        self.proxy.SetAndObserveSegmentation(frames[Browsing.frameOf(self.node)])
        self.node.SetAttribute(_COMPUTED, json.dumps(checksums))
        self._checksums = {n: (stamp(frame), checksums[n]) for n, frame in enumerate(frames)}


def _build(labels: Array, affine: Array) -> Steps:
    frames, checksums = [], []
    for frame in labels:
        frames.append(makeSegmentation(frame, affine, KIDNEYS))
        checksums.append(_checksum(frame))
        yield None
    return frames, checksums


def _swapIn(sequence: Node, frames: list[Node]) -> None:
    for number, segmentation in enumerate(frames):
        sequence.GetNthDataNode(number).SetAndObserveSegmentation(segmentation)
    sequence.StorableModified()


def _checksum(labels: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(labels).data)
