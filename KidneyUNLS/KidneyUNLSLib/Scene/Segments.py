"""Label arrays to Slicer's segmentations, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from kidney_unls.core.arrays import Array, Box
from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.labels import COLOURS, KEYS, NAMES, terminology

from .Nodes import Colour, fractions, readMatrix, setVoxels, toMatrix, voxelsOf

_LABELMAP = "Binary labelmap"


@dataclass(frozen=True)
class Kind:
    """What a label stands for."""

    id: str
    name: str
    colour: Colour
    terminology: str = ""


KIDNEYS = {
    label: Kind(KEYS[label], NAMES[label], COLOURS[label], terminology(label)) for label in KEYS
}


def makeSegmentation(
    box: Box, labels: Array, affine: Array, shape: tuple[int, ...], kinds: Mapping[int, Kind]
) -> Any:
    """From the labels within a box of the grid. Every kind gets a segment, so any can be painted."""
    segmentation = slicer.vtkSegmentation()
    segmentation.SetSourceRepresentationName(_LABELMAP)
    converter = slicer.vtkSegmentationConverter
    geometry = converter.SerializeImageGeometry(_grid(shape, affine))
    segmentation.SetConversionParameter(
        converter.GetReferenceImageGeometryParameterName(), geometry
    )
    corner = tuple(part.start for part in box)
    image = setVoxels(slicer.vtkOrientedImageData(), labels.astype(np.uint8), corner)
    image.SetImageToWorldMatrix(toMatrix(affine))
    for label, kind in kinds.items():
        segment = slicer.vtkSegment()
        segment.SetName(kind.name)
        segment.SetColor(*fractions(kind.colour))
        segment.SetLabelValue(label)
        if kind.terminology:
            segment.SetTag(segment.GetTerminologyEntryTagName(), kind.terminology)
        segment.AddRepresentation(_LABELMAP, image)
        segmentation.AddSegment(segment, kind.id)
    return segmentation


def readLabels(
    segmentation: Any, affine: Array, shape: tuple[int, ...], kinds: Mapping[int, Kind]
) -> Array:
    """The segments on the grid (k, j, i), as they are now, after any editing."""
    labels = np.zeros(shape, np.uint8)
    known = {name.lower(): label for label, kind in kinds.items() for name in (kind.id, kind.name)}
    for identifier in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(identifier)
        image = segment.GetRepresentation(_LABELMAP)
        if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
            continue
        if not np.allclose(readMatrix(image.GetImageToWorldMatrix), affine, atol=1e-3):
            source, image = image, slicer.vtkOrientedImageData()
            slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
                source, _grid(shape, affine), image
            )
        first, last = np.reshape(image.GetExtent(), (3, 2))[::-1].T
        low, high = np.clip(first, 0, shape), np.clip(last + 1, 0, shape)
        if (high <= low).any():
            continue
        inside = (
            voxelsOf(image)[tuple(map(slice, low - first, high - first))] == segment.GetLabelValue()
        )
        label = known.get(segment.GetName().lower()) or known.get(identifier)
        if label is None and inside.any():
            names = ", ".join(kind.name for kind in kinds.values())
            raise KidneyUNLSError(
                f'The segment "{segment.GetName()}" is not one of ours. Remove it, or paint in: {names}.'
            )
        labels[tuple(map(slice, low, high))][inside] = label or 0
    return labels


def stamp(segmentation: Any) -> tuple[object, ...]:
    """Changes whenever the segments' voxels or names may have."""
    segments = [segmentation.GetSegment(identifier) for identifier in segmentation.GetSegmentIDs()]
    images = [segment.GetRepresentation(_LABELMAP) for segment in segments]
    return (*(s.GetName() for s in segments), *(image and image.GetMTime() for image in images))


def _grid(shape: tuple[int, ...], affine: Array) -> Any:
    grid = slicer.vtkOrientedImageData()
    grid.SetDimensions(*shape[::-1])
    grid.SetImageToWorldMatrix(toMatrix(affine))
    return grid
