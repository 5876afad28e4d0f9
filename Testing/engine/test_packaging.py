"""The product as users get it: a wheel, a git URL, and the files that CMake installs."""

import json
import os
import re
import shutil
import sys
import zipfile

import pytest

from installing import MODULE, environment, listed_in_cmake, run
from kidney_unls.io.nifti import write_nifti
from support import ROOT, phantom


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


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = (
        "import os, sys; from kidney_unls.network.model import load_model; import kidney_unls.worker.jobs;"
        "assert 'onnxruntime' not in sys.modules; load_model(); assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    run([sys.executable, "-c", script], env={**os.environ, "ORT_DISABLE_TELEMETRY": ""})
