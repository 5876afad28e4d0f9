"""Installs what the panel needs and Slicer lacks, leaving every other package as it is."""

from __future__ import annotations

import importlib
import logging
import shutil
import sys
import tempfile
import textwrap
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import NormalizedName, canonicalize_name

from kidney_unls.core.errors import KidneyUNLSError

_REQUIREMENTS = Path(__file__).parents[1] / "kidney_unls" / "requirements.txt"
_COMMAND_ONLY = {"tqdm"}
# Those of our requirements that Slicer's own modules rest on.
_SLICERS_OWN = {"numpy", "scipy", "simpleitk", "pydicom", "pillow", "charset-normalizer"}
# Slicer's own from 5.12. Only two exports need it, so whichever version is there stays.
_ANY_VERSION = {"highdicom"}
_LABEL_CHARACTERS = 80  # of a line of pip's, so that the dialog stays narrow

_installing = False


def missingRequirements() -> list[str]:
    """The requirements that are absent, or installed in a version that does not fit."""
    lines = (line.partition("#")[0].strip() for line in _REQUIREMENTS.read_text().splitlines())
    return [
        line for line in lines if line and _name(line) not in _COMMAND_ONLY and not _isMet(line)
    ]


def ensure() -> bool:
    """Ask, then install what is missing. False if the user declines, or pip is still at work."""
    global _installing  # noqa: PLW0603  there is one Python to install into
    if _installing:
        return False
    if not (missing := missingRequirements()):
        return True

    import slicer
    from slicer.i18n import tr as _

    if own := [line for line in missing if _name(line) in _SLICERS_OWN]:
        raise KidneyUNLSError(
            _(
                "KidneyUNLS needs {packages}, and does not replace Slicer's own packages. "
                "Use a fresh Slicer, 5.10 or later."
            ).format(packages=", ".join(own))
        )
    question = _(
        "KidneyUNLS needs these Python packages: {packages}.\n\n"
        "Download and install them now? This is needed once, and changes none of Slicer's own."
    )
    _installing = True
    try:
        if not slicer.util.confirmOkCancelDisplay(question.format(packages=", ".join(missing))):
            return False
        inUse = _isImported(missing)
        if not _install(missing):
            raise KidneyUNLSError(
                _(
                    "The packages could not be installed. Check the internet connection and that "
                    "Slicer's folder can be written to, or install them offline as the manual "
                    "describes. Slicer's log has pip's own words."
                )
            )
    finally:
        _installing = False
    if inUse:
        raise KidneyUNLSError(_("The packages are installed. Restart Slicer to use them."))
    return True


def _name(requirement: str) -> NormalizedName:
    return canonicalize_name(Requirement(requirement).name)


def _isMet(line: str) -> bool:
    requirement = Requirement(line)
    if requirement.marker and not requirement.marker.evaluate():
        return True
    try:
        version = metadata.version(requirement.name)
    except metadata.PackageNotFoundError:
        return False
    return _name(line) in _ANY_VERSION or requirement.specifier.contains(version, prereleases=True)


def _isImported(requirements: list[str]) -> bool:
    """Whether an older version of one of them is running, which Python cannot swap."""
    names = set(map(_name, requirements))
    return any(
        module in sys.modules and names.intersection(map(canonicalize_name, packages))
        for module, packages in metadata.packages_distributions().items()
    )


def _install(requirements: list[str]) -> bool:
    """Every other package is pinned, so pip picks versions that fit or fails without harm."""
    pins = {
        canonicalize_name(one.name): one.version
        for one in reversed(list(metadata.distributions()))  # the first on the path wins
        if one.name
    }
    for line in requirements:
        pins.pop(_name(line), None)
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("".join(f"{name}==={version}\n" for name, version in pins.items()))
        options = ("--only-binary=:all:", "--progress-bar=off", f"--constraint={constraints}")
        succeeded = _runPip(["install", *options, *requirements])
    importlib.invalidate_caches()
    return succeeded


def _runPip(arguments: list[str]) -> bool:
    """Behind a dialog that shows pip's last line. Slicer 5.10's `pip_install` shows nothing."""
    import qt
    import slicer
    from slicer.i18n import tr as _

    title = _("Installing packages for KidneyUNLS")
    dialog = slicer.util.createProgressDialog(maximum=0, windowTitle=title, labelText=title)
    dialog.setCancelButton(None)  # an interrupted pip can leave half a package
    dialog.setWindowModality(qt.Qt.ApplicationModal)
    dialog.show()
    process, loop = qt.QProcess(), qt.QEventLoop()

    def report() -> None:
        while process.canReadLine():
            if line := process.readLine().data().decode(errors="replace").strip():
                logging.info("pip: %s", line)
                dialog.labelText = textwrap.shorten(line, _LABEL_CHARACTERS)

    process.setProcessChannelMode(qt.QProcess.MergedChannels)
    process.connect("readyRead()", report)
    process.connect("finished(int)", lambda _code: loop.quit())
    process.start(shutil.which("PythonSlicer") or "PythonSlicer", ["-u", "-m", "pip", *arguments])
    if started := process.waitForStarted():
        loop.exec_()
    dialog.close()
    dialog.deleteLater()
    return started and process.exitStatus() == qt.QProcess.NormalExit and process.exitCode() == 0
