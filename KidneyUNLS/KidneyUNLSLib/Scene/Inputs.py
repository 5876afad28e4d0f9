"""The forms in which Slicer itself loads a series, and which nodes are such inputs."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import slicer

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.series import Series
from kidney_unls.io import frame_labels
from kidney_unls.io.stack import resolve_third_axis

from .Browsing import sequenceBehind
from .Nodes import HELPER, Node, isImage, readMatrix, voxelsOf
from .SceneSeries import SOURCE, attributesOf

_IMAGE_POSITION = "0020,0032"


def inputNodes(scene: Node) -> list[Node]:
    """Each series in the scene, once."""
    nodes = [
        *scene.GetNodesByClass("vtkMRMLSequenceNode"),
        *scene.GetNodesByClass("vtkMRMLScalarVolumeNode"),
    ]
    return [node for node in nodes if inputOf(node) is node]


def inputOf(node: Node) -> Node | None:
    """The input that a node is, shows or was copied into; None if it is no patient's image."""
    if node is None or node.GetAttribute(HELPER) or node.GetHideFromEditors():
        return None
    if node.IsA("vtkMRMLSequenceNode"):
        return node if node.GetNumberOfDataNodes() and isImage(node.GetNthDataNode(0)) else None
    if not isImage(node):
        return None
    return sequenceBehind(node) or next(reversed(copiesOf(node)), node)


def copiesOf(volume: Node) -> list[Node]:
    sequences = volume.GetScene().GetNodesByClass("vtkMRMLSequenceNode")
    return [sequence for sequence in sequences if sequence.GetNodeReference(SOURCE) is volume]


def isDynamic(node: Node) -> bool:
    """Whether the node is known to hold frames."""
    return bool(node.IsA("vtkMRMLSequenceNode") or _isMultiVolume(node))


def readVolume(node: Node) -> Series:
    """A volume or MultiVolume as Slicer holds it."""
    if not isImage(node):
        raise KidneyUNLSError("This node holds no image. Choose the DCE series.")
    values, affine = voxelsOf(node.GetImageData()), readMatrix(node.GetIJKToRASMatrix)
    if values.ndim == 3:
        return resolve_third_axis(Series(values[None], affine), "auto")
    if not _isMultiVolume(node):
        raise KidneyUNLSError("This is a colour or vector image. Choose the DCE series.")
    attributes = attributesOf(node)
    times = frame_labels.from_multivolume(attributes, values.shape[3])
    protocol = frame_labels.protocol_of(attributes)
    return Series(np.moveaxis(values, 3, 0), affine, *times, protocol=protocol)


def niftiFileOf(volume: Node) -> Path | None:
    """Add Data reads only the first frame of such a file, and may lose its orientation."""
    name = volume.GetStorageNode() and volume.GetStorageNode().GetFileName()
    return Path(name) if name and name.lower().endswith((".nii", ".nii.gz")) else None


def fileOfStackedFrames(volume: Node) -> Path | None:
    """If the DICOM database knows that the volume's slices all lie in one place: one of its files."""
    database = getattr(slicer, "dicomDatabase", None)
    uids = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    if database is None or len(uids) < 2:
        return None
    files = [database.fileForInstance(uid) for uid in (uids[0], uids[-1])]
    positions = {database.fileValue(file, _IMAGE_POSITION) for file in files if file}
    return Path(files[0]) if all(files) and len(positions) == 1 and all(positions) else None


def _isMultiVolume(node: Node) -> bool:
    return bool(node.IsA("vtkMRMLMultiVolumeNode") or node.GetAttribute("MultiVolume.FrameLabels"))
