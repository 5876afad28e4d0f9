import numpy as np
import pytest
import slicer

from host.scene import Application
from KidneyUNLSLib import KidneyUNLSLogic


@pytest.fixture
def application():
    return Application()


@pytest.fixture
def logic(application):
    return KidneyUNLSLogic(application.scene)


@pytest.fixture
def paint():
    """Changes a segment as Segment Editor's effects do."""
    from KidneyUNLSLib.Nodes import setVoxels, toMatrix

    def change(node, segment, mask, affine):
        image = setVoxels(slicer.vtkOrientedImageData(), mask.astype(np.uint8))
        image.SetImageToWorldMatrix(toMatrix(affine))
        assert slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
            image, node, segment
        )

    return change
