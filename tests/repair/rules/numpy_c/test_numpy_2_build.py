from tests.repair.rules.driver import Case
from tests.repair.rules.samples import ABI, GENERATED, WITH_NUMPY, texts

LOG = ABI
OPTIONS = {"stage": "check", "runs_with": {"numpy": "2.1"}}


def is_for_numpy_2(fix, tree):
    assert "numpy>=2" in texts(fix.build.requires)
    assert "oldest-supported-numpy" in fix.build.remove
    assert fix.files["demo/fast.pyx"].endswith(
        b"cdef np.npy_long n = int(2)  # np.int\nx = 'np.float'\n"
    )


def finds_the_headers(fix, tree):
    assert b"numpy.get_include()" in fix.files["setup.py"]


CHANGED = [
    Case(WITH_NUMPY, check=is_for_numpy_2),
    Case(
        {**WITH_NUMPY, "setup.py": "", "setup_helper.py": "join(numpy, 'core', 'include')"},
        check=finds_the_headers,
    ),
]
LEFT_ALONE = [Case(GENERATED)]
