"""Series in the scene: reading the forms that Slicer loads them in, and adding our own."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial

import numpy as np
import slicer

from kidney_unls.core.arrays import Array
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.series import GIVEN_BY_USER, Series, check_size
from kidney_unls.io import frame_labels
from kidney_unls.io.reading import read_series
from kidney_unls.io.stack import resolve_third_axis
from kidney_unls.worker import jobs

from .Browsing import browserOf, proxyOf, sequenceBehind
from .Nodes import Node, fillVolume, readMatrix, voxelsOf
from .Operations import Job, Steps

_TIMES, _USER_TIMES = "KidneyUNLS.Times", "KidneyUNLS.UserTimes"
_SIMULATED, _SOURCE = "KidneyUNLS.Simulated", "KidneyUNLS.Source"


def addSeries(scene: Node, series: Series, name: str) -> Steps:
    """Returns a new sequence of volumes with its browser."""
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetName(scene.GetUniqueNameByString(name))
    sequence.SetIndexName("frame" if series.times_s is None else "time")
    sequence.SetIndexUnit("" if series.times_s is None else "s")
    _setTimes(sequence, _TIMES, series.times_s, series.time_source)
    sequence.SetAttribute(_SIMULATED, str(int(series.simulated)))
    for number, frame in enumerate(series.pixels):
        value = number if series.times_s is None else series.times_s[number]
        volume = slicer.vtkMRMLScalarVolumeNode()
        volume.SetName(sequence.GetName())
        fillVolume(sequence.SetDataNodeAtValue(volume, f"{value:.10g}"), frame, series.affine)
        yield None
    scene.AddNode(sequence)
    proxyOf(sequence)
    return sequence


def asSequence(node: Node) -> Steps:
    """Returns the sequence that a node is or shows. Any other volume is copied into one."""
    if node is None or node.GetScene() is None:
        raise KidneyUNLSError("Choose a series first.")
    sequence = node if node.IsA("vtkMRMLSequenceNode") else sequenceBehind(node)
    if sequence is not None:
        framesOf(sequence)
        browserOf(sequence)
        return sequence
    scene, series = node.GetScene(), (yield from _readVolume(node))
    copies = (
        s
        for s in scene.GetNodesByClass("vtkMRMLSequenceNode")
        if s.GetNodeReference(_SOURCE) is node
    )
    sequence = next((copy for copy in copies if _holds(copy, series)), None)
    if sequence is None:
        sequence = yield from addSeries(scene, series, f"{node.GetName()} frames")
        sequence.SetNodeReferenceID(_SOURCE, node.GetID())
    proxyOf(sequence).SetAndObserveTransformNodeID(node.GetTransformNodeID())
    return sequence


def readSeries(sequence: Node, affine: Array | None = None) -> Steps:
    """Returns a copy of the images; never a view, since writing to one would change the patient's."""
    frames = framesOf(sequence)
    first, own = voxelsOf(frames[0].GetImageData()), localAffine(sequence)
    check_size((len(frames), *first.shape))
    pixels = np.empty(
        (len(frames), *first.shape),
        np.result_type(*{voxelsOf(f.GetImageData()).dtype for f in frames}),
    )
    for number, frame in enumerate(frames):
        values = voxelsOf(frame.GetImageData())
        if values.shape != first.shape or not np.allclose(
            readMatrix(frame.GetIJKToRASMatrix), own, atol=0.05
        ):
            raise KidneyUNLSError(f"Frame {number} differs from the first in size or position.")
        pixels[number] = values
        yield None
    affine = worldAffine(sequence) if affine is None else affine
    return Series(
        pixels, affine, *timesOf(sequence), simulated=sequence.GetAttribute(_SIMULATED) == "1"
    )


def framesOf(sequence: Node) -> list[Node]:
    frames = [sequence.GetNthDataNode(n) for n in range(sequence.GetNumberOfDataNodes())]
    for frame in frames or [None]:
        if not _isImage(frame) or frame.GetImageData().GetNumberOfScalarComponents() != 1:
            raise KidneyUNLSError(
                "This sequence does not hold grey-scale images. Choose the DCE series."
            )
    return frames


def shapeOf(sequence: Node) -> tuple[int, ...]:
    """(frame, k, j, i)"""
    return (
        sequence.GetNumberOfDataNodes(),
        *sequence.GetNthDataNode(0).GetImageData().GetDimensions()[::-1],
    )


def localAffine(sequence: Node) -> Array:
    """The images' own grid, before any transform in the scene."""
    return readMatrix(sequence.GetNthDataNode(0).GetIJKToRASMatrix)


def worldAffine(sequence: Node) -> Array:
    """The grid as displayed, which is what tells right from left. A warp is left out."""
    transform = proxyOf(sequence).GetParentTransformNode()
    if transform is None or not transform.IsTransformToWorldLinear():
        return localAffine(sequence)
    return readMatrix(transform.GetMatrixTransformToWorld) @ localAffine(sequence)


def timesOf(sequence: Node) -> frame_labels.Times:
    count = sequence.GetNumberOfDataNodes()
    for attribute in (_USER_TIMES, _TIMES):
        times, source = json.loads(sequence.GetAttribute(attribute) or "[null, null]")
        if times is not None and len(times) == count:
            return np.array(times), source
    if sequence.GetAttribute("MultiVolume.FrameLabels"):
        return frame_labels.from_multivolume(_attributes(sequence), count)
    triggers = [sequence.GetNthDataNode(n).GetAttribute("DICOM.triggerTime") for n in range(count)]
    if all(triggers):
        return frame_labels.from_index("TriggerTime", "ms", triggers, count)
    values = [sequence.GetNthIndexValue(n) for n in range(count)]
    return frame_labels.from_index(sequence.GetIndexName(), sequence.GetIndexUnit(), values, count)


def setUserTimes(sequence: Node, times: Array | None) -> None:
    _setTimes(sequence, _USER_TIMES, times, GIVEN_BY_USER)


def _setTimes(sequence: Node, attribute: str, times: Array | None, source: str | None) -> None:
    sequence.SetAttribute(
        attribute, json.dumps([None if times is None else times.tolist(), source])
    )


def _readVolume(node: Node) -> Steps:
    if not _isImage(node):
        raise KidneyUNLSError("This node holds no image. Choose the DCE series.")
    values, affine = voxelsOf(node.GetImageData()), readMatrix(node.GetIJKToRASMatrix)
    if values.ndim == 4:
        if not (node.IsA("vtkMRMLMultiVolumeNode") or node.GetAttribute("MultiVolume.FrameLabels")):
            raise KidneyUNLSError("This is a colour or vector image. Choose the DCE series.")
        times = frame_labels.from_multivolume(_attributes(node), values.shape[3])
        return Series(np.moveaxis(values, 3, 0), affine, *times)
    if (file := _fileOfStackedFrames(node)) is not None:
        series = yield Job(jobs.call, "Reading the series", partial(read_series, file))
        return replace(series, dicom_images=None)
    return resolve_third_axis(Series(values[None], affine), "auto")


def _fileOfStackedFrames(volume: Node) -> str | None:
    """If the DICOM database knows that the volume's slices all lie in one place: one of its files."""
    database, uids = (
        getattr(slicer, "dicomDatabase", None),
        (volume.GetAttribute("DICOM.instanceUIDs") or "").split(),
    )
    if database is None or len(uids) < 2:
        return None
    files = [database.fileForInstance(uid) for uid in (uids[0], uids[-1])]
    positions = {database.fileValue(file, "0020,0032") for file in files if file}
    return str(files[0]) if all(files) and len(positions) == 1 and all(positions) else None


def _holds(sequence: Node, series: Series) -> bool:
    return (
        shapeOf(sequence) == series.pixels.shape
        and np.allclose(localAffine(sequence), series.affine)
        and all(
            np.array_equal(voxelsOf(node.GetImageData()), frame)
            for node, frame in zip(framesOf(sequence), series.pixels, strict=True)
        )
    )


def _isImage(node: Node) -> bool:
    is_volume = (
        node is not None
        and node.IsA("vtkMRMLScalarVolumeNode")
        and not node.IsA("vtkMRMLLabelMapVolumeNode")
    )
    return bool(
        is_volume and node.GetImageData() is not None and node.GetImageData().GetNumberOfPoints()
    )


def _attributes(node: Node) -> dict[str, str]:
    return {name: node.GetAttribute(name) for name in node.GetAttributeNames()}
