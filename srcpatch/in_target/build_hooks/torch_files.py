# mypy: ignore-errors
"""Make a torch extension's compiler commands cheaper."""

import os
import shlex

from . import lean_headers

LEAN = ".lean"


def attempts(command):
    """The command lines to try in turn."""
    words = command.words
    if "-DTORCH_API_INCLUDE_EXTENSION_H" not in words:
        return [words]
    places = [at for at, word in enumerate(words) if word.startswith("-I")]
    source, *folders = (
        os.path.realpath(os.path.join(command.cwd, it))
        for it in (command.source, *(words[at][2:] for at in places))
    )
    lean = ["-I" + it for it in lean_headers.write(source, folders, lean_place(command, source))]
    if not lean:
        return [words]
    stop = ["-Xcompiler=-Wfatal-errors" if command.source.endswith(".cu") else "-Wfatal-errors"]
    return [words[: places[0]] + lean + stop + words[places[0] :], words]


def lean_place(command, source):
    """ccache's key has it, so it is the same in every build and for every extension."""
    name = os.path.splitext(os.path.relpath(source))[0].replace(os.pardir + os.sep, "")
    if command.cwd != os.getcwd():  # ninja's folder
        folder = command.cwd
    elif os.path.isabs(command.object):
        folder = os.path.dirname(command.object)
    else:
        folder = os.path.abspath(os.path.dirname(command.object).split(os.sep)[0])
    return os.path.join(folder, name + ".o" + LEAN)


def is_sure_to_repeat(output):
    """With all of the headers, too. After torch's own #error, g++ would go on for minutes."""
    first = next((line for line in output.splitlines() if b"error: " in line), b"")
    is_refused = b"error: #error" in first and b"C++" in first
    return is_refused or (b"No such file" in first and LEAN.encode() not in first)


def prepare_nvcc(command, spare_jobs):
    cached = shlex.split(command.env.get("PYTORCH_NVCC", ""))
    if command.words[:1] == cached[-1:]:  # without ninja, torch ignores that variable
        command.words[:1] = cached
    if command.env.get("_SRCPATCH_NVCC_LISTS_HEADERS") and "-MF" not in command.words:
        command.words += ["-MD", "-MF", command.object + ".d"]
    if spare_jobs > 1:
        # As a variable, it is not in ccache's key, and an nvcc that lacks it never sees it.
        others = command.env.get("NVCC_PREPEND_FLAGS", "")
        command.env["NVCC_PREPEND_FLAGS"] = "--threads %d %s" % (spare_jobs, others)
