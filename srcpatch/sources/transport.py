"""Send one GET, on a connection that is kept for the next.

Every install asks its index, and httpx2 takes about as long to load as a cache hit takes in all.
So it serves only where a proxy may be involved.
"""

from __future__ import annotations

import contextlib
import http.client
import os
import ssl
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from srcpatch.credentials import redact
from srcpatch.errors import InputError
from srcpatch.frozen import frozen
from srcpatch.model.settings import IndexOptions
from srcpatch.sources.tls import quick_context, tls_context

if TYPE_CHECKING:
    import httpx2

_DEFAULT_TIMEOUT_SECONDS = 15
_CHUNK_BYTES = 1 << 18
_URL_PUNCTUATION = "%/?:@!$&'()*+,;=[]~"
_Idle = dict[tuple[str, str, bool], list[http.client.HTTPConnection]]


class TransportError(Exception):
    """No whole answer came. The cause says why."""

    def __init__(self, cause: Exception, *, stalled: bool, lasting: bool) -> None:
        super().__init__(str(cause) or type(cause).__name__)
        self.stalled = stalled
        self.is_bad_certificate = "certificate verify failed" in str(cause).lower()
        self.is_lasting = lasting or self.is_bad_certificate


@frozen
class Response:
    url: str = field(repr=False)
    status: int
    reason: str
    headers: Mapping[str, str]  # lower-case names
    chunks: Iterator[bytes]  # as sent: some servers label a .tar.gz "Content-Encoding: gzip"
    close: Callable[[], None]

    def read(self) -> bytes:
        content = b"".join(self.chunks)
        with _translated():
            is_packed = self.headers.get("content-encoding") == "gzip"
            return zlib.decompress(content, zlib.MAX_WBITS | 16) if is_packed else content


class Transport:
    def __init__(self, options: IndexOptions) -> None:
        self._options = options
        self._timeout = options.timeout or _DEFAULT_TIMEOUT_SECONDS
        self._lock = threading.RLock()
        self._clients: dict[bool, httpx2.Client] = {}
        self._idle: _Idle = {}
        self._quick = quick_context(options)
        weakref.finalize(self, _close_all, self._idle, self._clients)
        # macOS and Windows also name proxies in the system's settings.
        may_have_proxy = sys.platform != "linux" or any(
            name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ
        )
        self._is_direct = not options.proxy and (options.no_proxy_env or not may_have_proxy)

    def send(self, url: str, headers: Mapping[str, str], verify: bool) -> Response:
        return (self._direct if self._is_direct else self._by_httpx)(url, headers, verify)

    def _direct(self, url: str, headers: Mapping[str, str], verify: bool) -> Response:
        with _translated():
            parts = urlsplit(url)
            path = quote(f"{parts.path or '/'}?{parts.query}".removesuffix("?"), _URL_PUNCTUATION)
            idle = self._idle.setdefault((parts.scheme, parts.netloc, verify), [])
            while True:
                with self._lock:
                    kept = idle.pop() if idle else None
                connection = kept or self._connection(parts.scheme, parts.netloc, verify)
                try:
                    connection.request("GET", path, headers=headers)
                    answer = connection.getresponse()
                    break
                except BaseException as error:
                    connection.close()
                    # A server may hang up on a connection that has been idle.
                    if not kept or not isinstance(error, ConnectionError | ssl.SSLError):
                        raise

        is_whole = answer.length == 0

        def chunks() -> Iterator[bytes]:
            nonlocal is_whole
            with _translated():
                while chunk := answer.read(_CHUNK_BYTES):
                    yield chunk
                if answer.length:
                    raise ConnectionError("the answer was cut short")
            is_whole = True

        def close() -> None:
            answer.close()
            if is_whole and not answer.will_close:
                idle.append(connection)
            else:
                connection.close()

        listed = {name.lower(): value for name, value in answer.getheaders()}
        return Response(url, answer.status, answer.reason, listed, chunks(), close)

    def _connection(self, scheme: str, host: str, verify: bool) -> http.client.HTTPConnection:
        if scheme not in ("http", "https") or not host:
            raise ValueError("it is no http: or https: address")
        if scheme == "http":
            return http.client.HTTPConnection(host, timeout=self._timeout)
        secure = partial(http.client.HTTPSConnection, host, timeout=self._timeout)
        if verify and self._quick:
            connection = secure(context=self._quick)
            try:
                connection.connect()
                return connection
            except OSError as error:
                connection.close()
                if not isinstance(error, ssl.SSLCertVerificationError):
                    raise
                self._quick = None
        return secure(context=tls_context(self._options, verify))

    def _by_httpx(self, url: str, headers: Mapping[str, str], verify: bool) -> Response:
        import httpx2

        @contextlib.contextmanager
        def translated() -> Iterator[None]:
            try:
                with _translated():
                    yield
            except (httpx2.RequestError, httpx2.InvalidURL) as error:
                stalled = isinstance(error, httpx2.TimeoutException)
                lasting = isinstance(error, httpx2.InvalidURL | httpx2.UnsupportedProtocol)
                raise TransportError(error, stalled=stalled, lasting=lasting) from error

        def chunks() -> Iterator[bytes]:
            with translated():
                yield from answer.iter_raw()

        client = self._client(verify)
        with translated():
            answer = client.send(client.build_request("GET", url, headers=headers), stream=True)
        status, reason = answer.status_code, answer.reason_phrase
        return Response(url, status, reason, answer.headers, chunks(), answer.close)

    def _client(self, verify: bool) -> httpx2.Client:
        import httpx2

        proxy = self._options.proxy
        with self._lock:
            if verify not in self._clients:
                try:
                    self._clients[verify] = httpx2.Client(
                        verify=tls_context(self._options, verify),
                        proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
                        timeout=self._timeout,
                    )
                except (ValueError, ImportError, httpx2.InvalidURL) as error:
                    raise InputError(
                        f"Cannot use the proxy: {redact(str(error))}",
                        hints=["Check --proxy, HTTPS_PROXY, ALL_PROXY and NO_PROXY."],
                    ) from error
            return self._clients[verify]


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (OSError, http.client.HTTPException, ValueError, zlib.error) as error:
        lasting = isinstance(error, ValueError | http.client.InvalidURL)
        raise TransportError(
            error, stalled=isinstance(error, TimeoutError), lasting=lasting
        ) from error


def _close_all(idle: _Idle, clients: Mapping[bool, httpx2.Client]) -> None:
    for connections in idle.values():
        for connection in connections:
            connection.close()
    for client in clients.values():
        client.close()
