"""The certificates that pip's settings name. They are slow to load, so that is done once."""

from __future__ import annotations

import functools
import os
import ssl
import sys
import threading

from srcpatch.errors import InputError
from srcpatch.model.settings import IndexOptions

_loading = threading.Lock()


def tls_context(options: IndexOptions, verify: bool = True) -> ssl.SSLContext:
    with _loading:
        return _load(_named_bundle(options), options.client_cert, verify)


def quick_context(options: IndexOptions) -> ssl.SSLContext | None:
    """Trusts the system's folder of authorities, unless a bundle but the system's is named.

    OpenSSL reads from it only the one that a server names, where a bundle takes 40 ms to load.
    """
    system = ssl.get_default_verify_paths()
    if options.client_cert or not system.capath or sys.platform != "linux":
        return None
    is_the_systems = _named_bundle(options) in (None, system.cafile)
    return _of_folder(system.capath) if is_the_systems else None


def _named_bundle(options: IndexOptions) -> str | None:
    names = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    return next(filter(None, (options.cert, *map(os.environ.get, names))), None)


@functools.cache
def _of_folder(folder: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(capath=folder)
    return context


@functools.cache
def _load(path: str | None, client_cert: str | None, verify: bool) -> ssl.SSLContext:
    system = ssl.get_default_verify_paths().cafile
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif path:
            is_folder = os.path.isdir(path)
            context.load_verify_locations(None if is_folder else path, path if is_folder else None)
            if path != system:
                context.load_default_certs()
        elif system and sys.platform == "linux":
            context.load_default_certs()
        else:
            import httpx2

            context = httpx2.create_ssl_context()
        if path := client_cert:
            context.load_cert_chain(path)
    except OSError as error:
        raise InputError(
            f"Cannot load the certificate {path or os.environ.get('SSL_CERT_FILE')}: "
            f"{error.strerror}",
            hints=["Check --cert and --client-cert, and pip's settings. PEM files are expected."],
        ) from error
    return context
