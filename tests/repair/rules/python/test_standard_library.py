import importlib
import sys

from srcpatch.repair.editing.script import parse
from srcpatch.repair.rules.python import stdlib_names
from tests.repair.bench import import_log
from tests.repair.rules.driver import Case
from tests.repair.rules.setups import adds

OPTIONS = {"python": "3.13"}
OLD = "3.6"
FAILURE = import_log("ImportError: cannot import name 'Mapping' from 'collections' (/lib/a.py)")
LATIN = '# coding: latin-1\r\n"""é"""\r\nimport collections\r\n{}"é", collections.{}Set\r\n'

CHANGED = [
    # The encoding and the line ends stay.
    (
        LATIN.format("", "").encode("latin-1"),
        LATIN.format("import collections.abc\r\n", "abc.").encode("latin-1"),
    ),
    Case(
        {
            "demo/compat.py": "import audioop\n",
            "demo/sound.py": "from .compat import *\naudioop.rms",
            "tests/t.py": "import telnetlib\n",
        },
        check=adds('audioop-lts; python_version >= "3.13"'),
    ),
    # A failure in one file has the others mended too.
    Case(
        {
            "demo/module.py": "from collections import Mapping",
            "demo/b.py": "from collections import Set",
        },
        FAILURE,
        stage="check",
        after={
            "demo/module.py": "from collections.abc import Mapping",
            "demo/b.py": "from collections.abc import Set",
        },
    ),
]
LEFT_ALONE = [
    "'collections.Mapping'  # collections.Mapping",
    "try:\n  from collections.abc import Set\nexcept ImportError:\n  from collections import Set",
    "import sys\nif sys.version_info[0] < 3:\n  from collections import Set",
    "import time\nt = time.clock if hasattr(time, 'clock') else time.time",
    "from collections import abc as collections\ncollections.Mapping",
    Case("import inspect\ninspect.getargspec", python="3.10"),
    Case("import time\ndef f(time): return time.clock()", FAILURE, stage="check"),
    "import time\ndef f():\n  time = Sim()\n  return lambda: time.clock()",
    "import time\n[time.clock() for time in sims]",
    "import time\ndef f():\n  global time\n  time = Sim()\ntime.clock()",
    "def f():\n  import time\ndef g():\n  from sim import time\n  time.clock()",
    "import time\ntime.clock = time.time\ntime.clock()",
    Case({"lib/a/__init__.py": "from collections import Set", "lib3/a/__init__.py": ""}),
]
RUNS_THE_SAME = [
    ("import imp, os\nprint(imp.new_module('a').__name__)\ndel imp, os", "a"),
    (
        "import collections as c\nprint(isinstance({}, c.Mapping), c.OrderedDict() == {})",
        "True True",
    ),
    ("from collections import (deque,\n  Callable as C)\nprint(isinstance(deque, C))", "True"),
    ("if 1: from collections import deque, Sized\nprint(issubclass(deque, Sized))", "True"),
    (
        "import collections\nif hasattr(collections, 'Set'):\n  print(collections.Set.__name__)",
        "Set",
    ),
    ("from collections import *\nprint(issubclass(deque, Iterable))", "True"),
    ("import collections as c\ncollections = 1\nprint(isinstance([], c.Sized))", "True"),
    (
        "try:\n  from ConfigParser import SafeConfigParser as P\n"
        "except ImportError:\n  from configparser import SafeConfigParser as P\n"
        "print(P().sections())",
        "[]",
    ),
    (
        "import inspect\nprint(inspect.getargspec(lambda x, y=1, **z: 0))",
        "ArgSpec(args=['x', 'y'], varargs=None, keywords='z', defaults=(1,))",
    ),
    (
        "from inspect import formatargspec, getfullargspec\ndef f(a, b=1, *c, d=2, **e): pass\n"
        "print(formatargspec(*getfullargspec(f)))",
        "(a, b=1, *c, d=2, **e)",
    ),
    ("from fractions import gcd\nprint(gcd(4, -6))", "-2"),
    ("import cgi\nprint(cgi.escape('<\"'))", '&lt;"'),
    (
        "import asyncio\n@asyncio.coroutine\ndef a():\n"
        "  yield from asyncio.sleep(0, loop=None)\n  return 1\n"
        "@asyncio.coroutine\ndef b():\n  return (yield from a()) + 1\n"
        "async def c():\n  return await b() + await asyncio.ensure_future(a())\n"
        "print(asyncio.run(c()))",
        "3",
        "3.8",
    ),
    ("from asyncio.futures import CancelledError as E\nprint(E().args)", "()"),
    ("import logging\nprint(logging._acquireLock(), logging._releaseLock())", "None None"),
    ("import time\nprint(float(f'é{time.clock()}'[1:]) > 0)", "True"),
    (
        "import time\nclass Timer:\n  now = time.clock\n"
        "start = Timer().now()\ntime.sleep(0.1)\nprint(time.clock() - start < 0.09)",
        "True",
    ),
    ("import re\nprint(type(re.compile('a')) is re._pattern_type)", "True"),
    (
        "import asyncio\nloop = asyncio.new_event_loop()\n"
        "task = loop.create_task(asyncio.sleep(0))\n"
        "loop.run_until_complete(task)\n"
        "print(asyncio.Task.all_tasks(loop) == {task}, asyncio.Task.current_task(loop))\n"
        "loop.close()",
        "True None",
    ),
    ("import asyncio\nprint(asyncio.Task.all_tasks(), asyncio.Task.current_task())", "set() None"),
    ("import platform\nprint(' ' in platform.dist()[0])", "False"),
    ("import plistlib\nd = plistlib.Dict(a=1)\nd.b = 2\nprint(d.a, d['b'])", "1 2"),
    (
        "import plistlib as p\n[d] = p.readPlistFromBytes(p.writePlistToBytes([p.Data(b'a')]))\n"
        "print(isinstance(d, p.Data), d.data, d.asBase64())",
        "True b'a' b'YQ==\\n'",
    ),
    (
        "import gettext\ngettext.bind_textdomain_codeset('a', 'latin-1')\n"
        "print(gettext.lngettext('b', 'c', 2), gettext.ldgettext('a', '\\xe9'))",
        "b'c' b'\\xe9'",
    ),
    (
        "import configparser as c\np = c.ConfigParser(interpolation=c.LegacyInterpolation())\n"
        "p['s'] = dict(a='5%', b='x', c='%(B)s!')\nprint(p['s']['a'], p['s']['c'])",
        "5% x!",
    ),
    (
        "import importlib\nprint(importlib.find_loader('no.such'), "
        "bool(importlib.find_loader('this')))",
        "None True",
    ),
    (
        "import imp, sys\nm = imp.load_module('_c', *imp.find_module('colorsys'))\nm.kept = 1\n"
        "print(imp.load_source('_c', m.__file__) is m, m.kept, "
        "sys.modules.pop('_c').ONE_SIXTH * 6)",
        "True 1 1.0",
    ),
    (
        "import unittest as u\nclass T(u.TestCase):\n  test_a = test_b = id\n"
        "print([t.id()[-1] for t in u.makeSuite(T, sortUsing=lambda a, b: (a < b) - (a > b))])",
        "['b', 'a']",
    ),
]


def test_every_replacement_exists():
    for old, new in stdlib_names.removed_names(sys.version_info[:2]).items():
        module, _, name = new.partition(":")
        if not name.isidentifier():
            assert parse(new.encode()), old
        elif module not in stdlib_names.REMOVED_MODULES:
            assert hasattr(importlib.import_module(module), name), old
