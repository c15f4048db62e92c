import io
import tarfile

import pytest
from packaging.version import Version

from srcpatch.model.source import Source
from srcpatch.sources.upstream import checkout_hints

HOME = "https://github.com/example/demo"


def hints(folder, headers, setup=""):
    path = folder / "demo-1.4.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, text in {"PKG-INFO": f"Name: demo\n{headers}\n", "setup.py": setup}.items():
            member = tarfile.TarInfo(f"demo-1.4/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return checkout_hints(Source("demo", Version("1.4"), "index", path.name, "0", path))


@pytest.mark.parametrize(
    ("headers", "setup", "tag", "is_guess"),
    [
        (f"Home-page: {HOME}", "", "v1.4", True),
        (f"Project-URL: Bugs, {HOME}/issues", 'get(tag_name=f"r{version}")', "r1.4", False),
        (f"Download-URL: {HOME}/archive/1.4.tar.gz", "", "1.4", False),
        (f"Download-URL: {HOME}/archive/master.zip", "", "v1.4", True),
    ],
)
def test_the_tag_is_named(tmp_path, headers, setup, tag, is_guess):
    [hint] = hints(tmp_path, headers, setup)
    assert hint.endswith(f"srcpatch install 'demo @ git+{HOME}@{tag}'")
    assert ("likely" in hint) == is_guess


def test_nothing_is_made_up_without_a_repository(tmp_path):
    assert not hints(tmp_path, "Home-page: https://example.org/demo")


@pytest.mark.parametrize(("include", "is_named"), [('"lost.h"', True), ("<lost.h>", False)])
def test_a_header_of_its_own_that_an_sdist_lacks(project, include, is_named):
    setup = "from setuptools import *\nsetup(ext_modules=[Extension('demo', ['demo.c'])])\n"
    files = {
        "PKG-INFO": f"Metadata-Version: 2.1\nName: demo\nVersion: 1.4\nHome-page: {HOME}\n",
        "setup.cfg": "[metadata]\nname = demo\nversion = 1.4\n",
        "setup.py": setup,
        "demo.c": f"#include {include}\n",
    }
    project.sdist("demo", "1.4", files, backend="setuptools")
    assert (f"git+{HOME}@v1.4" in project.run("install", "demo", status=1).stderr) == is_named
