"""Runs Logic operations without holding up Slicer: their jobs go to a child process, kept warm."""

from __future__ import annotations

import shutil
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt

from kidney_unls.core.errors import KidneyUNLSError
from kidney_unls.core.progress import Progress
from kidney_unls.worker.jobs import Job, forget
from kidney_unls.worker.process import Decoder, encode

from ..Operations.Steps import Question, Steps

_TURN_S = 0.02  # how long an operation may run before the event loop gets a turn
_WRITE_BYTES = 4 << 20
_STOPPED = "The background process stopped, perhaps for lack of memory. Your results are unchanged. Try again."
_NOT_STARTED = "Slicer's own Python, PythonSlicer, could not be started. Install Slicer again."


@dataclass
class Task:
    steps: Steps[Any]
    title: str
    onDone: Callable[[Any], object] | None
    onError: Callable[[Exception], object]
    quiet: bool = False  # it gives way to any other, and does not make the panel busy


class WorkerRunner:
    """Runs one task at a time, in the order in which they come."""

    def __init__(
        self, onProgress: Progress, onChanged: Callable[[], None], ask: Callable[[str], bool]
    ) -> None:
        self._onProgress, self._onChanged, self._ask = onProgress, onChanged, ask
        self.task: Task | None = None
        self._waiting: deque[Task] = deque()
        self._process: Any = None
        self._retired: Any = None
        self._number = 0  # of the job whose answer is awaited
        self._outbox: deque[memoryview] = deque()
        self._decoder = Decoder()
        self._resume = qt.QTimer()
        self._resume.setSingleShot(True)
        self._resume.connect("timeout()", lambda: self._advance(None))

    @property
    def busy(self) -> bool:
        return self.task is not None and not self.task.quiet

    def run(self, task: Task) -> None:
        """A quiet task is dropped for any that is not, and never starts before one."""
        if task.quiet and any(not one.quiet for one in self._waiting):
            return
        if not task.quiet:
            self._waiting = deque(one for one in self._waiting if not one.quiet)
            if self.task is not None and self.task.quiet:
                self._drop()
        self._waiting.append(task)
        self._startNext()

    def abandon(self) -> None:
        """Drop every task. The worker drops its job when it is given the next."""
        self._waiting.clear()
        self._drop()
        self._onChanged()

    def cancel(self) -> None:
        """Drop every task and stop the worker at once, whatever it is doing."""
        self.abandon()
        self.stopWorker()

    def forgetImages(self) -> None:
        self._outbox.extend(encode((-1, Job(forget, (), {}))) if self._process is not None else ())
        self._write()

    def startWorker(self) -> None:
        if self._process is not None:
            return
        self._process = process = qt.QProcess()
        self._outbox, self._decoder = deque(), Decoder()
        process.setWorkingDirectory(str(Path(__file__).parents[2]))  # where -m finds the engine
        process.connect("readyReadStandardOutput()", lambda: self._read(process))
        process.setStandardErrorFile(
            qt.QProcess.nullDevice()
        )  # a library's warning may name a file
        process.connect("bytesWritten(qint64)", self._write)
        process.connect("stateChanged(QProcess::ProcessState)", lambda: self._checkAlive(process))
        process.start(shutil.which("PythonSlicer") or "PythonSlicer", ["-m", "kidney_unls.worker"])

    def stopWorker(self) -> None:
        process, self._process = self._process, None
        self._outbox.clear()
        if process is not None:
            # PythonSlicer is a launcher; the interpreter behind it exits when its input closes.
            process.kill()
            process.waitForFinished(1000)
            process.close()

    def _startNext(self) -> None:
        if self.task is None and self._waiting:
            self.task = self._waiting.popleft()
            self._onProgress(self.task.title, 0)
            self._resume.start(0)
        self._onChanged()

    def _drop(self) -> None:
        task, self.task = self.task, None
        self._number += 1
        self._resume.stop()
        if task is not None and not task.steps.gi_running:  # type: ignore[attr-defined]
            task.steps.close()

    def _advance(self, value: Any, error: Exception | None = None) -> None:
        if (task := self.task) is None:
            return
        deadline = time.monotonic() + _TURN_S
        try:
            step = task.steps.throw(error) if error else task.steps.send(value)
            while step is None and time.monotonic() < deadline:
                step = task.steps.send(None)
        except StopIteration as end:
            self._finish(task, task.onDone, end.value)
        except Exception as failure:  # noqa: BLE001  it is shown to the user
            self._finish(task, task.onError, failure)
        else:
            declined = isinstance(step, Question) and not self._ask(step.text)
            if self.task is not task:
                return
            if declined:
                self._finish(task, None, None)
            elif isinstance(step, Job):
                self._number += 1
                self.startWorker()
                self._outbox.extend(encode((self._number, step)))
                self._write()
            else:
                self._resume.start(0)

    def _finish(self, task: Task, callback: Callable[[Any], object] | None, value: Any) -> None:
        if self.task is task:
            self._drop()
        if callback is not None:
            callback(value)
        self._startNext()

    def _write(self) -> None:
        """A little at a time, so that no single copy holds the event loop."""
        while (
            self._process is not None
            and self._outbox
            and self._process.bytesToWrite() < _WRITE_BYTES
        ):
            piece = self._outbox.popleft()
            if len(piece) > _WRITE_BYTES:
                self._outbox.appendleft(piece[_WRITE_BYTES:])
            self._process.write(qt.QByteArray(bytes(piece[:_WRITE_BYTES])))

    def _read(self, process: Any) -> None:
        if process is not self._process:
            return
        for number, kind, value in self._decoder.feed(process.readAllStandardOutput().data()):
            if number != self._number or self.task is None:
                continue
            if kind == "progress":
                self._onProgress(*value)
            else:
                self._number += 1
                self._advance(*((value,) if kind == "done" else (None, value)))

    def _checkAlive(self, process: Any) -> None:
        if process is self._process and process.state() == qt.QProcess.NotRunning:
            self._process, self._retired = None, process  # Qt is still inside its signal
            self._outbox.clear()
            if not self._resume.active:
                qt.QTimer.singleShot(0, lambda task=self.task: self._failIfStill(task))

    def _failIfStill(self, task: Task | None) -> None:
        if task is self.task and self._process is None:
            started = self._retired.error() != qt.QProcess.FailedToStart
            self._advance(None, KidneyUNLSError(_STOPPED if started else _NOT_STARTED))
