import errno
import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kidney_unls import ReadError
from kidney_unls.core.errors import explain, reading, safe_traceback

NAME = Path("Jane Roe.nii")


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda: json.loads("{"), "damaged"),
        (lambda: gzip.decompress(gzip.compress(b"Roe" * 99)[:-12]), "damaged"),
        (NAME.read_bytes, "No such file"),
        (failing(OSError(errno.EIO, "Input/output error")), "Input/output error"),
    ],
)
def test_what_is_wrong_with_a_file_is_said_of_the_file(action, cause):
    with pytest.raises(ReadError) as refusal, reading(NAME):
        action()
    assert cause in refusal.value.cause


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "not enough memory"),
        (RuntimeError("Roe: Failed to allocate memory for image."), "not enough memory"),
        (RuntimeError("can't start new thread"), "not enough memory"),
        (ModuleNotFoundError("Roe", name="nrrd.reader"), "package nrrd is not installed"),
        (ImportError("DLL load failed", name="onnxruntime"), "Visual C++"),
        (KeyError("Roe"), "fault of its own (KeyError)"),
    ],
)
def test_nothing_else_is_blamed_on_the_file_or_names_the_patient(error, cause):
    with pytest.raises(type(error)) as raised, reading(NAME):
        json.loads("{}", object_hook=failing(error)) if "fault" not in cause else failing(error)()
    assert cause in explain(raised.value)
    assert "in fail" in safe_traceback(raised.value)
    assert "Roe" not in explain(raised.value) + safe_traceback(raised.value)


def test_the_traceback_waits_for_verbose(command, monkeypatch, tmp_path):
    monkeypatch.setattr("kidney_unls.io.reading.read_input", failing(ValueError("Roe")))
    arguments = ("segment", NAME, "-o", tmp_path)
    status, _, error = command(*arguments)
    assert (status, error.count("\n"), "ValueError" in error) == (1, 1, True)
    for _, _, error in (command("--verbose", *arguments), command(*arguments, "--verbose")):
        assert ("kidney_unls.cli.segment, line" in error, "Roe" in error) == (True, False)


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("module", ["argparse", "numpy"])
def test_ctrl_c_during_an_import_is_one_word(tmp_path, module):
    script = f"""if True:
        import signal, sys
        class Finder:
            def find_spec(name, *_):
                if name == "{module}":
                    try:
                        signal.raise_signal({signal.SIGINT})
                    except KeyboardInterrupt:
                        pass
                    raise ImportError("initialization failed")
        sys.meta_path.insert(0, Finder)
        import kidney_unls.__main__"""
    paths = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "-o", tmp_path],
        env=paths,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
