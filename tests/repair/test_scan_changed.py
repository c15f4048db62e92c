"""Signs of behaviour that a library has changed, and the dates that decide whether they count."""

import re
from datetime import date

import pytest
from packaging.version import Version

from srcpatch.diagnose.breaking_releases import breaks
from srcpatch.repair.history import History
from srcpatch.repair.scan.changed import find_changed_uses
from tests.repair.bench import versions
from tests.support.packages import make_sdist, make_wheel

NEWEST = versions({it.library: "99" for it in breaks().values()})
IMPORTS = (
    "import numpy as np, scipy, pandas, sklearn, PIL, pydantic, matplotlib, networkx, protobuf\n"
    "import gym\n"
)
BYTES = """
class Rom:
    def __init__(self, path):
        self.raw = np.fromfile(path, dtype='uint8')
    @property
    def header(self):
        return self.raw[:16]
    def size(self):
        return 16 * self.header[4]
"""
SIGNS = {
    "ragged arrays": "np.array(np.array_split(a, 3))",
    "scalar promotion": BYTES,
    "copy=False": "np.array(f(x),\n    copy = False)",
    "float() of an array": "float(x.T @ y)",
    "stats.mode and sym_pos": "stats.mode(a)[0][0]",
    "interp2d, a sparse matrix's .A and some solvers' arguments": "interp2d(x, y, z)",
    "the wavelets and scipy.misc": "signal.cwt(a, b, c)",
    "append and iteritems": "table.append(row, ignore_index=True)",
    "chained assignment, and the old arguments and frequencies": "t['a'].fillna(0, inplace=True)",
    "a column's ravel() and view()": "def flat(a):\n    a = a.ravel()\nflat(table['x'])",
    "normalize= and get_feature_names": "Ridge(normalize=True)",
    "sparse=, affinity= and base_estimator=": "OneHotEncoder(sparse=False)",
    "its estimators' tags and validation": "self._validate_data(x)",
    "force_all_finite= and multi_class=": "check_array(x, force_all_finite=False)",
    "measuring text": "font.getsize(text)",
    "the form of generated code": "_descriptor.FieldDescriptor(name='a')",
    "including_default_value_fields=": "MessageToDict(m, including_default_value_fields=True)",
    "its models": "from pydantic import BaseSettings",
    "a collection's offsets": "points.set_offset_position('data')",
    "gca's arguments": "figure.gca(projection='3d')",
    "the seaborn styles": 'plt.style.use("seaborn-dark")',
    "as_matrix": "table[columns].as_matrix()",
    "indexing with .ix": "table.ix[0]",
    "its lists of nodes and edges": "graph.edges_iter()",
    "a graph's .node": "G.node[0]",
    "what step and reset take and give": "seen, reward, done, _ = env.step(0)",
    "its matrices": "nx.from_numpy_matrix(a)",
}


def found(code, *, beside=NEWEST, day=date(2016, 6, 1)):
    return list(
        find_changed_uses(["demo.py"], lambda _: (IMPORTS + code).encode(), beside, lambda: day)
    )


@pytest.mark.parametrize(
    "change", [name for name, it in breaks().items() if it.sign or name in SIGNS]
)
def test_each_sign_is_found(change):
    assert found(SIGNS[change]) == [change]
    assert re.compile(breaks()[change].error)


@pytest.mark.parametrize(
    "code",
    [
        "# font.getsize(text)\n'''font.getsize(text)'''",
        "try:\n    font.getsize(text)\nexcept AttributeError:\n    pass",
        "def flat(a):\n    a = np.asarray(a)\n    return a.ravel()\nflat(table['x'])",
        "def flat(a, b):\n    return b.ravel()\nflat(table['x'], table['y'].values)",
        "if PIL.__version__ < '10':\n    font.getsize(text)",
        "a = np.zeros(3, 'uint8'); a * 255; a.shape[0] * 2; a[1:] * 2; int(a[0]) * 300",
        "def f():\n    a = np.zeros(3, 'uint8')\ndef g(a):\n    return a[0] * 2",
        "np.array(x).astype(int, copy=False)",
    ],
)
def test_sound_code_has_no_sign(code):
    assert not found(code)


def test_rows_whose_lengths_are_summed_may_be_ragged():
    assert found("if np.size(rows):\n    total = sum(map(len, rows))") == ["ragged arrays"]


def test_a_files_bytes_are_followed_into_a_parameter_of_their_name():
    code = "def load(f):\n    raw = np.fromfile(f, 'u1')\ndef size(raw):\n    return raw[4] * 256"
    assert found(code) == ["scalar promotion"]


def test_a_named_constant_counts_only_where_it_must_be_whole():
    code = "raw = np.fromfile(f, 'u1')\nsize = raw[4] {} BITS"
    assert (found(code.format("<<")), found(code.format("*"))) == (["scalar promotion"], [])


def test_a_sign_counts_only_from_before_a_release_that_is_there():
    assert not found(BYTES, day=date(2024, 6, 16))
    assert not found(BYTES, day=None)
    assert not found(BYTES, beside=versions({"numpy": "1.26.4"}))


def test_an_archive_tells_the_date_where_the_index_does_not(tmp_path):
    class NoDates:
        def all_files(self, name):
            return []

    days = [
        History(NoDates()).released("demo", Version("1"), make(tmp_path, "demo", "1"))
        for make in (make_sdist, make_wheel)
    ]
    assert days == [date(2020, 9, 13), date(2020, 1, 1)]
