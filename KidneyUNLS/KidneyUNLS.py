"""Slicer's entry point. It imports nothing heavy, so that Slicer starts as fast as without it."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

import KidneyUNLSLib
from KidneyUNLSLib import Arrival, Widget
from KidneyUNLSLib.Arrival.FileReader import KidneyUNLSFileReader  # noqa: F401  found by its name
from KidneyUNLSLib.Scene.Guard import guard

_TUTORIAL = Path(__file__).resolve().parents[1] / "docs" / "tutorial.md"
_STYLE = "<style>body {max-width: 60em; margin: auto; zoom: 1.3} img {max-width: 100%}</style>"


class KidneyUNLS(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self._page = Path(slicer.app.temporaryPath, "KidneyUNLS-tutorial.html").absolute()
        parent.title = "KidneyUNLS"
        parent.categories = [slicer.i18n.translate("qSlicerAbstractCoreModule", "Segmentation")]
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
        parent.helpText = _(
            "<p>Outlines the kidneys on every frame of a DCE-MRI series and measures their "
            "function. Choose a series, press <b>Segment</b>, review the outlines, and press "
            "<b>Export</b>. A correction on one frame spreads to all the others.</p>"
            '<p>New to it? Follow the <a href="{tutorial}">illustrated tutorial</a>.</p>'
            "<p>For research only. Not a medical device. It works offline and sends nothing.</p>"
        ).format(tutorial=self._page.as_uri())
        parent.acknowledgementText = _(
            "The method is that of El-Melegy, Kamel, Abou El-Ghar, Alghamdi and El-Baz, "
            "Bioengineering 2023, 10(7), 755. The bundled model is for non-commercial research; "
            "its model card credits the data that it was trained on."
        )
        Arrival.registerDicomPlugin()
        slicer.app.connect("startupCompleted()", self._onStarted)

    def _onStarted(self) -> None:
        guard(slicer.mrmlScene)
        Arrival.registerSample()
        with suppress(OSError):  # the help's link is all that is lost
            self._writeTutorial()

    def _writeTutorial(self) -> None:
        """As a page that a browser shows, since the manual is Markdown and has no address."""
        import qt

        document = qt.QTextDocument()
        document.setMarkdown(_TUTORIAL.read_text("utf-8"))
        head = f'<head><meta charset="utf-8"><base href="{_TUTORIAL.as_uri()}">{_STYLE}'
        self._page.write_text(document.toHtml().replace("<head>", head), "utf-8")


class KidneyUNLSWidget(Widget.KidneyUNLSWidget):
    def onReload(self) -> None:
        """Slicer reads only this file again, so let it find the library and the engine anew."""
        for name in list(sys.modules):
            if name.partition(".")[0] in ("KidneyUNLSLib", "kidney_unls"):
                del sys.modules[name]
        super().onReload()


class KidneyUNLSTest(ScriptedLoadableModuleTest):
    """Run by "Reload and Test". It works in a scene of its own, and leaves the user's alone."""

    def runTest(self, **options: Any) -> None:
        self.test_segmentsTheSampleAndExportsIt()

    def test_segmentsTheSampleAndExportsIt(self) -> None:
        import tempfile

        import kidney_unls
        from KidneyUNLSLib import Dependencies

        if not Dependencies.ensure():
            raise RuntimeError(_("The test needs the packages that were not installed."))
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
