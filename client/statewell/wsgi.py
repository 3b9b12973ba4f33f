"""Middleware for Flask, Django and other WSGI apps."""

from __future__ import annotations

import http.client
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from statewell._client.base import BaseClient
from statewell._contract.durations import Duration
from statewell._idempotency import DEFAULT_MAX_BODY, DEFAULT_TTL, METHODS, Guard, Headers, Recording, Reply, problem
from statewell._transport.runtimes import BLOCKING, finish

__all__ = ["IdempotencyMiddleware"]

_KEY = "HTTP_IDEMPOTENCY_KEY"


class IdempotencyMiddleware:
    """Runs a POST or a PATCH once for each Idempotency-Key, and for `ttl` gives a repeat the first response.

    `owner(environ)` names the caller, whose keys are its own. If it returns None, the request goes straight to the app.
    """

    def __init__(
        self,
        app: WSGIApplication,
        *,
        state: BaseClient,
        owner: Callable[[WSGIEnvironment], str | bytes | int | None],
        ttl: Duration | None = DEFAULT_TTL,
        max_body: int = DEFAULT_MAX_BODY,
    ) -> None:
        self._app, self._owner = app, owner
        self._guard = Guard(state, BLOCKING, owner, ttl, max_body)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        guarded = environ["REQUEST_METHOD"] in METHODS and _KEY in environ
        if not guarded or (owner := self._owner(environ)) in (None, "", b""):
            return self._app(environ, start_response)
        return self._respond(owner, environ, start_response)

    def _respond(self, owner: object, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        """A generator, so that nothing is claimed unless the server goes on to read, and then to close, it."""
        outcome: bytes | Reply | Recording = self._read(environ)
        if isinstance(outcome, bytes):
            path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
            line = f"{environ['REQUEST_METHOD']} {path!r} {environ.get('QUERY_STRING', '')}"
            outcome = finish(self._guard.begin(owner, environ[_KEY], line, outcome))
        if isinstance(outcome, Reply):
            start_response(f"{outcome.status} {http.client.responses.get(outcome.status, 'Unknown')}", outcome.headers)
            yield outcome.body
        else:
            yield from self._run(outcome, environ, start_response)

    def _read(self, environ: WSGIEnvironment) -> bytes | Reply:
        """The body, which is put back for the app."""
        length = environ.get("CONTENT_LENGTH", "")
        declared = int(length) if length.isdecimal() else 0
        if declared > self._guard.max_body:
            return self._guard.too_large
        wanted = self._guard.max_body + 1 if environ.get("wsgi.input_terminated") else declared
        buffer = io.BytesIO()
        while buffer.tell() < wanted and buffer.write(environ["wsgi.input"].read(min(wanted - buffer.tell(), 65536))):
            pass
        if len(body := buffer.getvalue()) > self._guard.max_body:
            return self._guard.too_large
        if len(body) < declared:
            return problem(400, "The body is shorter than its Content-Length.")
        environ["wsgi.input"], environ["CONTENT_LENGTH"] = io.BytesIO(body), str(len(body))
        return body

    def _run(self, recording: Recording, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        def start(status: str, headers: Headers, error: Any = None) -> Callable[[bytes], object]:
            recording.start(int(status[:3]), headers)
            write = start_response(status, headers, error)
            return lambda chunk: (finish(recording.add(chunk)), write(chunk))

        chunks: Iterable[bytes] = ()
        try:
            for chunk in (chunks := self._app(environ, start)):
                finish(recording.add(chunk))
                yield chunk
            finish(recording.end(whole=True))
        except (
            GeneratorExit
        ):  # The caller has gone. That is no failure of the app's, whose work must not be done again.
            finish(recording.end(whole=False))
            raise
        except BaseException:
            finish(recording.fail())
            raise
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
