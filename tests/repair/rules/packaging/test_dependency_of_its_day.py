from packaging.version import Version

from srcpatch.repair.candidates import proposals
from srcpatch.repair.rules.packaging.dependency_of_its_day import RULES
from tests.repair.bench import import_log, make_bench
from tests.repair.rules.driver import Case
from tests.repair.rules.setups import adds, wheels

LOG = import_log("TypeError: Template() got an unexpected keyword argument 'old'", line=2)
OPTIONS = {
    "stage": "check",
    "runs_with": {"jinja2": "3.2"},
    "contemporary": lambda name: Version("2.10.1"),
    "with_wheels": wheels("2.9 2.11.3 3.0 3.2"),
}
CODE = "import jinja2\njinja2.Template(old=1)"
INSIDE = LOG.replace("TypeError", '  File "/env/site-packages/jinja2/a.py", line 9\nTypeError')

OF_ITS_DAY = {"with_wheels": wheels("2.10.1 3.2")}

CHANGED = [
    Case(CODE, check=adds("jinja2<2.11"), **OF_ITS_DAY),
    Case("", INSIDE, check=adds("jinja2<2.11"), **OF_ITS_DAY),
    Case(CODE, check=adds("jinja2<2.11"), with_wheels=wheels("3.2")),
]
LEFT_ALONE = [
    "import jinja2\nint(old=1)",
    Case(CODE, import_log("ConnectionError: refused", line=2)),
    Case(CODE, contemporary=lambda name: Version("3.2")),
    Case(CODE, installed={"jinja2": "3.2"}),
]


def test_the_nearest_wheel_comes_before_a_build(tmp_path):
    bench = make_bench(tmp_path, {"demo/module.py": CODE.encode()}, LOG, **OPTIONS)
    added = [str(it.fix.metadata.add[0]) for it in proposals(bench, rules=RULES)]
    assert added == ["jinja2<2.12", "jinja2<2.11"]
