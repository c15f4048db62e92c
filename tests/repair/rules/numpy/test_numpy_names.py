import importlib

import numpy
from packaging.version import Version

from srcpatch.repair.rules.numpy import names_table
from tests.repair.rules.driver import Case
from tests.repair.rules.setups import has_text

OPTIONS = {"python": "3.11", "runs_with": {"numpy": "2.4"}}
OLD = "3.8 numpy==1.17.5"
PREFIX = "import numpy as np\n"

CHANGED = [
    ("np.zeros(1, np.float), np.NaN, np.bool", "np.zeros(1, float), np.nan, np.bool"),
    ("from numpy import int, pi", "from numpy import pi\nfrom builtins import int"),
    Case("def f(int): return np.int", check=has_text("return builtins.int")),
]
LEFT_ALONE = [
    "def f(np): return np.float",
    "np.float = float\nnp.float",
    Case({"numpy/__init__.py": "import numpy as np\nnp.float_"}),
]
RUNS_THE_SAME = [
    ("print(np.trapz([1, 2, 3]))", "4.0"),
    (
        "from numpy.linalg.linalg import LinAlgError, inv\n"
        "print(inv([[2.]]), LinAlgError is np.linalg.LinAlgError)",
        "[[0.5]] True",
    ),
    ("from numpy.core.numeric import NaN\nprint(NaN)", "nan"),
    (
        "from numpy.core.umath_tests import inner1d\n"
        "print(inner1d([[1, 2], [3, 4]], [[1, 1], [2, 2]]).tolist())",
        "[3, 14]",
    ),
    ("from numpy.compat import asbytes, asstr\nprint(asstr(asbytes('é')) == 'é')", "True"),
    (
        "import warnings\n@np.deprecate(message='Use g.')\ndef f(): return 1\n"
        "with warnings.catch_warnings(record=True) as said:\n  warnings.simplefilter('always')\n"
        "  print(f(), 'Use g.' in str(said[0].message))",
        "1 True",
    ),
    ("from numpy.testing import Tester\nprint(callable(Tester().test))", "True"),
    ("print(np.recfromcsv(['A,B', '1,2.5']).b)", "2.5"),
    ("print(np.issubsctype(np.ones(1), np.floating), np.issubsctype('i2', float))", "True False"),
    (
        "common = np.find_common_type\n"
        "print(common([np.int8], [np.float32]), common([np.float32], [complex]), common([], []))",
        "float32 complex128 None",
    ),
    (
        "import zlib\nkinds = '?bBhHiIlLefdFDO'\n"
        "every = [np.find_common_type([a, b], [c]) for a in kinds for b in kinds for c in kinds]\n"
        "print(zlib.crc32(' '.join(map(str, every)).encode()))",
        "364745562",
    ),
    (
        "print(np.obj2sctype(np.floating).__name__, np.obj2sctype(1, 'no'), "
        "np.issctype(np.floating))",
        "floating no True",
    ),
    (
        "print(np.sctype2char(np.ones(1)), np.maximum_sctype(int) is np.int64, np.issctype(list))",
        "d True False",
    ),
    ("print(np.alen([[1], [2, 3]]), np.alen(5), np.issubclass_(1, int))", "2 1 False"),
    ("import io\nnp.disp('a', io.StringIO())\nnp.disp('b', linefeed=False)\nnp.disp('c')", "bc"),
    (
        "def f():\n  import numpy\n"
        "  return numpy.sctypes['int'][0].__name__, numpy.lib.pad([1], 1)\nprint(*f())",
        "int8 [0 1 0]",
    ),
    (
        "print(np.nbytes['i2'], np.cast['f4'](1).dtype, np.asfarray([1], int).dtype)",
        "2 float32 float64",
    ),
]


def test_every_replacement_exists():
    for old, new in names_table.removed_names(Version(numpy.__version__)).items():
        module, _, name = new.partition(":")
        if name.isidentifier():
            assert hasattr(importlib.import_module(module), name), old
        else:
            exec(new, names := {})
            assert "BACKPORT" in names, old
