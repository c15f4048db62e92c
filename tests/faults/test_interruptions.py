"""Real signals, sent to a real run as it reaches each step."""

import os
import signal
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path

import pytest

from srcpatch.cli.invocation import run_command
from tests.support.extensions import c_package

pytestmark = pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")

STEPS = ["Downloaded demo", "Patching", "Preparing", "Resolving", "Checking", "Installing"]

# The renames are over too soon for a signal from outside to be sure of meeting them.
KILLED_AT_PART_700 = """
import os, runpy, signal, sys
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("site-packages/big/part700.py"):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
runpy.run_module("srcpatch", run_name="__main__")
"""


def start(project, *words, env=None):
    return subprocess.Popen(
        project.command(*words),
        cwd=project.folder,
        env={**project.env, **(env or {})},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background has Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_the_next_run_works_after_a_stop_at_every_step(project, stop):
    project.sdist("demo", "1.0", requires=["helper"])
    project.wheel("helper", "1.0")
    project.patch("demo", "1.0")
    stopped_at = []
    for step in STEPS:
        with start(project, "install", "demo") as run:
            if any(line.startswith(step) for line in run.stderr):
                run.send_signal(stop)
                stopped_at.append(step)
            assert "Traceback" not in (said := run.stderr.read())
        assert run.returncode in (0, 130, -stop), (step, said)
    assert len(stopped_at) >= len(STEPS) - 2  # a quick step may be over before the signal lands
    project.install("demo")
    assert (project.evaluate("demo"), project.evaluate("helper")) == ("2", "1")
    project.run("cache", "prune", "--all")
    assert list(project.cache.glob("*/runs/*")) == []


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_no_compiler_outlives_a_stop_and_side_by_side_builds_stop_too(project, compiler, stop):
    project.sdist("demo", "1.0", c_package("demo", parts=2), backend="setuptools")
    project.sdist("other", "1.0")
    pids = project.root / "pids"
    slow = project.write(
        "slow-cc",
        f'#!/bin/sh\ncase "$*" in *" -c "*) trap "" INT; echo $$ >> {pids}; exec sleep 100;; esac\n'
        'exec cc "$@"\n',
    )
    slow.chmod(0o755)
    with start(project, "install", "demo", "other", "-j2", env={"CC": str(slow)}) as run:
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        run.send_signal(stop)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == (130 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    assert project.installed() == {}


def test_an_installer_killed_midway_is_completed_by_the_next_run(project):
    files = {f"big/part{number}.py": "VALUE = 1\n" for number in range(1500)}
    project.wheel("big", "1.0", {"big/__init__.py": "VALUE = 1\n"})
    project.wheel("big", "2.0", {"big/__init__.py": "VALUE = 2\n", **files})
    project.wheel("other", "1.0")
    project.install("big==1.0")
    (site,) = project.venv.glob("lib/*/site-packages")
    command = [sys.executable, "-c", KILLED_AT_PART_700, "install", "big==2.0"]
    done = subprocess.run(command, cwd=project.folder, env=project.env, capture_output=True)
    assert done.returncode == -signal.SIGKILL
    assert 1 < len(list(site.glob("big/*.py"))) < 1501
    assert "Completing an interrupted install" in project.run("install", "other").stderr
    assert project.installed() == {"big": "2.0", "other": "1.0"}
    assert len(list(site.glob("big/*.py"))) == 1501
    assert not list(site.glob("[~.]*"))


def test_a_failed_install_leaves_the_previous_version_working(project):
    project.wheel("demo", "1.0")
    project.wheel("demo", "2.0", {"demo.py": "VALUE = 2\n", "blocked/data.txt": ""})
    project.install("demo==1.0")
    (site,) = project.venv.glob("lib/*/site-packages")
    (site / "blocked").write_text("a file where the wheel wants a folder")
    project.run("install", "demo==2.0", status=1)
    assert (project.installed(), project.evaluate("demo")) == ({"demo": "1.0"}, "1")
    assert sorted(path.name for path in site.glob("[!_]*")) == [
        "blocked",
        "demo-1.0.dist-info",
        "demo.py",
    ]


def test_a_clean_up_that_fails_after_ctrl_c_is_still_an_interruption(monkeypatch):
    def command(args, console):
        try:
            raise KeyboardInterrupt
        finally:
            os.close(-1)

    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert run_command(command, Namespace(quiet=False, json=False, verbose=False)) == 130
