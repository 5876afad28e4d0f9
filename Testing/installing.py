"""Installs the product as users get it."""

import os
import re
import subprocess
import sys
from functools import partial

from support import ROOT

MODULE = ROOT / "KidneyUNLS"
run = partial(subprocess.run, check=True)


def environment(folder, *requirements):
    """A new virtual environment's Python."""
    run([sys.executable, "-m", "uv", "venv", "--quiet", "--python", sys.executable, folder])
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    run(
        [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python, *requirements]
    )
    return python


def listed_in_cmake():
    text = (MODULE / "CMakeLists.txt").read_text()
    return [
        name
        for names in re.findall(r"set\(MODULE_PYTHON_\w+([^)]*)\)", text)
        for name in names.split()
    ]
