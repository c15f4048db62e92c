from tests.repair.bench import import_log
from tests.repair.rules.driver import Case

OLD = "3.8 pyyaml==5.4.1"
LOG = import_log("TypeError: load() missing 1 required positional argument: 'Loader'")
OPTIONS = {"stage": "check", "runs_with": {"pyyaml": "6.0"}}

RUNS_THE_SAME = [
    ("import yaml\nprint(yaml.load('a: !!python/tuple [1, 2]'))", "{'a': (1, 2)}"),
    ("from yaml import load_all as every\nprint(list(every(stream='1\\n---\\n2')))", "[1, 2]"),
]
LEFT_ALONE = [
    "import yaml\nyaml.load(text, yaml.SafeLoader); yaml.load(*given); yaml.load(**named)",
    "from ruamel.yaml import YAML\nyaml = YAML()\nyaml.load(text)",
    Case("import yaml\nyaml.load(text)", runs_with={"pyyaml": "5.4.1"}),
]
