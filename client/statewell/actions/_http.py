"""The `http` action: from its fields to a request, and from the reply to its output."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote_to_bytes

from urllib3 import HTTPHeaderDict
from urllib3.util import Url

from statewell._contract import durations
from statewell._operations import markers
from statewell.actions import _exact, _exchange, _fields, _urls
from statewell.actions._errors import RequestFailed, advice
from statewell.actions._fields import Kind, nullable
from statewell.actions._limits import DEFAULT_HTTP_SECONDS
from statewell.actions._scope import Execution, Scope
from statewell.errors import InvalidArgument, quoted

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_JSON = "application/json"
_FORM = "application/x-www-form-urlencoded"

Body = Callable[[str], tuple[str, str]]
"""Takes the Content-Type header, or "". Gives the body, and the type to send if there was none."""


def _method(name: str, value: Any) -> str:
    method = _fields.text(name, value)
    if method.upper() not in _METHODS:
        raise InvalidArgument(f"{name} {quoted(method)} is unknown; {advice(method, _METHODS)}")
    return method.upper()


def _headers(name: str, written: Any, scope: Scope) -> dict[str, str]:
    if written is None:
        return {}
    if not isinstance(written, dict):
        raise InvalidArgument(f"{name} must be a mapping, as in {{Accept: {_JSON}}}")
    spelled: set[str] = set()
    for header in written:
        if not _HEADER_NAME.fullmatch(header):
            raise InvalidArgument(f"{quoted(header)} cannot be the name of a header; use letters, digits and dashes")
        if header.lower() in ("content-length", "transfer-encoding"):
            raise InvalidArgument(f"header {header} is worked out from the body; remove it")
        if header.lower() in spelled:
            raise InvalidArgument(f"header {header} is given twice; remove one")
        spelled.add(header.lower())
    return {header: _header_value(header, scope.fill(value)) for header, value in written.items()}


def _header_value(header: str, value: Any) -> str:
    text = _exact.dump(value) if isinstance(value, bool) else _fields.text(f"header {header}", value).strip()
    if _CONTROL.search(text):
        raise InvalidArgument(f"header {header} contains a line break or a control character; remove it")
    return text.encode().decode("latin-1")  # http.client encodes as Latin-1, so this sends UTF-8.


def _body(name: str, written: Any, scope: Scope) -> Body | None:
    return None if written is None else partial(_encoded, written, scope)


def _encoded(written: Any, scope: Scope, content_type: str) -> tuple[str, str]:
    is_form = content_type.lower().startswith(_FORM)
    if isinstance(written, str) and not markers.sole(pieces := markers.parse(written)):
        if is_form:
            return scope.join(written, _urls.escaped), _FORM
        if "json" in content_type.lower() or _looks_like_json(pieces):
            return _json_text(pieces, scope), _JSON
    value = scope.fill(written, null_in_text=True)
    if isinstance(value, str):
        return value, "text/plain; charset=utf-8"
    return (_form(value), _FORM) if is_form else (_exact.dump(value), _JSON)


def _looks_like_json(pieces: list[markers.Piece]) -> bool:
    try:
        return isinstance(_exact.parse("".join(p if isinstance(p, str) else "1" for p in pieces)), dict | list)
    except ValueError:
        return False


def _json_text(pieces: list[markers.Piece], scope: Scope) -> str:
    """A body written as JSON text. Between quotes a marker inserts escaped text, and elsewhere a value."""
    parts, is_in_string = [], False
    for piece in pieces:
        if isinstance(piece, str):
            parts.append(piece)
            is_in_string ^= re.sub(r"\\.", "", piece).count('"') % 2 == 1
        elif is_in_string:
            parts.append(_exact.dump(_exact.text_of(scope.value(piece)))[1:-1])
        else:
            parts.append(_exact.dump(scope.value(piece)))
    return "".join(parts)


def _form(value: Any) -> str:
    if not isinstance(value, dict):
        raise InvalidArgument(f"the body of a form must be a mapping or text, not {_exact.kind_of(value)}")
    return "&".join(
        f"{_urls.escaped(name)}={_urls.escaped(_exact.text_of(each))}"
        for name, member in value.items()
        for each in (member if isinstance(member, list) else [member])
        if each is not None
    )


def _perform(
    run: Execution,
    url: Url,
    method: str | None = None,
    headers: dict[str, str] | None = None,
    body: Body | None = None,
    timeout: str | float = DEFAULT_HTTP_SECONDS,
) -> Any:
    given = HTTPHeaderDict(headers)
    content = None
    if body:
        text, content_type = body(given.get("Content-Type", ""))
        given.setdefault("Content-Type", content_type)
        content = text.encode(errors="backslashreplace")
    if url.auth:
        credentials = unquote_to_bytes(url.auth if ":" in url.auth else f"{url.auth}:")
        given.setdefault("Authorization", f"Basic {base64.b64encode(credentials).decode()}")
    request = _exchange.HttpRequest(method or ("POST" if body else "GET"), url, given, content)
    return _output(request, _exchange.send(request, durations.seconds(timeout)))


def _output(request: _exchange.HttpRequest, reply: bytes) -> Any:
    try:
        text = reply.decode(json.detect_encoding(reply)).strip()
    except UnicodeDecodeError:
        raise RequestFailed("the reply is not JSON: it is not UTF-8") from None
    try:
        return _exact.parse(text) if text else None
    except ValueError as error:
        # Webhooks acknowledge with a word such as "ok". A login page or JSON cut short is no success.
        if request.method != "GET" and not text.startswith(("<", "{", "[", '"')):
            return text
        raise RequestFailed(f"the reply is not JSON: {error}") from None


HTTP = Kind(
    _perform,
    {"url": _urls.read},
    {"method": nullable(_method), "headers": _headers, "body": _body, "timeout": nullable(_fields.duration)},
)
