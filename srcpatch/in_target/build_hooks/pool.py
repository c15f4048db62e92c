# mypy: ignore-errors
"""Run a build's compilers side by side, and then its linkers in their order."""

import os
import subprocess
import sys
import sysconfig
import threading
import time

from . import torch_files

# After a failure, more errors spare the repair a round; a long wait for them does not.
SECONDS_FOR_MORE_ERRORS = 20
STRIP_FLAGS = {"-s", "-Wl,-s", "-Wl,--strip-all", "-Wl,-S", "-Wl,--strip-debug"}
printing = threading.Lock()


def jobs():
    return int(os.environ.get("_SRCPATCH_JOBS", "1"))


class Command(object):
    def __init__(self, words, cwd=None, env=None):
        self.words = [os.fsdecode(word) for word in words]
        self.cwd = cwd or os.getcwd()
        self.env = dict(env or os.environ)
        self.source = self.object = None
        if "-c" in self.words and "-o" in self.words:
            at = self.words.index("-o")
            self.source, self.object = self.words[at - 1], self.words[at + 1]
        if sys.platform == "darwin":
            oldest = sysconfig.get_config_var("MACOSX_DEPLOYMENT_TARGET")
            self.env.setdefault("MACOSX_DEPLOYMENT_TARGET", str(oldest or ""))

    def cost(self):
        path = os.path.join(self.cwd, self.source)
        return path.endswith(".cu"), os.path.getsize(path) if os.path.exists(path) else 0

    def run(self):
        """Why it failed, in the words of distutils; None if it passed."""
        for words in torch_files.attempts(self) if self.source else [self.words]:
            try:
                child = subprocess.Popen(
                    words,
                    cwd=self.cwd,
                    env=self.env,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
            except OSError as error:
                return "command %r failed: %s" % (words[0], error.strerror)
            output = child.communicate()[0]
            if not child.returncode or torch_files.is_sure_to_repeat(output):
                break
        say(" ".join(words), output)
        if child.returncode:
            return "command %r failed with exit code %d" % (words[0], child.returncode)
        return None


def say(line, errors=b""):
    """By their numbers: a setup.py that tries a flag may have turned either stream away."""
    with printing:
        sys.stdout.flush()
        for number, data in ((1, os.fsencode(line + "\n")), (2, errors)):
            with open(number, "wb", closefd=False) as stream:
                stream.write(data)


def run(commands):
    from distutils.errors import CompileError, LinkError

    links = [it for it in commands if not it.source]
    compiles = list({it.object: it for it in commands if it.source}.values())
    stripped = {word for it in links if STRIP_FLAGS & set(it.words) for word in it.words}
    # Its name is in ccache's key, and changes with every build requirement that a repair adds.
    own_headers = os.path.join(sys.prefix, "include")
    unused = None if any(files for _, _, files in os.walk(own_headers)) else "-I" + own_headers
    for command in compiles:
        command.words = [word for word in command.words if word != unused]
        if command.object in stripped and "-g" in command.words:
            command.words.append("-g0")
        if not command.source.endswith(".cu"):
            lighten_debug_info(command)
        else:
            torch_files.prepare_nvcc(command, spare_jobs=jobs() // len(compiles))
    for failure in compile_all(compiles):
        raise CompileError(failure)
    for failure in filter(None, (it.run() for it in links)):
        raise LinkError(failure)


def lighten_debug_info(command):
    """Python's own -g describes every header's types again in each object. -g1 keeps backtraces."""
    words, env = command.words, command.env
    asked = " ".join(env.get(it, "") for it in ("CFLAGS", "CXXFLAGS", "CPPFLAGS")).split()
    is_wanted = "-g" in asked + words[words.index("-c") :] or "_SRCPATCH_EDITABLE" in env
    pythons = (sysconfig.get_config_var("CFLAGS") or "").split()
    if not is_wanted and words.count("-g") == pythons.count("-g"):
        command.words = ["-g1" if word == "-g" else word for word in words]


def compile_all(commands):
    # The dearest first, so that no core waits for one long file at the end. A file's second
    # command comes last, when ccache may have its object.
    commands = sorted(commands, key=Command.cost, reverse=True)
    first = {it.source: it for it in reversed(commands)}
    commands.sort(key=lambda it: first[it.source] is not it)
    failures = []

    def compile_one(command):
        if not failures or time.monotonic() < failures[0][0] + SECONDS_FOR_MORE_ERRORS:
            failure = command.run()
            if failure:
                failures.append((time.monotonic(), failure))

    if min(jobs(), len(commands)) > 1:
        from concurrent.futures import ThreadPoolExecutor

        say("srcpatch: compiling %d files in parallel" % len(commands))
        with ThreadPoolExecutor(jobs()) as threads:
            list(threads.map(compile_one, commands))
    else:
        list(map(compile_one, commands))
    return [failure for _, failure in failures]
