"""From a URL to its store."""

from __future__ import annotations

from statewell_server.stores.base import Store, StoreMisconfigured


def store_for(url: str, pool_size: int) -> Store:
    """The store that a URL names, not yet open. Only that store's driver is imported."""
    scheme, separator, rest = url.partition("://")
    match scheme.lower() + separator:
        case "memory://":
            from statewell_server.stores.sqlite.store import SqliteStore

            return SqliteStore(None)
        case "sqlite://":
            from statewell_server.stores.sqlite.store import SqliteStore, path_of

            return SqliteStore(path_of(rest))
        case "postgresql://" | "postgres://":
            from statewell_server.stores.postgres.store import PostgresStore

            return PostgresStore(url, pool_size)
        case "redis://" | "rediss://" | "redis+cluster://" | "rediss+cluster://":
            try:
                from statewell_server.stores.redis.store import RedisStore
            except ModuleNotFoundError:
                raise StoreMisconfigured(
                    'the Redis store is an extra; install it with pip install ".[redis]"'
                ) from None
            return RedisStore(url, pool_size)
    # The URL itself is not shown, since it may hold a password.
    raise StoreMisconfigured(
        "the store's URL must start with sqlite:///, memory://, postgresql://, redis://, rediss:// or redis+cluster://"
    )
