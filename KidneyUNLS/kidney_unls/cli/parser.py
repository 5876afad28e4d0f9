"""The list of commands. Each is a module with `add_options` and `run`.

A command imports the engine inside `run`, so that --help does not wait for NumPy.
"""

from argparse import SUPPRESS, ArgumentParser
from importlib import import_module

from .. import __version__
from ..core.labels import RESEARCH_ONLY

_COMMANDS = {
    "segment": "Outline the kidneys of one series.",
    "inspect": "List what an exam holds, and which series would be used.",
    "demo": "Simulate a breathing DCE series and segment it.",
    "batch": "Segment every study in a folder. Run it again to resume.",
    "evaluate": "Score labels against a reference.",
    "function": "Analyse curves from a CSV file.",
    "report": "Make the HTML report of a results folder.",
    "follow-up": "Compare the results of one patient's studies.",
    "compare": "Score models and methods on labelled cases.",
    "train": "Train a model on your own cases. Run it again to resume.",
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "kidney-unls", description=f"Kidney outlines and function from DCE-MRI. {RESEARCH_ONLY}"
    )
    parser.add_argument("--version", action="version", version=__version__)
    _add_verbose(parser, default=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        module = import_module(f".{name.replace('-', '_')}", __package__)
        command = commands.add_parser(name, help=purpose, description=purpose)
        module.add_options(command)
        _add_verbose(command, default=SUPPRESS)  # so that it may stand on either side
        command.set_defaults(run=module.run)
    return parser


def _add_verbose(parser: ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--verbose", action="store_true", default=default, help="show where an error arose"
    )
