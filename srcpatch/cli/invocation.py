"""Run one command with the console that suits, and turn its failure into a message."""

from __future__ import annotations

import argparse
import errno
import io
import os
import signal
import sys
from collections.abc import Callable

from srcpatch.cli.console import Console
from srcpatch.credentials import remember_in, remember_variables
from srcpatch.errors import BuildError, CheckError, HostError, SrcpatchError

_INTERRUPTED = 130


def run_command(
    command: Callable[[argparse.Namespace, Console], int | None], args: argparse.Namespace
) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    kind = Console
    if sys.stderr.isatty() and not args.quiet and os.environ.get("TERM") != "dumb":
        from srcpatch.cli.terminal import TerminalConsole

        kind = TerminalConsole
    console = kind(as_json=args.json, verbose=args.verbose, quiet=args.quiet)
    remember_variables(os.environ)
    remember_in(" ".join(sys.argv[1:]))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = command(args, console) or 0
        sys.stdout.flush()
        return status
    except SrcpatchError as error:
        if isinstance(error, BuildError | CheckError) and error.log:
            from srcpatch.diagnose.explain import with_explanation

            with_explanation(error)
        console.error(error)
        return error.exit_status
    except KeyboardInterrupt:
        return _interrupted(console)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        # Ctrl-C in the wrong place makes a library's clean-up fail, as by closing a file twice.
        if isinstance(error.__context__, KeyboardInterrupt):
            return _interrupted(console)
        console.error(_from_system(error))
        return HostError.exit_status
    finally:
        console.close()


def _interrupted(console: Console) -> int:
    console.close()
    console.note("Interrupted")
    return _INTERRUPTED


def _from_system(error: OSError) -> HostError:
    place = f": {error.filename}" if error.filename else ""
    hints = []
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        hints = ["Free some space (`srcpatch cache prune --all`), or set SRCPATCH_CACHE_DIR."]
    return HostError(f"{error.strerror or error}{place}", hints=hints)
