import hashlib
import os
import shutil
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest
from packaging.requirements import Requirement

from srcpatch.errors import InputError, NetworkError
from srcpatch.sources import tls
from srcpatch.sources.downloads import downloaded_files
from srcpatch.store import file_sha256
from tests.support.index_server import IndexServer
from tests.support.packages import make_sdist

DEMO = Requirement("demo==1")


@pytest.fixture(autouse=True)
def sdist(served):
    return make_sdist(served, "demo", "1")


def fetch(index):
    return index.download(index.best(DEMO))


def test_many_threads_download_once(new_index, server, sdist, store, reporter):
    index = new_index()
    with ThreadPoolExecutor(8) as pool:
        ((path, sha256),) = set(pool.map(fetch, [index] * 8))
    assert (path.name, sha256) == (sdist.name, file_sha256(sdist))
    assert downloaded_files(store) == [path]
    assert server.paths == ["/simple/demo/", f"/files/{sdist.name}"]
    assert reporter.progress[-1] == (sdist.name, sdist.stat().st_size, sdist.stat().st_size)


def test_a_wrong_hash_keeps_nothing(new_index, server, sdist, store):
    server.fail("/files/", body=b"other")
    with pytest.raises(NetworkError, match="wrong hash") as caught:
        fetch(new_index())
    assert file_sha256(sdist) in caught.value.detail
    assert hashlib.sha256(b"other").hexdigest() in caught.value.detail
    assert not list(store.root.rglob("*.tar.gz"))


def test_an_md5_is_checked_too(new_index, sdist):
    index = new_index()
    file = index.best(DEMO)
    right = replace(file, hashes={"md5": hashlib.md5(sdist.read_bytes()).hexdigest()})
    assert index.download(right)[1] == file_sha256(sdist)
    with pytest.raises(NetworkError, match="wrong hash"):
        index.download(replace(file, hashes={"md5": "0" * 32}))


@pytest.mark.parametrize("where", ["/simple/", "/files/"])
@pytest.mark.parametrize("fault", [{"status": 503}, {"stall": True}, {"cut_short": True}], ids=str)
def test_passing_faults_are_retried(new_index, server, sdist, where, fault):
    server.fail(where, **fault)
    timeout = 0.5 if "stall" in fault else None
    assert fetch(new_index(retries=3, timeout=timeout))[1] == file_sha256(sdist)
    assert sum(where in path for path in server.paths) >= 2


def test_waits_as_told_and_then_gives_up(new_index, server):
    server.fail("/files/", times=None, status=429, headers={"Retry-After": "1"})
    started = time.monotonic()
    with pytest.raises(NetworkError, match="429"):
        fetch(new_index(retries=1))
    assert time.monotonic() - started >= 1
    assert len(server.requests) == 3


def test_a_gzip_label_changes_no_byte(new_index, server, sdist):
    server.fail("/files/", headers={"Content-Encoding": "gzip"})
    assert fetch(new_index())[0].read_bytes() == sdist.read_bytes()


@pytest.mark.parametrize("listed", [True, False])
def test_a_damaged_copy_is_fetched_again(new_index, server, sdist, listed):
    server.hashes = listed
    path, _ = fetch(new_index())
    fetch(new_index())
    assert server.paths.count(f"/files/{sdist.name}") == (1 if listed else 2)
    path.write_bytes(b"rot")
    assert fetch(new_index())[0].read_bytes() == sdist.read_bytes()


@pytest.fixture
def private(served):
    with IndexServer(served, ("me", "s3cret@/")) as server:
        yield server


def test_a_login_is_used_and_never_stored(new_index, private, sdist, store):
    file = new_index(index_url=private.url_with_login).best(DEMO)
    from_report = replace(file, url=private.file_url(sdist.name), hashes={})
    _, sha256 = new_index(index_url=private.url_with_login).download(from_report)
    assert sha256 == file_sha256(sdist)
    assert not any(b"s3cret" in p.read_bytes() for p in store.root.rglob("*") if p.is_file())


def test_a_refused_login_is_no_unknown_package(new_index, private):
    with pytest.raises(NetworkError, match="needs a login"):
        fetch(new_index(index_url=private.url))
    with pytest.raises(NetworkError, match="refused the login") as caught:
        fetch(new_index(index_url=private.url.replace("//", "//me:wrong@")))
    assert "wrong" not in caught.value.message


def test_netrc(new_index, private, sdist, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s3cret@/\n")
    assert fetch(new_index(index_url=private.url))[1] == file_sha256(sdist)


@pytest.mark.skipif(sys.platform == "win32", reason="the keyring is a shell script")
def test_keyring(new_index, private, sdist, tmp_path, monkeypatch):
    (tmp_path / "keyring").write_text("#!/bin/sh\nprintf 'me\\ns3cret@/\\n'\n")
    (tmp_path / "keyring").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(NetworkError, match="login"):
        fetch(new_index(index_url=private.url, keyring_provider="disabled"))
    index = new_index(index_url=private.url, keyring_provider="subprocess")
    assert fetch(index)[1] == file_sha256(sdist)


def test_a_login_does_not_follow_a_redirect(new_index, private, server, sdist):
    private.fail("/files/", status=302, headers={"Location": server.file_url(sdist.name)})
    assert fetch(new_index(index_url=private.url_with_login))[1] == file_sha256(sdist)
    assert "authorization" in private.requests[-1].headers
    assert "authorization" not in server.requests[-1].headers


def test_a_redirect_to_nowhere(new_index, server, sdist):
    server.fail("/files/", status=302, headers={"Location": "http://127.0.0.1:port/"})
    with pytest.raises(NetworkError):
        fetch(new_index())
    server.fail("/files/", times=None, status=302, headers={"Location": sdist.name})
    with pytest.raises(NetworkError, match="redirects without end"):
        fetch(new_index())


def test_proxy(new_index, server, served, sdist):
    with IndexServer(served) as proxy:
        assert fetch(new_index(proxy=proxy.origin.removeprefix("http://")))[1] == file_sha256(sdist)
    assert (len(proxy.requests), len(server.requests)) == (2, 0)


@pytest.fixture
def both(tmp_path):
    """A self-signed certificate with its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    command += " -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    both = tmp_path / "both.pem"
    both.write_text((tmp_path / "cert").read_text() + (tmp_path / "key").read_text())
    return both


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system is asked")
@pytest.mark.parametrize("place", ["folder", "bundle", "nowhere"])
def test_the_systems_authorities(new_index, served, both, tmp_path, monkeypatch, place):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "folder").mkdir()
    (tmp_path / "bundle").touch()
    shutil.copy(tmp_path / "cert", folder / "ours.pem" if place == "folder" else tmp_path / place)
    subprocess.run(["openssl", "rehash", folder], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(both)
    tls._load.cache_clear()
    with IndexServer(served, tls=context) as server, ExitStack() as stack:
        stack.callback(tls._load.cache_clear)
        if place == "nowhere":
            stack.enter_context(pytest.raises(NetworkError, match="certificate"))
        assert new_index(index_url=server.url).files("demo")
        assert tls._load.cache_info().currsize == (place == "bundle")


def test_certificates(new_index, served, sdist, both, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(both)
    context.load_verify_locations(both)
    context.verify_mode = ssl.CERT_REQUIRED
    with IndexServer(served, tls=context) as server:
        options = {"index_url": server.url, "client_cert": str(both)}
        with pytest.raises(NetworkError, match="certificate") as caught:
            new_index(**options).files("demo")
        assert "--cert" in caught.value.hints[0]
        with pytest.raises(NetworkError):
            new_index(index_url=server.url, cert=str(both)).files("demo")
        with pytest.raises(InputError, match="Cannot load the certificate"):
            new_index(**options, cert=str(tmp_path / "missing")).files("demo")
        assert new_index(**options, trusted_hosts=("127.0.0.1",)).files("demo")
        assert fetch(new_index(**options, cert=str(both)))[1] == file_sha256(sdist)


def test_a_direct_url(new_index, server, served, sdist, store):
    url = server.file_url(sdist.name)
    first = new_index().fetch_url(f"{url}#sha256={file_sha256(sdist)}&subdirectory=a")
    for address in (url, sdist.as_uri()):
        with pytest.raises(NetworkError, match="wrong hash"):
            new_index().fetch_url(f"{address}#sha256={'0' * 64}")
    assert new_index().fetch_url(url) == first
    make_sdist(served, "demo", "1", {"demo.py": "VALUE = 2"})
    assert new_index(offline=True).fetch_url(url) == first
    assert new_index().fetch_url(url)[1] == file_sha256(sdist) != first[1]
    assert downloaded_files(store) == []


def test_a_connection_is_kept_and_may_be_hung_up(new_index, server, sdist, monkeypatch):
    handler, ports = server._server.RequestHandlerClass, []
    answer = handler.do_GET

    def hang_up_after_two(self):
        ports.append(self.client_address[1])
        answer(self)
        self.close_connection = len(ports) >= 2

    monkeypatch.setattr(handler, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(handler, "do_GET", hang_up_after_two)
    index = new_index(no_proxy_env=True)
    assert fetch(index)[1] == file_sha256(sdist)
    assert index.read_url(server.file_url(sdist.name)) == sdist.read_bytes()
    assert ports[0] == ports[1] != ports[2]


def test_no_proxy_env(new_index, server, served, monkeypatch):
    with IndexServer(served) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert new_index(no_proxy_env=True).files("demo")
        assert new_index().files("demo")
    assert (len(proxy.requests), len(server.requests)) == (1, 1)
