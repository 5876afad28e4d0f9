"""`python -m kidney_unls` is the `kidney-unls` command."""

from .cli import run

run()
