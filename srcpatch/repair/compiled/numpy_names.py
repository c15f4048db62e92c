"""Names that NumPy removed, in C and in Cython, and what to write for them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from srcpatch.repair.compiled.c_text import Change, Code

_FLAGS = (
    "C_CONTIGUOUS F_CONTIGUOUS OWNDATA FORCECAST ENSURECOPY ENSUREARRAY ELEMENTSTRIDES ALIGNED "
    "NOTSWAPPED WRITEABLE BEHAVED BEHAVED_NS CARRAY CARRAY_RO FARRAY FARRAY_RO DEFAULT IN_ARRAY "
    "OUT_ARRAY INOUT_ARRAY IN_FARRAY OUT_FARRAY INOUT_FARRAY UPDATE_ALL"
)
_TYPES = (
    "BOOL BYTE UBYTE SHORT USHORT INT UINT LONG ULONG LONGLONG ULONGLONG HALF FLOAT DOUBLE "
    "LONGDOUBLE CFLOAT CDOUBLE CLONGDOUBLE OBJECT STRING UNICODE VOID DATETIME TIMEDELTA NOTYPE "
    "USERDEF INTP UINTP INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 FLOAT16 FLOAT32 FLOAT64 "
    "COMPLEX64 COMPLEX128 CORDER FORTRANORDER ANYORDER QUICKSORT HEAPSORT MERGESORT"
)
_C_NAMES = {
    **{f"NPY_{flag}": f"NPY_ARRAY_{flag}" for flag in _FLAGS.split()},
    **{f"PyArray_{name}": f"NPY_{name}" for name in _TYPES.split()},
    "NPY_CONTIGUOUS": "NPY_ARRAY_C_CONTIGUOUS",
    "NPY_FORTRAN": "NPY_ARRAY_F_CONTIGUOUS",
    "NPY_NTYPES": "NPY_NTYPES_LEGACY",
    "PyArray_NTYPES": "NPY_NTYPES_LEGACY",
    "PyArray_UCS4": "npy_ucs4",
    "PyArray_TYPES": "NPY_TYPES",
    "PyArray_MoveInto": "PyArray_CopyInto",
}
_C_NAME = re.compile(rf"\b({'|'.join(_C_NAMES)})\b")
_ACCESSORS = {
    "elsize": "PyDataType_ELSIZE({})",
    "alignment": "PyDataType_ALIGNMENT({})",
    "fields": "PyDataType_FIELDS({})",
    "names": "PyDataType_NAMES({})",
    "subarray": "PyDataType_SUBARRAY({})",
    "metadata": "PyDataType_METADATA({})",
    "c_metadata": "PyDataType_C_METADATA({})",
    "f": "PyDataType_GetArrFuncs({})",
}
# These took any object; now they take only a PyArrayObject.
_TYPED = (
    "PyArray_(?:DATA|BYTES|NDIM|DIMS?|SHAPE|STRIDES?|FLAGS|TYPE|DESCR|BASE|ITEMSIZE|SIZE|NBYTES"
    "|CHKFLAGS|GETPTR[1-4]|IS_?[A-Z_]*CONTIGUOUS|IS[CF]ARRAY(?:_RO)?|ISFORTRAN|ISWRITEABLE)"
)
_ATTRIBUTES = {
    **{name: name for name in ("int", "float", "complex", "object", "str")},
    "bool": "{}.bool_",
    "unicode": "{}.str_",
    "float_": "{}.float64",
    "complex_": "{}.complex128",
    "string_": "{}.bytes_",
    "unicode_": "{}.str_",
    "longfloat": "{}.longdouble",
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "{}.inf"),
    **dict.fromkeys(("NaN", "NAN"), "{}.nan"),
    "NINF": "(-{}.inf)",
    "product": "{}.prod",
    "cumproduct": "{}.cumprod",
    "alltrue": "{}.all",
    "sometrue": "{}.any",
    "round_": "{}.round",
    "int_t": "{}.npy_long",
    "uint_t": "{}.npy_ulong",
    "long_t": "{}.npy_longlong",
    "ulong_t": "{}.npy_ulonglong",
}
_DECLARES_I = r"\b(?:int|long|char|float|double|\w+_t|npy_\w+)\b[^;(){}=]*[ *,]I\b"
_CYTHON_TEXT = r"""#[^\n]*|\"\"\".*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""


def port_cython(text: str) -> str:
    """Every new form means the same in NumPy 1.7 and later."""
    aliases = set(re.findall(r"(?m)^\s*c?import\s+numpy\s+as\s+(\w+)", text))
    if not aliases and "numpy" not in text and "np." not in text:
        return text
    modules = "|".join(sorted({*aliases, "numpy", "np"}))
    flags = "|".join(name for name, new in _C_NAMES.items() if new.startswith("NPY_ARRAY_"))
    pattern = rf"{_CYTHON_TEXT}|(?<![\w.])({modules})\.({'|'.join(_ATTRIBUTES)})\b|\b({flags})\b"

    def port(found: re.Match[str]) -> str:
        if found[3]:
            return _C_NAMES[found[3]]
        return _ATTRIBUTES[found[2]].format(found[1]) if found[1] else found[0]

    text = re.sub(pattern, port, text, flags=re.S)
    return re.sub(
        rf"(\b({modules})\.array\((?:[^()\n]|\([^()\n]*\))*\bcopy ?= ?)False",
        r'\1(None if \2.__version__ >= "2" else False)',
        text,
    )


def port_lookups(code: Code) -> Code:
    """In Cython's output, look up np.int and its like among the builtins, which they were."""
    lookup = (
        r"(__Pyx_GetModuleGlobalName\([^;]*__pyx_n_s_(?:np|numpy)\);[^\n]*\n[^\n]*GOTREF[^\n]*\n"
        r"[^\n(]*__Pyx_PyObject_GetAttrStr\()\w+(, __pyx_n_s_(?:int|float|complex|object|str)\))"
    )
    return code.replaced(lookup, r"\1__pyx_b\2")


def port_c(code: Code) -> Code:
    own = {found[1] for found in code.find(r"#\s*(?:define|ifn?def)\s+(\w+)")}
    names = (found for found in code.find(_C_NAME.pattern) if found[1] not in own)
    code = code.changed((*found.span(), _C_NAMES[found[1]]) for found in names)
    while (after := code.changed(_descriptor_fields(code))) is not code:
        code = after
    return code


def free_the_name_i(code: Code) -> Code:
    """NumPy 2's headers include complex.h, where I is a macro."""
    if not code.uses(_DECLARES_I) or re.search(r"#\s*undef\s+I\b|complex\.h", code.text):
        return code
    declared_at = next(code.find(_DECLARES_I)).start()
    ends = [code.text.find("\n", end) + 1 for _, (_, end) in code.includes() if end < declared_at]
    start = max(ends, default=0)
    return code.changed([(start, start, "#undef I\n")])


def reach_complex_parts(code: Code, lines: Collection[int]) -> Code:
    """On the lines that the compiler refused. Unlike npy_creal(), this form can be assigned to."""

    def changes() -> Iterator[Change]:
        for found in code.find(r"(\.|->)(real|imag)\b(?!\s*\()"):
            if code.text.count("\n", 0, found.start()) + 1 in lines:
                start = code.operand_start(found.start())
                number = ("*" if found[1] == "->" else "") + code.text[start : found.start()]
                yield start, found.end(), f"(__{found[2]}__ ({number}))"

    return code.changed(changes())


def cast_arrays(code: Code) -> Code:
    """For variables that are declared PyObject *."""
    declarations = "".join(found[0] for found in code.find(r"\bPyObject\s*\*[^;(){}]*"))
    objects = set(re.findall(r"\*\s*(\w+)", declarations))
    firsts = (call.arguments[0] for call in code.calls(_TYPED))
    return code.changed(
        (it[0], it[0], "(PyArrayObject *)") for it in firsts if code.at(it) in objects
    )


def _descriptor_fields(code: Code) -> Iterator[Change]:
    declarations = "".join(found[0] for found in code.find(r"\bPyArray_Descr\s*\*[^;(){}]*"))
    descriptors = set(re.findall(r"\*\s*(\w+)", declarations))
    for found in code.find(rf"->({'|'.join(_ACCESSORS)})\b"):
        start = code.operand_start(found.start())
        owner = code.text[start : found.start()]
        if owner not in descriptors and not re.search(
            r"descr$|^PyArray_D(ESCR|TYPE|escr)|^NpyIter_GetDescr", owner
        ):
            continue
        if not (written := re.compile(r"\s*=(?!=)\s*([^;]*);").match(code.mask, found.end())):
            yield start, found.end(), _ACCESSORS[found[1]].format(owner)
        elif found[1] == "elsize":
            yield (
                start,
                written.end(1),
                f"PyDataType_SET_ELSIZE({owner}, {code.at(written.span(1))})",
            )
