"""Installs the engine's missing requirements into Slicer, leaving Slicer's own packages alone."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import re
import tempfile
from pathlib import Path

import slicer

_REQUIREMENTS = Path(__file__).parents[1] / "kidney_unls" / "requirements.txt"
_MODULES = {"pillow": "PIL", "pynrrd": "nrrd", "charset-normalizer": "charset_normalizer"}


def missingRequirements() -> list[str]:
    lines = [
        line for line in _REQUIREMENTS.read_text().splitlines() if line and not line.startswith("#")
    ]
    names = [re.split("[<>=]", line)[0] for line in lines]
    return [
        line
        for line, name in zip(lines, names, strict=True)
        if not importlib.util.find_spec(_MODULES.get(name, name))
    ]


def install(requirements: list[str]) -> None:
    """Every installed package is pinned, so pip picks versions that fit or fails without harm."""
    pins = {
        one.name.lower(): one.version
        for one in reversed(list(importlib.metadata.distributions()))
        if one.name
    }
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
        slicer.util.pip_install(["--constraint", str(constraints), *requirements])
    importlib.invalidate_caches()
