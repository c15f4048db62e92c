from tests.repair.bench import import_log

OLD = "3.8 pandas==1.5.3"
LOG = import_log("AttributeError: 'DataFrame' object has no attribute 'append'")
OPTIONS = {"stage": "check"}
PREFIX = """import pandas as pd
t = pd.DataFrame({"a": [1, 2], "b": [0.5, 1.5]}, index=pd.Index([7, 8], name="k"))
def show(it):
    kinds = [d.kind for d in it.dtypes] if it.ndim == 2 else it.dtype.kind
    print(it.values.tolist(), list(it.index), it.index.name, kinds)
"""

RUNS_THE_SAME = [
    (
        "show(t.append(t))",
        "[[1.0, 0.5], [2.0, 1.5], [1.0, 0.5], [2.0, 1.5]] [7, 8, 7, 8] k ['i', 'f']",
    ),
    (
        "show(t[:1].append([t, t[:1]], ignore_index=True))",
        "[[1.0, 0.5], [1.0, 0.5], [2.0, 1.5], [1.0, 0.5]] [0, 1, 2, 3] None ['i', 'f']",
    ),
    (
        "show(t.append({'a': 3, 'c': 4}, ignore_index=True))",
        "[[1.0, 0.5, nan], [2.0, 1.5, nan], [3.0, nan, 4.0]] [0, 1, 2] None ['i', 'f', 'f']",
    ),
    (
        "show(t.append(pd.Series({'a': 3, 'b': 4}, name=9)))",
        "[[1.0, 0.5], [2.0, 1.5], [3.0, 4.0]] [7, 8, 9] k ['i', 'f']",
    ),
    (
        "show(t.append([{'a': 3, 'b': 2.5}]))",
        "[[1.0, 0.5], [2.0, 1.5], [3.0, 2.5]] [7, 8, 0] k ['i', 'f']",
    ),
    ("show(t.a.append(t.b))", "[1.0, 2.0, 0.5, 1.5] [7, 8, 7, 8] k f"),
    (
        "show(pd.DataFrame().append({'a': 1, 'b': 2.5}, ignore_index=True))",
        "[[1.0, 2.5]] [0] None ['f', 'f']",
    ),
    (
        "show(pd.DataFrame(columns=['a', 'b']).append(t))",
        "[[1, 0.5], [2, 1.5]] [7, 8] None ['O', 'f']",
    ),
    (
        "show(pd.DataFrame(columns=['a', 'b']).append({'a': 1, 'b': 2.5}, ignore_index=True))",
        "[[1.0, 2.5]] [0] None ['f', 'f']",
    ),
    (
        "show(pd.DataFrame(columns=['b', 'x']).append(t.b.to_frame()))",
        "[[0.5, nan], [1.5, nan]] [7, 8] None ['f', 'O']",
    ),
    ("show(pd.Series([], dtype=float).append(t.a))", "[1, 2] [7, 8] None i"),
    (
        "print(list(t.index.append(t.index)), [name for name, _ in t.iteritems()])",
        "[7, 8, 7, 8] ['a', 'b']",
    ),
    (
        "print(t.as_matrix().tolist(), t.as_matrix(['b']).tolist())",
        "[[1.0, 0.5], [2.0, 1.5]] [[0.5], [1.5]]",
        "3.7 pandas==0.25.3",
    ),
]
LEFT_ALONE = ["rows = []\nrows.append(1)", "import numpy\nrows = numpy.append([1], 2)"]
