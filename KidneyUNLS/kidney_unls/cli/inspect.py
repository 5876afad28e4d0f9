"""`kidney-unls inspect`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .inputs import INPUT_HELP, add_series_option
from .options import add_json


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help=INPUT_HELP)
    add_series_option(parser)
    add_json(parser)


def run(options: Namespace) -> None:
    import json

    from ..io.inventory import take_inventory

    account = take_inventory(options.input).account(options.series)
    if options.json:
        print(json.dumps(account.to_json(described=True), indent=2))
        return
    for entry in account.entries:
        print(f"{entry.number:3}  {entry.title(described=True)}")
        if entry.use != "left out" or entry.reason:
            print(f"     {entry.verdict}. {entry.reason}".rstrip())
    print(*account.notes, sep="\n", end="\n" * bool(account.notes))
