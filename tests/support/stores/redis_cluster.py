"""Three primaries, whose slots keep moving from under whatever test is using them."""

import contextlib

from tests.support import redis


@contextlib.contextmanager
def provide():
    with redis.throwaway_cluster() as cluster, cluster.reshuffling():
        yield lambda: redis.with_new_prefix(cluster.url)
