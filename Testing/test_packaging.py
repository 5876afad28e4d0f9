"""The product as users get it: a wheel, a git URL, and the files that CMake installs."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import partial

import pytest

from kidney_unls import segment
from kidney_unls.io.nifti import write_nifti
from kidney_unls.worker import jobs
from kidney_unls.worker.process import Decoder, encode
from support import ROOT, data, phantom

MODULE = ROOT / "KidneyUNLS"
REQUIREMENTS = MODULE / "kidney_unls/requirements.txt"
# What each release ships, and the slicer-core nearest to it.
SLICER_RELEASES = {
    "5.10": "slicer-core==5.11.0.6 numpy==2.0.2 scipy==1.13.1 SimpleITK==2.5.2 pydicom==2.4.4",
    "5.12": "slicer-core==5.12.4.0 numpy==2.4.6 scipy==1.17.1 SimpleITK==2.5.5 pydicom==3.0.2",
}
run = partial(subprocess.run, check=True)


def environment(folder, *requirements):
    """A new virtual environment's Python."""
    run([sys.executable, "-m", "uv", "venv", "--quiet", "--python", sys.executable, folder])
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    run(
        [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python, *requirements]
    )
    return python


def run_tests(python, module, *files):
    """In another environment, with every reader and writer among them."""
    options = ("-qq", "-p", "no:cacheprovider", "-o", f"pythonpath={module.as_posix()} Testing")
    chosen = (
        "Testing/engine/test_read_formats.py",
        *files,
        "-k",
        "not (volunteer3d or other_tools or zipped)",
    )
    run([python, "-m", "pytest", *options, *chosen], cwd=ROOT)


def listed_in_cmake():
    text = (MODULE / "CMakeLists.txt").read_text()
    return [
        name
        for names in re.findall(r"set\(MODULE_PYTHON_\w+([^)]*)\)", text)
        for name in names.split()
    ]


def test_cmake_lists_every_file_of_the_module():
    files = (path.relative_to(MODULE).as_posix() for path in MODULE.rglob("*") if path.is_file())
    shipped = {name for name in files if not re.search("__pycache__|egg-info|CMakeLists", name)}
    assert set(listed_in_cmake()) == shipped > {"kidney_unls/bundled_model/network.onnx"}
    assert [path.name for path in MODULE.glob("*.py")] == ["KidneyUNLS.py"]


def test_the_extension_descriptions_agree():
    s4ext = dict(
        line.split(" ", 1)
        for line in (ROOT / "ExtensionDescription.s4ext").read_text().splitlines()
    )
    entry, cmake = (
        json.loads((ROOT / "KidneyUNLS.json").read_text()),
        (ROOT / "CMakeLists.txt").read_text(),
    )
    assert (entry["scm_url"], entry["category"]) == (s4ext["scmurl"], s4ext["category"])
    assert all(s4ext[key] in cmake for key in ("homepage", "description", "contributors"))
    assert all(
        (ROOT / s4ext[key].partition("/main/")[2]).exists() for key in ("iconurl", "screenshoturls")
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_segments_without_tensorflow(tmp_path, source):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        shutil.copytree(
            ROOT,
            tmp_path / "tree",
            ignore=shutil.ignore_patterns(".*", "build", "demo", "*.egg-info"),
        )
        run(
            [
                sys.executable,
                "-m",
                "uv",
                "build",
                "--quiet",
                "--wheel",
                "--python",
                sys.executable,
                "-o",
                tmp_path,
                tmp_path / "tree",
            ]
        )
        (package,) = tmp_path.glob("*.whl")
        assert {
            name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(package).namelist()
        } == {"kidney_unls"}
    python = environment(tmp_path / "venv", package)
    write_nifti(tmp_path / "series.nii", phantom().series.pixels, phantom().series.affine)
    run([python.with_name("kidney-unls"), "segment", "series.nii", "-o", "out"], cwd=tmp_path)
    assert len(json.loads((tmp_path / "out/summary.json").read_text())["kidneys"]) == 2
    assert not list((tmp_path / "venv").rglob("tensorflow"))


@pytest.mark.parametrize("release", SLICER_RELEASES)
def test_the_installed_files_work_on_each_releases_libraries(tmp_path, release):
    data("dce")
    for name in listed_in_cmake():
        (tmp_path / "module" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODULE / name, tmp_path / "module" / name)
    needs = ("-r", REQUIREMENTS, "pytest", "hypothesis")
    python = environment(tmp_path / "venv", *SLICER_RELEASES[release].split(), *needs)

    with subprocess.Popen(
        [python, "-m", "kidney_unls.worker"],
        cwd=tmp_path / "module",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as worker:
        job = jobs.Job(jobs.call, ("Segmenting", partial(segment, phantom().series)), {})
        worker.stdin.writelines(encode((2, job)))
        worker.stdin.flush()
        decoder, answers = Decoder(), []
        while not [answer for answer in answers if answer[0] == 2 and answer[1] != "progress"]:
            piece = worker.stdout.read1()
            assert piece, "the worker stopped"
            answers += decoder.feed(piece)
        worker.stdin.close()
        assert (answers[-1][1], len(answers[-1][2].evidence.kidneys), worker.wait(10)) == (
            "done",
            2,
            0,
        )

    run_tests(
        python,
        tmp_path / "module",
        "Testing/module/test_logic.py",
        "Testing/module/test_released_scene.py",
    )


def test_every_format_works_on_the_lowest_versions_that_we_ask_for(tmp_path):
    data("formats")
    lowest = ("--resolution", "lowest-direct", "-r", REQUIREMENTS)
    run_tests(environment(tmp_path, *lowest, "pytest>=8.3", "hypothesis>=6.120"), MODULE)


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = (
        "import os, sys; from kidney_unls.network.model import load_model; import kidney_unls.worker.jobs;"
        "assert 'onnxruntime' not in sys.modules; load_model(); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    run([sys.executable, "-c", script], env={**os.environ, "ORT_DISABLE_TELEMETRY": ""})
