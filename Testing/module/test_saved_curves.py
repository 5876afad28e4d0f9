import numpy as np
import pytest
import slicer

from kidney_unls.io.markups import read_contours


@pytest.mark.parametrize("system", ["LPS", "RAS"])
def test_a_curve_is_read_as_slicer_draws_it(tmp_path, system):
    scene = slicer.vtkMRMLScene()
    curve = scene.AddNode(slicer.vtkMRMLMarkupsClosedCurveNode())
    for corner in [[10, 5, 0], [60, 5, 10], [70, 5, 90], [0, 5, 50]]:
        curve.AddControlPoint(corner)
    storage = scene.AddNode(slicer.vtkMRMLMarkupsJsonStorageNode())
    storage.SetFileName(str(tmp_path / "curve.mrk.json"))
    getattr(storage, f"Use{system}On")()
    assert storage.WriteData(curve)
    (ours,), drawn = read_contours(tmp_path / "curve.mrk.json"), curve.GetCurvePointsWorld()
    assert np.allclose(ours, [drawn.GetPoint(n) for n in range(len(ours))], atol=0.01)
