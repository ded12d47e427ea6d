"""Files from a web server, over connections that are kept open."""

import logging
import re
import ssl
import time
from functools import cache
from http import HTTPStatus
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import certifi
import urllib3
from urllib3 import exceptions

from napari_ovarian.errors import OvarianError
from napari_ovarian.slides.location import Address
from napari_ovarian.slides.source import AccessDenied

CONNECTIONS = 48  # to one server
TIMEOUT_S = 15.0
PAUSE_S = 20.0  # After a failure, requests fail at once for this long.
BUSY = 429, 500, 502, 503, 504
RETRY = urllib3.Retry(
    connect=1,
    read=1,
    status=3,
    redirect=5,
    other=0,
    backoff_factor=0.5,
    status_forcelist=BUSY,
    raise_on_status=False,
    respect_retry_after_header=False,
)


class Server:
    """The server of one slide. Any thread may ask it for files."""

    def __init__(self, address: Address) -> None:
        self._address = address
        if not address.url.startswith(("http://", "https://")):
            raise self._error("only addresses that start with http:// or https:// are supported")
        try:
            self._pool = _pool(_proxy_for(address))
        except ValueError:
            raise self._error("the address or the proxy setting is not valid; check it") from None
        self._headers = urllib3.make_headers(
            user_agent="napari-ovarian",
            basic_auth=_user_and_password(address.login),
            basic_auth_encoding="utf-8",
        )
        self._cause, self._paused_until = "", 0.0

    def get(self, url: str) -> bytes | None:
        """A file, requested with the slide's login and query, or None if the server lacks it."""
        if time.monotonic() < self._paused_until:
            raise self._error(self._cause)
        if self._address.query:
            url += f"?{self._address.query}"
        try:
            response = self._pool.request(
                "GET", url, headers=self._headers, timeout=TIMEOUT_S, retries=RETRY
            )
        except exceptions.HTTPError as error:
            raise self._failure(_cause(error)) from None  # urllib3's message holds the query.
        status = response.status
        if status == HTTPStatus.OK:
            return response.data
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return None
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise AccessDenied(
                f"{self._address} cannot be read: the server denied access (HTTP {status}); give "
                "the address with a valid password or token, and check that the slide is complete."
            )
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise self._failure("the proxy asks for a password; check the proxy settings")
        raise self._failure(f"the server answered with an error (HTTP {status}); try again later")

    def _failure(self, cause: str) -> OvarianError:
        self._cause, self._paused_until = cause, time.monotonic() + PAUSE_S
        return self._error(cause)

    def _error(self, cause: str) -> OvarianError:
        return OvarianError(f"{self._address} cannot be read: {cause}.")


def _cause(error: Exception) -> str:
    reason = error.reason if isinstance(error, exceptions.MaxRetryError) else error
    match reason:
        case exceptions.ProxyError():
            return "no connection could be made through the proxy; check the proxy settings"
        case exceptions.NameResolutionError():
            return "the server's name was not found; check the address and your connection"
        case exceptions.NewConnectionError(__cause__=ConnectionRefusedError()):
            return "the server refused the connection; check the address, or try again later"
        case exceptions.NewConnectionError():
            return "the server cannot be reached; check your connection"
        case exceptions.TimeoutError():
            return (
                f"the server did not answer within {TIMEOUT_S:g} seconds; check your connection, "
                "or try again later"
            )
        case exceptions.SSLError(args=(ssl.SSLCertVerificationError(), *_)):
            return "the server's certificate is not trusted; ask the server's administrator"
        case exceptions.SSLError():
            return "no secure connection could be made; check that the server offers https"
        case exceptions.LocationValueError():
            return "the address is not valid; check it"
        case exceptions.ResponseError():
            return "the server redirects it too many times; check the address"
    return "the connection was lost; check your connection, and try again"


def _user_and_password(login: str | None) -> str | None:
    if not login:
        return None
    user, _, password = login.partition(":")
    return f"{unquote(user)}:{unquote(password)}"


def _proxy_for(address: Address) -> str | None:
    url, proxies = urllib3.util.parse_url(address.url), getproxies()
    proxy = proxies.get(url.scheme or "") or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _pool(proxy: str | None) -> urllib3.PoolManager:
    """Shared by all slides, since training opens each of them many times."""
    # The system's certificates include a hospital's own, but Python on macOS may find none.
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    if proxy is None:
        return urllib3.PoolManager(maxsize=CONNECTIONS, ssl_context=context)
    login = _user_and_password(urllib3.util.parse_url(proxy).auth)
    headers = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(
        proxy, proxy_headers=headers, maxsize=CONNECTIONS, ssl_context=context
    )


def _without_queries(record: logging.LogRecord) -> bool:
    """urllib3 logs each address that it asks for, with any token in it."""
    record.msg, record.args = re.sub(r"\?[^\s'\"]+", "", record.getMessage()), ()
    return True


for _module in "connection", "connectionpool", "poolmanager", "util.retry":
    logging.getLogger(f"urllib3.{_module}").addFilter(_without_queries)
