"""Idempotency-Key, on real FastAPI and Flask behind real HTTP servers."""

import contextlib
import itertools
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import fastapi
import flask
import pytest
import urllib3
import uvicorn
import werkzeug.serving
from starlette.concurrency import run_in_threadpool

import statewell
from statewell import asgi, wsgi
from tests.support.processes import free_port

METHODS = ["GET", "POST", "PATCH"]
HEADERS = {"Location": "/orders/1", "Set-Cookie": "session=secret"}


@contextlib.contextmanager
def on_fastapi(work, **options):
    app = fastapi.FastAPI()

    @app.api_route("/{path}", methods=METHODS)
    async def endpoint(request: fastapi.Request):
        status, body = await run_in_threadpool(work, await request.body())
        if isinstance(body, list):
            return fastapi.responses.StreamingResponse(iter(body), status, HEADERS)
        return fastapi.Response(body, status, HEADERS)

    app.add_middleware(asgi.IdempotencyMiddleware, owner=lambda scope: dict(scope["headers"]).get(b"user"), **options)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on"))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        threads.submit(server.run, [listener])
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True


@contextlib.contextmanager
def on_flask(work, **options):
    app = flask.Flask(__name__)

    @app.route("/<path>", methods=METHODS)
    def endpoint(path):
        status, body = work(flask.request.get_data())
        return flask.Response(iter(body) if isinstance(body, list) else body, status, HEADERS)

    app.wsgi_app = wsgi.IdempotencyMiddleware(app.wsgi_app, owner=lambda environ: environ.get("HTTP_USER"), **options)
    server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
    with ThreadPoolExecutor() as threads:
        threads.submit(server.serve_forever, 0.01)
        try:
            yield server.port
        finally:
            server.shutdown()


@pytest.fixture(params=[on_fastapi, on_flask])
def framework(request):
    return request.param


def sender(port):
    def send(key="k", method="POST", path="/orders", body=b"{}", user="shop"):
        headers = {name: value for name, value in {"Idempotency-Key": key, "User": user}.items() if value is not None}
        with urllib3.HTTPConnectionPool("127.0.0.1", port, timeout=30, retries=False) as pool:
            return pool.request(method, path, body=body, headers=headers)

    return send


@pytest.fixture
def site(framework, state):
    """`site.work(body)` gives the app's status and body. At first it counts its calls."""
    numbers = itertools.count(1)
    site = SimpleNamespace(work=lambda body: (201, b"\xff%d %s" % (next(numbers), body)))
    with framework(lambda body: site.work(body), state=state, max_body=1000) as port:
        site.send = sender(port)
        yield site


def test_repeat_gets_the_first_response_without_its_cookie(site):
    first, repeat = site.send(), site.send('"k"')
    assert (first.status, first.data) == (repeat.status, repeat.data) == (201, b"\xff1 {}")
    shown = ("Location", "Set-Cookie", "Idempotent-Replayed")
    assert [first.headers.get(name) for name in shown] == ["/orders/1", "session=secret", None]
    assert [repeat.headers.get(name) for name in shown] == ["/orders/1", None, "true"]


def test_key_is_its_owners_and_lasts_a_day(site, state, clock):
    assert [site.send(user=user).data[1:2] for user in ("shop", "bank", "shop")] == [b"1", b"2", b"1"]
    assert "shop" not in repr(state.claims.list())
    clock.advance("25h")
    assert site.send().data[1:2] == b"3"


def test_other_requests_go_straight_to_the_app(site, state):
    requests = [{"key": None}, {"method": "GET"}, {"user": None}] * 2
    assert len({site.send(**request).data for request in requests}) == 6
    assert state.claims.list() == []


def test_key_reused_for_another_request_or_malformed_is_refused(site):
    site.send()
    site.work = pytest.fail
    others = [{"method": "PATCH"}, {"path": "/refunds"}, {"path": "/orders?x=1"}, {"body": b"[]"}]
    assert [site.send(**other).status for other in others] == [422] * 4
    assert [site.send(key).status for key in ("", '"k', "k" * 256)] == [400] * 3
    assert site.send("large", body=b"x" * 1001).status == 413


def test_concurrent_request_gets_409(site):
    def work(body):
        site.work = pytest.fail
        return 200, b"%d" % site.send().status

    site.work = work
    assert site.send().data == b"409"


@pytest.mark.parametrize("failure", [lambda body: (503, b""), lambda body: (429, b""), lambda body: 1 / 0])
def test_failure_frees_the_key(site, failure):
    site.work, working = failure, site.work
    assert site.send().status in (429, 500, 503)
    site.work = working
    assert site.send().status == 201


@pytest.mark.parametrize("response", [(402, b"declined"), (204, b""), (200, [b"a", b"", b"b"])])
def test_refusals_and_empty_and_streamed_responses_are_replayed(site, response):
    site.work = lambda body: response
    first = site.send()
    site.work = pytest.fail
    repeat = site.send()
    assert (repeat.status, repeat.data, repeat.headers["Idempotent-Replayed"]) == (response[0], first.data, "true")


def test_response_too_large_to_store_goes_out_once(site):
    site.work = lambda body: (200, b"x" * 3_000_000)
    assert len(site.send().data) == 3_000_000
    site.work = pytest.fail
    assert site.send().status == 409


def test_unreachable_store_gets_503_without_running_the_app(framework):
    with (
        statewell.Client(f"127.0.0.1:{free_port()}", timeout=0.1) as state,
        framework(pytest.fail, state=state) as port,
    ):
        assert sender(port)().status == 503
