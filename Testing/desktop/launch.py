"""Starts an installed Slicer on this checkout, runs a task in it, and prints what it reports."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TESTING = Path(__file__).resolve().parents[1]
TASKS = {"test": "desktop.workflow", "pictures": "benchmarks.pictures"}
# Where the program lies in Slicer's folder on Linux, Windows and macOS.
PROGRAMS = ("Slicer", "Slicer.exe", "Contents/MacOS/Slicer")
LIMIT_S = 1800  # a first run also installs packages; only a hang takes this long


def main():
    parser = argparse.ArgumentParser(prog="run.py")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--slicer", type=Path, required=True, help="Slicer, or its folder")
    parser.add_argument("-k", default="", help="run only the tests with this in their name")
    options = parser.parse_args()
    places = [options.slicer, *(options.slicer / name for name in PROGRAMS)]
    if (program := next((path for path in places if path.is_file()), None)) is None:
        parser.error(f"There is no Slicer at {options.slicer}.")
    screen = []
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        if not shutil.which("xvfb-run"):
            parser.error("Slicer needs a screen. Install xvfb, or set DISPLAY.")
        screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24"]

    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.txt")  # on Windows, Slicer has no console to print to
        # --testing leaves the user's settings, extensions and DICOM database alone.
        command = [*screen, program.resolve(), "--testing", "--no-splash"]
        command += ["--additional-module-paths", TESTING.parent / "KidneyUNLS"]
        command += ["--python-script", TESTING / "desktop" / "inside.py"]
        task = {"KIDNEYUNLS_TASK": f"{TASKS[options.task]}\n{options.k}\n{report}"}
        ended = subprocess.run(
            command, env=os.environ | task, capture_output=True, timeout=LIMIT_S, check=False
        )
        text = report.read_text("utf-8") if report.exists() else ""
    print(text, end="")
    if text.endswith(" 0 failed\n") and not ended.returncode:
        return 0
    if not text.endswith(" failed\n") or text.endswith(" 0 failed\n"):
        print((ended.stdout + ended.stderr).decode(errors="replace")[-4000:])
        print(f"Slicer stopped with status {ended.returncode}.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
