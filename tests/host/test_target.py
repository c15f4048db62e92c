import os
import shutil
import sys
import venv
from pathlib import Path

import pytest
from packaging.markers import default_environment
from packaging.tags import sys_tags

from srcpatch import process
from srcpatch.errors import InputError
from srcpatch.host.target import find_python, probe_target, rescan


def probe(environment, store):
    return probe_target(find_python(str(environment), {}), store)


def install(folder, name):
    (folder / f"{name}-1.0.dist-info").mkdir(parents=True)
    (folder / f"{name}-1.0.dist-info" / "METADATA").touch()


def test_the_probe_agrees_with_packaging_wherever_it_runs(environment, store, monkeypatch):
    monkeypatch.chdir(environment.parent)
    monkeypatch.setenv("PYTHONPATH", ".")
    Path("json.py").write_text("raise SystemExit(1)")
    install(Path(), "nearby")
    target = probe(environment, store)
    assert (target.kind, target.prefix, target.externally_managed) == ("venv", environment, None)
    assert target.markers == default_environment()
    assert target.abi == next(sys_tags()).abi
    assert target.site_folders == (Path(target.scheme["purelib"]),)
    assert target.packages == {}


def test_a_repeat_starts_no_process_yet_sees_new_packages(environment, store, monkeypatch):
    target = probe(environment, store)
    monkeypatch.delattr(process, "capture")
    install(target.site_folders[0], "demo")
    assert list(rescan(target, store).packages) == ["demo"]


def test_pth_files_and_the_folders_that_they_name_are_watched(environment, store, tmp_path):
    target = probe(environment, store)
    (target.site_folders[0] / "more.pth").write_text(f"import sys; print('hi')\n{tmp_path}/more\n")
    assert rescan(target, store).packages == {}
    install(tmp_path / "more", "demo")
    assert list(rescan(target, store).packages) == ["demo"]


def test_a_recreated_venv_is_probed_again(environment, store):
    before = probe(environment, store)
    venv.create(environment, clear=True, symlinks=True, system_site_packages=True)
    assert set(probe(environment, store).site_folders) > set(before.site_folders)


def test_a_venv_made_again_in_the_same_way_is_not(environment, store, monkeypatch):
    venv.create(environment, clear=True, symlinks=True)
    install(probe(environment, store).site_folders[0], "demo")
    venv.create(environment, clear=True, symlinks=True)
    monkeypatch.delattr(process, "capture")
    assert probe(environment, store).packages == {}


def test_the_order_of_defaults(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("conda", ".venv"):
        shutil.copytree(environment, name, symlinks=True)
    environ = {"VIRTUAL_ENV": str(environment), "CONDA_PREFIX": str(tmp_path / "conda"), "PATH": ""}
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        assert find_python(None, environ).parents[1] == Path(environ.pop(variable))
    assert find_python(None, environ).parents[1] == tmp_path / ".venv"
    shutil.rmtree(".venv")
    assert find_python(None, {"PATH": str(environment / "bin")}).parents[1] == environment
    with pytest.raises(InputError, match="no Python is on PATH"):
        find_python(None, environ)


def test_a_version_skips_shims_that_do_not_work(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    version = "{}.{}".format(*sys.version_info)
    shim = tmp_path / f"python{version}"
    shim.write_text("#!/bin/sh\nexit 127\n")
    shim.chmod(0o755)
    environ = {"PATH": f"{tmp_path}{os.pathsep}{environment / 'bin'}", "HOME": str(tmp_path)}
    assert find_python(version, environ).parents[1] == environment
    with pytest.raises(InputError, match=r"No Python 3\.1 "):
        find_python("3.1", environ)


@pytest.mark.parametrize("name", ["no-such-python", "./missing", ".", __file__, "true", "sh"])
def test_what_is_no_python_is_refused(name, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Python"):
        probe_target(find_python(name, os.environ), store)


def test_python_2(store):
    try:
        python = find_python("2.7", os.environ)
    except InputError:
        pytest.skip("needs Python 2.7")
    target = probe_target(python, store)
    assert target.abi in ("cp27m", "cp27mu")
    assert target.libc == probe_target(Path(sys.executable), store).libc
    assert target.config["EXT_SUFFIX"] == ".so"


@pytest.mark.skipif(
    not any(Path("/usr/lib").glob("python3*/EXTERNALLY-MANAGED"))
    or not Path("/etc/debian_version").exists(),
    reason="needs Debian's Python",
)
def test_debians_python(store):
    target = probe_target(Path("/usr/bin/python3"), store)
    assert "apt install" in target.externally_managed
    assert (target.kind, target.scheme["scripts"]) == ("system", "/usr/local/bin")
