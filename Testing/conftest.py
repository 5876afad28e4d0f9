import os
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("KIDNEY_UNLS_KEY_FILE", f"{tempfile.gettempdir()}/kidney-unls-tests.key")

import pytest
from hypothesis import settings

from kidney_unls.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def command(capsys):
    """Runs `kidney-unls` and returns its exit status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run
