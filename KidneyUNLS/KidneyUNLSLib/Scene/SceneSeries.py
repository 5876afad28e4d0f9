"""A series in the scene: a sequence of volumes, with what the reader and the user said of it."""

from __future__ import annotations

import io
import json
from collections.abc import Generator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.grid import WorkingGrid
from kidney_unls.core.series import Series, check_size
from kidney_unls.core.times import GIVEN_BY_USER, Times
from kidney_unls.io import frame_labels

from . import Browsing, Hierarchy
from .Nodes import (
    Node,
    fillVolume,
    freeName,
    isImage,
    readMatrix,
    removeNode,
    storeBytes,
    storedBytes,
    storedJson,
    storeJson,
    transformed,
    voxelsOf,
)
from .Roles import ARTERIAL, SIMULATED

FINGERPRINT, SOURCE = "KidneyUNLS.Images", "KidneyUNLS.Source"
_TIMES, _USER_TIMES = "KidneyUNLS.Times", "KidneyUNLS.UserTimes"
HANDEDNESS, _METADATA = "KidneyUNLS.Handedness", "KidneyUNLS.Metadata"
_SAME_PLACE_MM = 0.05


def handednessOf(affine: Array) -> int:
    return 1 if np.linalg.det(affine) > 0 else -1


class SceneSeries:
    """Slicer reverses the slices of a left-handed volume when it reopens a scene.

    This view undoes that: its grid and pixels are in the order of the input.
    """

    def __init__(self, node: Node, handedness: int | None = None) -> None:
        self.node = node
        self.volumes = [node.GetNthDataNode(n) for n in range(node.GetNumberOfDataNodes())]
        first: Node = next(iter(self.volumes), None)
        if not isImage(first) or first.GetImageData().GetNumberOfScalarComponents() != 1:
            raise KidneyUNLSError(
                "This sequence does not hold grey-scale images. Choose the DCE series."
            )
        self.shape = (len(self.volumes), *self.volumes[0].GetImageData().GetDimensions()[::-1])
        self._stored = readMatrix(self.volumes[0].GetIJKToRASMatrix)
        if not node.GetAttribute(HANDEDNESS):
            storeJson(node, HANDEDNESS, handednessOf(self._stored))
        self.handedness = handedness or storedJson(node, HANDEDNESS)

    @classmethod
    def add(
        cls, scene: Node, series: Series, source: Node | None = None
    ) -> Generator[None, None, SceneSeries]:
        """A new sequence with its browser. `source` is the volume that it was made from."""
        node = slicer.vtkMRMLSequenceNode()
        kind = "Simulated DCE" if series.simulated else "DCE"
        node.SetName(freeName(scene, f"{kind} {series.fingerprint[:6]}"))
        node.SetIndexName("frame" if series.times_s is None else "time")
        node.SetIndexUnit("" if series.times_s is None else "s")
        node.SetAttribute(FINGERPRINT, series.fingerprint)
        node.SetAttribute(SIMULATED, str(int(series.simulated)))
        storeJson(node, _METADATA, series.metadata())
        _storeTimes(node, _TIMES, series.times_s, series.time_source)
        for number, frame in enumerate(series.pixels):
            value = number if series.times_s is None else series.times_s[number]
            volume = slicer.vtkMRMLScalarVolumeNode()
            volume.SetName(node.GetName())
            fillVolume(node.SetDataNodeAtValue(volume, f"{value:.10g}"), frame, series.affine)
            yield None
        added = cls(scene.AddNode(node))
        node.SetNodeReferenceID(SOURCE, source and source.GetID())
        if series.arterial_slice is not None:
            storeBytes(node, ARTERIAL, _packed(series.arterial_slice))
        Hierarchy.fileUnder(node, source or node, node, added.proxy)
        return added

    def remove(self) -> None:
        """With its browser, and its folder if nothing else is in that."""
        browser, proxy = self.browser, self.proxy
        folder = Hierarchy.fileUnder(self.node, proxy)
        scene = self.node.GetScene()
        for node in (browser, proxy, self.node.GetNodeReference(ARTERIAL), self.node):
            removeNode(node)
        Hierarchy.removeIfEmpty(scene, folder)

    @property
    def browser(self) -> Node:
        return Browsing.browserOf(self.node)

    @property
    def proxy(self) -> Node:
        return Browsing.proxyOf(self.node)

    @property
    def frame(self) -> int:
        return Browsing.frameOf(self.node)

    @property
    def tag(self) -> str:
        """Tells its nodes from those of other series, and names no one."""
        return (self.node.GetAttribute(FINGERPRINT) or "")[:6]

    @cached_property
    def affine(self) -> Array:
        """The images' own grid, before any transform in the scene."""
        if self.handedness == handednessOf(self._stored):
            return self._stored
        reverse = np.diag([1.0, 1, -1, 1])
        reverse[2, 3] = self.shape[1] - 1
        return self._stored @ reverse

    @property
    def worldAffine(self) -> Array:
        """The grid as displayed, which is what tells right from left. A warp is left out."""
        transform = self.proxy.GetParentTransformNode()
        if transform is None or not transform.IsTransformToWorldLinear():
            return self.affine
        return readMatrix(transform.GetMatrixTransformToWorld) @ self.affine

    @property
    def grid(self) -> WorkingGrid:
        return WorkingGrid(self.worldAffine, self.shape[1:])

    def toWorld(self, index: Array) -> Array:
        """The places in the scene of voxel positions (n, 3) as (k, j, i)."""
        return _mapped(self.proxy.TransformPointToWorld, transformed(self.affine, index[:, ::-1]))

    def toIndex(self, world: Array) -> Array:
        local = _mapped(self.proxy.TransformPointFromWorld, world)
        return transformed(np.linalg.inv(self.affine), local)[:, ::-1]

    def pixels(self, frame: int) -> Array:
        """The patient's own memory: never write to it."""
        return inInputOrder(self.volumes[frame], self.handedness)

    def place(self, *nodes: Node) -> None:
        """Put nodes that belong to the series in its folder, and under its transform."""
        Hierarchy.fileUnder(self.node, self.proxy, *nodes)
        for node in nodes:
            if node.IsA("vtkMRMLVolumeNode") or node.IsA("vtkMRMLSegmentationNode"):
                node.SetAndObserveTransformNodeID(self.proxy.GetTransformNodeID())
            if node.IsA("vtkMRMLSegmentationNode"):  # for Segment Editor and the DICOM exporter
                role = node.GetReferenceImageGeometryReferenceRole()
                node.SetNodeReferenceID(role, self.proxy.GetID())

    @property
    def times(self) -> Times:
        node, count = self.node, self.shape[0]
        for attribute in (_USER_TIMES, _TIMES):
            times, source = storedJson(node, attribute, (None, None))
            if times is not None and len(times) == count:
                return np.array(times), source
        if node.GetAttribute("MultiVolume.FrameLabels"):
            return frame_labels.from_multivolume(attributesOf(node), count)
        triggers = [volume.GetAttribute("DICOM.triggerTime") for volume in self.volumes]
        if all(triggers):
            return frame_labels.from_index("TriggerTime", "ms", triggers, count)
        values = [node.GetNthIndexValue(n) for n in range(count)]
        return frame_labels.from_index(node.GetIndexName(), node.GetIndexUnit(), values, count)

    def setUserTimes(self, times: Array | None) -> None:
        _storeTimes(self.node, _USER_TIMES, times, GIVEN_BY_USER)

    def notes(self, subject: str) -> dict[str, Any]:
        """What the user has typed for this series on a subject, such as "Report"."""
        return storedJson(self.node, f"KidneyUNLS.{subject}", {})

    def setNotes(self, subject: str, notes: dict[str, Any]) -> None:
        storeJson(self.node, f"KidneyUNLS.{subject}", notes)

    @property
    def facts(self) -> Series:
        """All that is known of the series, around a placeholder for its pixels."""
        series = Series(
            np.zeros((self.shape[0], 1, 2, 2), np.uint8),
            self.affine,
            *self.times,
            simulated=self.node.GetAttribute(SIMULATED) == "1",
            protocol=frame_labels.protocol_of(attributesOf(self.node)),
        )
        metadata = storedJson(self.node, _METADATA)
        return series.with_metadata(metadata) if metadata else series

    @property
    def stamp(self) -> tuple[object, ...]:
        """Changes whenever what `read` gives may have."""
        changed = [
            volume.GetImageData() and volume.GetImageData().GetMTime() for volume in self.volumes
        ]
        return *changed, self.handedness, self.node.GetAttribute(_USER_TIMES)

    def read(self, affine: Array) -> Generator[None, None, Series]:
        """A copy of the images, placed by `affine`."""
        check_size(self.shape)
        for number, volume in enumerate(self.volumes):
            if not (
                isImage(volume)
                and self.pixels(number).shape == self.shape[1:]
                and np.allclose(
                    readMatrix(volume.GetIJKToRASMatrix), self._stored, atol=_SAME_PLACE_MM
                )
            ):
                raise KidneyUNLSError(f"Frame {number} differs from the first in size or position.")
        frames, facts = range(self.shape[0]), self.facts
        if (stored := storedBytes(self.node, ARTERIAL)) is not None:
            facts = replace(facts, arterial_slice=_unpacked(stored))
        if facts.time_source == GIVEN_BY_USER:
            facts = facts.with_times(facts.times_s.tolist())  # type: ignore[union-attr]
        pixels = np.empty(self.shape, np.result_type(*{self.pixels(n).dtype for n in frames}))
        for number in frames:
            pixels[number] = self.pixels(number)
            yield None
        return replace(facts, pixels=pixels, affine=affine)


def inInputOrder(volume: Node, handedness: int) -> Array:
    values = voxelsOf(volume.GetImageData())
    return values[:: handedness * handednessOf(readMatrix(volume.GetIJKToRASMatrix))]


def attributesOf(node: Node) -> dict[str, str]:
    return {name: node.GetAttribute(name) for name in node.GetAttributeNames()}


def _storeTimes(node: Node, attribute: str, times: Array | None, source: str | None) -> None:
    storeJson(node, attribute, [None if times is None else times.tolist(), source])


def _packed(series: Series) -> bytes:
    header = [series.times_s is not None and series.times_s.tolist(), series.metadata()]
    stream = io.BytesIO()
    np.savez(stream, pixels=series.pixels, affine=series.affine, header=json.dumps(header))
    return stream.getvalue()


def _unpacked(stored: bytes) -> Series:
    arrays = np.load(io.BytesIO(stored))
    times, metadata = json.loads(arrays["header"].item())
    return Series(arrays["pixels"], arrays["affine"], times or None).with_metadata(metadata)


def _mapped(transform: Any, points: Array) -> Array:
    mapped = np.empty(points.shape)
    for point, target in zip(points.tolist(), mapped, strict=True):
        transform(point, target)
    return mapped
