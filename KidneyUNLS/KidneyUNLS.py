"""Slicer's entry point. It imports nothing heavy, so that Slicer starts as fast as without it."""

from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

import KidneyUNLSLib
from KidneyUNLSLib.Widget import KidneyUNLSWidget  # noqa: F401


class KidneyUNLS(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "KidneyUNLS"
        parent.categories = ["Segmentation"]
        parent.dependencies = [
            "Markups",
            "Plots",
            "Segmentations",
            "SegmentEditor",
            "Sequences",
            "Tables",
            "Texts",
        ]
        parent.contributors = ["The KidneyUNLS contributors"]
        parent.helpText = (
            "<p>Outlines the kidneys on every frame of a DCE-MRI series and measures their "
            "function. Choose a series, press <b>Segment</b>, review the outlines, and press "
            "<b>Export</b>. A correction on one frame spreads to all the others.</p>"
            "<p>For research only. Not a medical device. It works offline and sends nothing.</p>"
        )
        parent.acknowledgementText = (
            "The method is that of El-Melegy, Kamel, Abou El-Ghar, Alghamdi and El-Baz, "
            "Bioengineering 2023, 10(7), 755. The bundled model is for non-commercial research; "
            "its model card credits the data that it was trained on."
        )


class KidneyUNLSTest(ScriptedLoadableModuleTest):
    """Run by "Reload and Test". It works in a scene of its own, and leaves the user's alone."""

    def runTest(self, **options: Any) -> None:
        self.test_segmentsTheSampleAndExportsIt()

    def test_segmentsTheSampleAndExportsIt(self) -> None:
        import tempfile
        from pathlib import Path

        import slicer

        import kidney_unls

        self.delayDisplay("Segmenting a simulated series")
        logic = KidneyUNLSLib.KidneyUNLSLogic(slicer.vtkMRMLScene())
        truth = kidney_unls.simulate_series()
        with tempfile.TemporaryDirectory() as folder:
            (path,) = logic.exportLabelmaps(
                logic.segment(logic.loadSample()), Path(folder, "labels.nii.gz")
            )
            labels = kidney_unls.read_series(path)
        scores = kidney_unls.evaluate(labels, kidney_unls.Series(truth.labels, truth.series.affine))
        assert scores["dice"] > 0.9, scores
        self.delayDisplay("Test passed")


def __getattr__(name: str) -> Any:
    """`KidneyUNLSLogic`, imported on first use."""
    if name == "KidneyUNLSLogic":
        return KidneyUNLSLib.KidneyUNLSLogic
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
