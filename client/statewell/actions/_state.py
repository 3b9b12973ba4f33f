"""The `state` actions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from statewell._contract import cursors
from statewell._contract.json_text import Raw
from statewell._contract.limits import MAX_ID_BYTES, check_name, check_namespace
from statewell._operations import values
from statewell.actions import _exact, _fields
from statewell.actions._fields import Kind, Reader, ignored, nullable, omissible, required
from statewell.actions._scope import Execution, Scope
from statewell.errors import InvalidArgument

Output = dict[str, Any]


def _key(name: str, written: Any, scope: Scope) -> str:
    key = check_name(name, _fields.text(name, scope.fill(written)))
    scope.refuse_empty(name, written, variables_only=True)
    return key


def _id(name: str, value: Any) -> str:
    return check_name(name, _fields.text(name, value), MAX_ID_BYTES)


def _ids(name: str, value: Any) -> list[str]:
    if not isinstance(value, list):
        raise InvalidArgument(f"{name} must be a list, not {_exact.kind_of(value)}; put it in [ ]")
    return [_id("an id", member) for member in value]


def namespace_of(name: str, written: Any, scope: Scope) -> str | None:
    scope.refuse_empty(name, written)
    return None if (value := scope.fill(written)) in (None, "") else check_namespace(_fields.text(name, value))


def _order(name: str, value: Any) -> str:
    if value not in ("text", "natural"):
        raise InvalidArgument(f'{name} must be "text" or "natural", or left out')
    return str(value)


def _value(name: str, written: Any, scope: Scope) -> Raw:
    return _fields.storable(name, scope.fill(written, null_in_text=True))


def _cursor(name: str, written: Any, scope: Scope) -> Raw | None:
    value = scope.fill(written, skipped_is_null=True)
    parts = value if isinstance(value, list) else [value]
    if parts and all(part is None for part in parts):
        return None
    cursor = _fields.storable(name, value)
    cursors.check(cursor.text)  # Whether it suits the stored cursor, only the server knows.
    return cursor


def _get(run: Execution, key: str, namespace: str, default: Raw | None = None) -> Output:
    entry = run.client.get(key, namespace=namespace)
    fallback = None
    if default is not None:
        fallback = run.defaults[namespace, key] = _exact.parse(default.text)
    value = _exact.parse(entry.value_json) if entry.found else fallback
    expiry = {"expires_at": entry.expires_at.isoformat().replace("+00:00", "Z")} if entry.expires_at else {}
    return {"value": value, "version": Raw(str(entry.version)), "found": entry.found, **expiry}


def _advance(run: Execution, key: str, namespace: str, value: Raw | None = None, **options: Any) -> Output:
    if value is None:
        current = _get(run, key, namespace)
        return {"value": current["value"], "version": current["version"], "advanced": False}
    result = run.client.advance(key, value, namespace=namespace, **options)
    return {"value": _exact.parse(result.value_json), "version": Raw(str(result.version)), "advanced": result.advanced}


def _through_client(call: Callable[..., Any]) -> Callable[..., Output]:
    """The action whose output is just the result of the client's method of the same name."""

    def perform(run: Execution, **arguments: Any) -> Output:
        result = getattr(run.client, call.__name__)(**arguments)
        return {name: Raw(str(value)) if type(value) is int else value for name, value in asdict(result).items()}

    return perform


def _operation(perform: Callable[..., Output], outputs: str, needs: dict[str, Reader], **optional: Reader) -> Kind:
    return Kind(
        lambda run, namespace=None, **arguments: perform(run, namespace=namespace or run.namespace, **arguments),
        {"key": _key, **needs},
        {"namespace": namespace_of, **optional},
        tuple(outputs.split()),
    )


_TTL = nullable(_fields.duration)
_VERSION = omissible(partial(_fields.integer, least=0))

OPERATIONS = {
    "get": _operation(_get, "value version found expires_at", {}, default=_value),
    "set": _operation(_through_client(values.set), "version", {"value": _value}, ttl=_TTL, expected_version=_VERSION),
    "advance": _operation(
        _advance,
        "value version advanced",
        {"value": _cursor},
        ttl=_TTL,
        order=nullable(_order),
        expected_version=ignored,
    ),
    "delete": _operation(_through_client(values.delete), "deleted", {}, expected_version=_VERSION, default=ignored),
    "seen": _operation(
        _through_client(values.seen),
        "was_new",
        {"id": required(_id)},
        ttl=_TTL,
        max_size=nullable(partial(_fields.integer, least=1)),
        renew=nullable(_fields.boolean),
    ),
    "forget": _operation(_through_client(values.forget), "forgotten", {"ids": required(_ids)}),
    "increment": _operation(
        _through_client(values.increment), "value version", {}, by=omissible(_fields.integer), ttl=_TTL
    ),
}
