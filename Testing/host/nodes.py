"""Nodes as Slicer's own modules make and change them."""

import numpy as np
import slicer

from KidneyUNLSLib.Scene.Nodes import fillVolume, setVoxels, toMatrix
from support import phantom


def addSequence(scene, series=None, index=("frame", ""), values=None, perFrame=None):
    """As Slicer's importers leave it: indexed by frame, with changes saved back."""
    series = series or phantom().series
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode", "Roe^Jane")
    sequence.SetIndexName(index[0])
    sequence.SetIndexUnit(index[1])
    for number, frame in enumerate(series.pixels):
        volume = fillVolume(slicer.vtkMRMLScalarVolumeNode(), frame, series.affine)
        item = sequence.SetDataNodeAtValue(
            volume, str(number if values is None else values[number])
        )
        if perFrame:
            item.SetAttribute(*perFrame(number))
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSaveChanges(sequence, True)
    browser.SetSelectedItemNumber(0)
    return sequence


def addCurve(scene, points):
    curve = scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode")
    for point in points:
        curve.AddControlPointWorld(*point)
    return curve


def paint(node, segment, mask, affine):
    """Changes a segment as Segment Editor's effects do."""
    image = setVoxels(slicer.vtkOrientedImageData(), mask.astype(np.uint8))
    image.SetImageToWorldMatrix(toMatrix(affine))
    assert slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(image, node, segment)
