"""Sets up what it needs, then runs it: python run.py demo | test | check | panel | benchmark NAME.

`test --slicer PATH` runs the whole workflow in that installed Slicer, `timing --slicer PATH` times
the panel in it, and `pictures --slicer PATH` takes the manual's pictures.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TESTING = str(ROOT / "Testing")
# The engine gets the project's Python, and the stand-in for Slicer gets the one that Slicer has.
ENGINE, HOST = ".venv", ".venv-slicer"
VERSIONS = {ENGINE: (ROOT / ".python-version").read_text().strip(), HOST: "3.12"}
EXTRAS = {ENGINE: "test", HOST: "host"}
NO_TESTS_CHOSEN = 5  # pytest's exit status
# Slicer's views and Qt need these, also when nothing is shown. dicom3tools validates our DICOM.
DEBIAN_PACKAGES = (
    "libgl1 libegl1 libosmesa6 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 libxt6 "
    "libxrender1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core git "
    "dicom3tools"
)


def start(*command, output=None, **variables):
    # Without cached bytecode, every process would compile its libraries again.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    return subprocess.Popen(command, cwd=ROOT, env=variables, stdout=output, stderr=output)


def run(*command, **variables):
    if status := start(*command, **variables).wait():
        sys.exit(status)


def python_in(folder):
    return ROOT / folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(folder, extras=True):
    """The Python of that environment, with this project in it. uv fetches a Python that is missing."""
    if not (tools := python_in(".venv-uv")).exists():
        venv.create(ROOT / ".venv-uv", with_pip=True, symlinks=os.name != "nt")
    run(tools, "-m", "pip", "install", "--quiet", "uv")
    uv, version, python = (tools, "-m", "uv", "--quiet"), VERSIONS[folder], python_in(folder)
    package = f".[{EXTRAS[folder]}]" if extras else "."
    # pyenv hides every version but the chosen one.
    run(*uv, "venv", "--allow-existing", "--python", version, folder, PYENV_VERSION=version)
    run(*uv, "pip", "install", "--python", python, "--editable", package)
    return python


def install_system_libraries():
    if not shutil.which("apt-get"):
        return
    packages = DEBIAN_PACKAGES.split()
    if subprocess.run(["dpkg", "--status", *packages], capture_output=True, check=False).returncode:
        as_root = ["sudo"] if os.geteuid() else []
        run(*as_root, "apt-get", "update", "-qq")
        run(*as_root, "apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)


def test(*options):
    """The engine and the Slicer layer, side by side. The latter's output follows the former's."""
    pytest = ("-m", "pytest", *options)
    with tempfile.TemporaryFile() as log:
        suites = (
            start(
                install(ENGINE), *pytest, "--numprocesses=2", "--dist=loadfile", "Testing/engine"
            ),
            start(install(HOST), *pytest, "Testing/module", "Testing/desktop", output=log),
        )
        statuses = {suite.wait() for suite in suites}
        log.seek(0)
        sys.stdout.buffer.write(log.read())
    sys.exit(max(statuses - {NO_TESTS_CHOSEN}, key=abs, default=NO_TESTS_CHOSEN))


def main(task="", *arguments):
    if task in ("test", "pictures", "timing") and any(
        word.startswith("--slicer") for word in arguments
    ):
        launcher = ROOT / "Testing" / "desktop" / "launch.py"
        sys.exit(subprocess.call([sys.executable, launcher, task, *arguments]))
    if task == "demo":
        python = install(ENGINE, extras=False)
        run(python, "-m", "kidney_unls", "demo", "-o", "demo", "--overwrite", *arguments)
        return
    if task not in ("test", "check", "panel", "benchmark"):
        sys.exit(__doc__)
    install_system_libraries()
    if task == "test":
        test(*arguments)
    elif task == "check":
        run(python := install(ENGINE), "-m", "ruff", "check")
        run(python, "-m", "ruff", "format", "--check")
        run(python, "-m", "mypy")
    elif task == "panel":
        run(install(HOST), "-m", "host", *arguments, PYTHONPATH=TESTING)
    else:
        module = f"benchmarks.{''.join(arguments[:1])}"
        python = install(HOST) if module == "benchmarks.panel" else install(ENGINE)
        run(python, "-m", module, *arguments[1:], PYTHONPATH=TESTING)


if __name__ == "__main__":
    main(*sys.argv[1:])
