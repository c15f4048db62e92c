# mypy: ignore-errors
"""Copies of torch's umbrella headers, without the parts that one file never names.

A part declares its things under names of its own, so a file that does need it fails to compile,
and is then compiled as its package asked.
"""

import functools
import os
import re
import threading

API = "torch/csrc/api/include/"
INCLUDE = re.compile(r"""(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]""")
COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
OPERATORS = "ATen/ops/"
VARIANT = r"^__i?|(?:_symint)?(?:_outf?)?_*$"  # relu.h also has relu_ and relu_out


def spaces(*names):
    return r"\b(?:{0})\s*::|::\s*(?:{0})\b|/(?:{0})[./]".format("|".join(names))


FRONTEND = spaces("nn", "optim") + r"|torch::(?:data|save|load|serialize|python)\b"
JIT = spaces("jit") + r"|(?<!py::)(?<!pybind11::)\bclass_\b|CustomClass|pickle_"
BINDINGS = r"pybind11|PYBIND11|\bpy::|\bTHP|_TH_ERRORS"
LIBRARY = r"TORCH_LIBRARY|TORCH_FN|\bLibrary\b|RegisterOperators|CppFunction|torch::(?:schema|disp)"
UTILITIES = r"\bparallel_|GradGuard|GradMode|_threads\b|thread_num|RECORD_|[Pp]rofiler"
# What shows that a file needs a header.
NEEDED_FOR = {
    "ATen/NativeFunctions.h": spaces("native", "meta") + r"|namespace\s+native",
    "ATen/TensorIndexing.h": r"\bindex(?:_put_)?\s*\(|indexing",
    "torch/autograd.h": spaces("autograd"),
    "torch/csrc/autograd/custom_function.h": spaces("autograd"),
    "torch/csrc/autograd/variable.h": spaces("autograd"),
    "torch/csrc/jit/runtime/custom_operator.h": JIT + "|RegisterOperators",
    "torch/csrc/jit/serialization/import.h": JIT,
    "torch/csrc/jit/serialization/pickle.h": JIT,
    "torch/custom_class.h": JIT,
    "torch/jit.h": JIT,
    "torch/library.h": LIBRARY,
    "torch/utils.h": UTILITIES,
}
for part in ("fft", "linalg", "nested", "sparse", "special"):
    NEEDED_FOR["torch/%s.h" % part] = spaces(part)
# A file that names the front end gets no copies at all.
NEVER_NEEDED = {"torch/%s.h" % part for part in ("data", "enum", "nn", "optim", "serialize")}
FACTORIES = "torch/csrc/autograd/generated/variable_factories.h"
UMBRELLAS = ("ATen/ATen.h", "torch/script.h", API + "torch/all.h", API + "torch/types.h")
# Python.h stays: it brings the <math.h> overloads that a call such as abs(0.5) picks from.
# pybind11 compiles without torch's converters for tensors, and would fail only when called.
WITHOUT_BINDINGS = """\
#include <torch/csrc/python_headers.h>
#ifdef PYBIND11_VERSION_MAJOR
#error pybind11 needs the real torch/python.h
#endif
#pragma GCC poison PYBIND11_VERSION_MAJOR
"""
writing, written = threading.Lock(), {}


def write(source, folders, place):
    """The folders to search first; none where the file is better off with torch's own."""
    root = next((it for it in folders if read(os.path.join(it, API, "torch/all.h"))), None)
    own_folders = [it for it in folders if (it + os.sep).startswith(os.getcwd() + os.sep)]
    text = "\n".join(reached(source, own_folders).values())
    if not root or not re.search(r"(?:torch|ATen)/", text) or re.search(FRONTEND, text):
        return []
    copies = lean_copies(root, text)
    if would_change_silently(root, text, copies):
        return []
    with writing:
        while written.get(place, copies) != copies:
            place += "+"
        for name, copy in () if place in written else copies.items():
            os.makedirs(os.path.dirname(os.path.join(place, name)), exist_ok=True)
            with open(os.path.join(place, name), "w", encoding="latin-1") as file:
                file.write(copy)
        written[place] = copies
    return [place, os.path.join(place, API)]


def lean_copies(root, text):
    def real(name):
        return read(os.path.join(root, name))

    factories = sorted(set(re.findall(r"inline at::Tensor (\w+)", real(FACTORIES))))
    named = r"torch::(?:{0})\b|(?<![\w.>])(?<!at::)(?:{0})\s*\(".format("|".join(factories))
    needs = dict(NEEDED_FOR, **{FACTORIES: named})
    spared = NEVER_NEEDED | {it for it, need in needs.items() if not re.search(need, text)}
    copies = {name: without(real(name), spared.__contains__) for name in UMBRELLAS if real(name)}
    if FACTORIES in spared:  # or an unseen torch::zeros would silently mean at::zeros
        refused = "".join("void %s(struct left_out *) = delete;\n" % it for it in factories)
        copies[API + "torch/types.h"] += "namespace torch {\n%s}\n" % refused
    bindings = real(API + "torch/python.h")
    if not re.search(BINDINGS, text):
        copies[API + "torch/python.h"] = WITHOUT_BINDINGS
    elif not re.search(JIT, text):  # its code binds the front end's modules
        lines = re.findall(r"(?m)^#.*\n", without(bindings, "torch/nn/module.h".__eq__))
        copies[API + "torch/python.h"] = "".join(lines)
    if not re.search(JIT, text):  # old code includes it for at::Tensor
        copies[API + "torch/serialize/tensor.h"] = "#include <torch/types.h>\n"
    functions = real("ATen/Functions.h")
    if OPERATORS in functions:  # from torch 1.11
        copies["ATen/Functions.h"] = with_operators(functions, ())
        copies["ATen/Functions.h"] = with_operators(functions, operators_named(root, text, copies))
    return copies


def with_operators(text, kept):
    return without(
        text, lambda it: it.startswith(OPERATORS) and it[len(OPERATORS) : -2] not in kept
    )


def operators_named(root, text, copies):
    """By the file, or by one of torch's headers that it reaches. Each comes with all overloads."""
    words = set(re.findall(r"\w+", text))
    for each in with_torchs_headers(root, text, copies):
        words |= calls(each)
        words |= {it[len(OPERATORS) : -2] for it in includes(each) if it.startswith(OPERATORS)}
    return words | {re.sub(VARIANT, "", word) for word in words}


def would_change_silently(root, text, copies):
    """An #if takes an unknown macro for 0, and abs(0.5) takes what overloads there are."""
    conditions = re.findall(r"(?m)^[ \t]*#[ \t]*(?:if|elif)(?:.*\\\n)*.*", text)
    asked = set(re.findall(r"\w+", " ".join(conditions))) | {"math.h"}

    def answered(texts):
        return asked & set().union(*map(macros, texts), *map(includes, texts))

    return answered(with_torchs_headers(root, text, {})) != answered(
        with_torchs_headers(root, text, copies)
    )


def with_torchs_headers(root, text, copies):
    """But for the operators' own, which are many and alike."""
    texts, seen = [text], set()
    for each in texts:
        for name in set(includes(each)) - seen:
            seen.add(name)
            if not name.startswith(OPERATORS):
                found = (
                    copies.get(it) or read(os.path.join(root, it)) for it in (name, API + name)
                )
                texts += filter(None, found)
    return texts


def without(text, is_spared):
    return INCLUDE.sub(lambda found: "" if is_spared(found.group(1)) else found.group(), text)


def reached(source, folders):
    """The file, and the headers of its package that it includes."""
    texts, waiting = {}, [source]
    while waiting:
        path = os.path.realpath(waiting.pop())
        if path not in texts and os.path.isfile(path):
            texts[path] = read.__wrapped__(path)
            for name in includes(texts[path]):
                waiting += [os.path.join(it, name) for it in [os.path.dirname(path), *folders]]
    return texts


@functools.lru_cache(maxsize=None)
def read(path):
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="latin-1") as file:
        return COMMENT.sub("", file.read())


@functools.lru_cache(maxsize=None)
def includes(text):
    return INCLUDE.findall(text)


@functools.lru_cache(maxsize=None)
def calls(text):
    return frozenset(re.findall(r"(?:at|torch)::(\w+)\s*\(", text))


@functools.lru_cache(maxsize=None)
def macros(text):
    return re.findall(r"#[ \t]*define[ \t]+(\w+)", text)
