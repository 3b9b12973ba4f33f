import contextlib

from tests.support import redis


@contextlib.contextmanager
def provide():
    with redis.throwaway() as server:
        yield lambda: redis.with_new_prefix(server.url)
