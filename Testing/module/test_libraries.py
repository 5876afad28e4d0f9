"""The product on the libraries of each Slicer release, and on the oldest that it allows."""

import shutil
import subprocess
import sys
from functools import partial

from installing import MODULE, environment, listed_in_cmake, run
from kidney_unls import segment
from kidney_unls.worker import jobs
from kidney_unls.worker.process import Decoder, encode
from support import ROOT, data, phantom

REQUIREMENTS = MODULE / "kidney_unls/requirements.txt"
# What it ships, and the slicer-core nearest to it. This environment has those of Slicer 5.12.
SLICER_5_10 = "slicer-core==5.11.0.6 numpy==2.0.2 scipy==1.13.1 SimpleITK==2.5.2 pydicom==2.4.4"


def run_tests(python, module, *files):
    """In a process of their own, with every reader and writer among them."""
    options = ("-qq", "-p", "no:cacheprovider", "-o", f"pythonpath={module.as_posix()} Testing")
    chosen = (
        "Testing/engine/test_read_formats.py",
        *files,
        "-k",
        "not (volunteer3d or other_tools or zipped)",
    )
    run([python, "-m", "pytest", *options, *chosen], cwd=ROOT)


def test_every_format_works_on_the_libraries_of_slicer_5_12():
    data("formats")
    run_tests(sys.executable, MODULE)


def test_the_installed_files_work_on_the_libraries_of_slicer_5_10(tmp_path):
    data("dce")
    for name in listed_in_cmake():
        (tmp_path / "module" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODULE / name, tmp_path / "module" / name)
    needs = ("-r", REQUIREMENTS, "pytest", "hypothesis")
    python = environment(tmp_path / "venv", *SLICER_5_10.split(), *needs)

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
