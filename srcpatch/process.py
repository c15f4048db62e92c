"""The one way to run another program, and to run work side by side."""

from __future__ import annotations

import contextlib
import importlib
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from srcpatch.credentials import redact
from srcpatch.errors import HostError
from srcpatch.frozen import frozen

if TYPE_CHECKING:
    from concurrent.futures import Future

Command = Sequence[str | os.PathLike[str]]
Item = TypeVar("Item")
Result = TypeVar("Result")

_TAIL_LINES = 200
_LONGEST_LINE = 1 << 16
_GRACE_SECONDS = 3
_WORKERS = 8
_GLANCE_SECONDS = 0.004
_LONG_WORK_SECONDS = 0.05

_running: set[subprocess.Popen[bytes]] = set()
_interrupted = threading.Event()


@frozen
class Finished:
    status: int
    tail: str  # the last lines of stdout and stderr, redacted
    timed_out: bool = False


@frozen
class Captured:
    status: int
    stdout: bytes
    stderr: str  # redacted
    timed_out: bool = False

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    log: Path | None = None,
    on_line: Callable[[str], None] | None = None,
    timeout: float | None = None,
) -> Finished:
    """Run a program with no input, appending its output to `log`. `env` replaces ours."""
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    with contextlib.ExitStack() as stack:
        sink = stack.enter_context(open(log or os.devnull, "a", encoding="utf-8", buffering=1))
        shown = shlex.join(redact(os.fspath(word)) for word in command)
        sink.write(f"$ {shown.encode(errors='replace').decode()}\n")
        child, expired = stack.enter_context(
            _start(command, cwd, env, timeout, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
        )
        stack.enter_context(_guard(child.pid))
        assert child.stdout is not None
        while raw := child.stdout.readline(_LONGEST_LINE):
            line = redact(raw.decode(errors="replace").rstrip("\r\n"))
            sink.write(line + "\n")
            tail.append(line)
            if on_line:
                on_line(line)
        child.wait()
    return Finished(child.returncode, "\n".join(tail), expired.is_set())


def capture(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
) -> Captured:
    """Run a program for its answer."""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with _start(command, cwd, env, timeout, **pipes) as (child, expired):
        stdout, stderr = child.communicate(stdin)
    message = redact(stderr.decode(errors="replace"))
    return Captured(child.returncode, stdout, message, expired.is_set())


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """After a failure nothing new starts, but running builds finish, so their work is kept."""
    if len(items) < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    futures: list[Future[Result]] = []
    running: set[Future[Result]] = set()
    with ThreadPoolExecutor(_WORKERS) as pool:
        try:
            for item in items:
                if len(running) > 1:
                    done, running = _wait_for_room(running)
                    if any(it.exception() for it in done):
                        break
                futures.append(pool.submit(work, item))
                running.add(futures[-1])
            wait(running)
        except KeyboardInterrupt:
            with stopping_children():
                pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]


def _wait_for_room(running: set[Future[Result]]) -> tuple[set[Future[Result]], set[Future[Result]]]:
    """Another thread helps where these wait or take long. Quick, busy ones fight over the GIL."""
    from concurrent.futures import FIRST_COMPLETED, wait

    if len(running) >= _WORKERS:
        return wait(running, None, FIRST_COMPLETED)
    before = time.process_time()
    done, running = wait(running, _GLANCE_SECONDS, FIRST_COMPLETED)
    if done or time.process_time() - before < _GLANCE_SECONDS / 2:
        return done, running
    return wait(running, _LONG_WORK_SECONDS, FIRST_COMPLETED)


@contextlib.contextmanager
def importing_meanwhile(modules: Sequence[str], after_seconds: float) -> Iterator[None]:
    """A block that takes long is waiting for a program: load what of srcpatch comes after it."""

    def load() -> None:
        for name in modules:
            importlib.import_module(f"srcpatch.{name}")

    timer = threading.Timer(after_seconds, load)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextlib.contextmanager
def stopping_children() -> Iterator[None]:
    """After Ctrl-C: end the programs of every thread, and let none start inside the block."""
    _interrupted.set()
    try:
        for child in list(_running):
            _stop(child)
        yield
    finally:
        _interrupted.clear()


@contextlib.contextmanager
def _start(
    command: Command,
    cwd: Path | None,
    env: Mapping[str, str] | None,
    timeout: float | None,
    **pipes: Any,
) -> Iterator[tuple[subprocess.Popen[bytes], threading.Event]]:
    try:
        # Its own process group lets us stop the compilers that it starts, too.
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdout=subprocess.PIPE, start_new_session=True, **pipes
        )
    except OSError as error:
        raise HostError(f"Cannot run {os.fspath(command[0])}: {error.strerror}") from error
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _stop(child)

    timer = threading.Timer(timeout, expire) if timeout else None
    with child:
        _running.add(child)
        try:
            if timer:
                timer.daemon = True
                timer.start()
            if not _interrupted.is_set():
                yield child, expired
            if _interrupted.is_set():
                raise KeyboardInterrupt
        except BaseException:
            _stop(child)
            raise
        finally:
            _running.discard(child)
            if timer:
                timer.cancel()


@contextlib.contextmanager
def _guard(group: int) -> Iterator[None]:
    """If we are killed outright, a shell that sees its input close ends the group for us."""
    if sys.platform == "win32":
        yield
        return
    script = 'read -r _ || kill -s KILL -- "-$0"'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        try:
            yield
        finally:
            shell.communicate(b"\n")


def _stop(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True)
        return
    # SIGINT first: pip rolls back on it, and ninja passes it on to its own process groups.
    for stop_signal in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(child.pid, stop_signal)
            child.wait(_GRACE_SECONDS)
