"""A real package that needs a library which the machine lacks."""

import os
import subprocess
import sys
import zipfile

import pytest

pytestmark = [pytest.mark.real, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]


def test_a_provisioned_library_outlives_the_cache(tmp_path, compiler):
    if os.path.exists("/usr/include/portaudio.h"):
        pytest.skip("needs a machine without PortAudio")
    cache, python = tmp_path / "cache", tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)

    def srcpatch(*arguments):
        env = {**os.environ, "SRCPATCH_CACHE_DIR": str(cache)}
        command = [sys.executable, "-m", "srcpatch", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    refused = srcpatch("install", "--python", python, "pyaudio==0.2.14")
    assert refused.returncode
    assert "portaudio19-dev" in refused.stderr
    assert "--provision" in refused.stderr

    done = srcpatch("install", "--provision", "--python", python, "pyaudio==0.2.14")
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next(cache.glob("*/wheels/*/*.whl"))) as wheel:
        assert any(".libs/libportaudio" in name for name in wheel.namelist())
        assert not any(bytes(cache) in wheel.read(name) for name in wheel.namelist())

    assert srcpatch("cache", "prune", "--all").returncode == 0
    assert not list(cache.rglob("libportaudio*"))
    use = "import pyaudio; assert pyaudio.get_portaudio_version() > 0"
    subprocess.run([python, "-c", use], check=True)
