"""A child process that runs jobs for a user interface: `python -m kidney_unls.worker`.

Jobs and their answers travel over its standard streams, so no image is ever written to disk.
"""

from __future__ import annotations

import os
import pickle
import queue
import struct
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

from ..core.errors import KidneyUNLSError

_LENGTH = struct.Struct("<Q")
_REPORT_EVERY_S = 0.05


def encode(message: object) -> list[memoryview]:
    """A message as pieces to send in order. Large arrays are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle.dumps(message, 5, buffer_callback=buffers.append)
    parts = [buffer.raw() for buffer in buffers]
    head = pickle.dumps((body, [len(part) for part in parts]))
    return [memoryview(_LENGTH.pack(len(head)) + head), *parts]


class Decoder:
    """Turns a stream of bytes back into messages."""

    def __init__(self) -> None:
        self._parts = [bytearray()]
        self._sizes = [_LENGTH.size]

    def feed(self, data: bytes) -> list[Any]:
        messages: list[Any] = []
        rest = memoryview(data)
        while True:
            part, size = self._parts[-1], self._sizes[len(self._parts) - 1]
            taken = size - len(part)
            part += rest[:taken]
            rest = rest[taken:]
            if len(part) < size:
                return messages
            if len(self._parts) == 1:
                self._sizes += _LENGTH.unpack(part)
            elif len(self._parts) == 2:
                self._sizes += pickle.loads(part)[1]
            if len(self._parts) == len(self._sizes):
                messages.append(
                    pickle.loads(pickle.loads(self._parts[1])[0], buffers=self._parts[2:])
                )
                self._parts, self._sizes = [], [_LENGTH.size]
            self._parts.append(bytearray())


class _SupersededError(Exception):
    """A newer job is waiting."""


def serve() -> None:
    """Answer each (number, function, arguments) with (number, "progress" | "done" | "failed", value)."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(
        sys.stderr.fileno(), sys.stdout.fileno()
    )  # a library's printing must not reach the pipe
    # On Windows, loading a DLL would wait for a read that is pending on standard input.
    requests = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    from .jobs import warm_up

    warm_up()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while True:
        number, function, arguments = inbox.get()
        _run(number, function, arguments, inbox, answers)


def _listen(requests: int, inbox: queue.SimpleQueue[Any]) -> None:
    decoder = Decoder()
    try:
        while data := os.read(requests, 1 << 20):
            for job in decoder.feed(data):
                inbox.put(job)
    finally:
        os._exit(0)  # the parent has gone, or wants us gone


def _run(
    number: int,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    inbox: queue.SimpleQueue[Any],
    answers: BinaryIO,
) -> None:
    reported = 0.0

    def answer(kind: str, value: object) -> None:
        answers.writelines(encode((number, kind, value)))
        answers.flush()

    def progress(step: str, done: float) -> None:
        nonlocal reported
        if not inbox.empty():
            raise _SupersededError
        if time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            answer("progress", (step, done))

    try:
        answer("done", function(progress, *arguments))
    except _SupersededError:
        pass
    except KidneyUNLSError as error:
        answer("failed", error)
    except MemoryError:
        answer(
            "failed",
            KidneyUNLSError(
                "There is not enough memory. Close other programs, or crop the series."
            ),
        )
    except Exception:  # noqa: BLE001  the parent logs it
        answer("failed", RuntimeError(traceback.format_exc()))
