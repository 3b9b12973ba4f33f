"""The stores that a run can use. Each has a `url` for replicas, and the `proxies` which that leads through."""

import contextlib
import shutil
import subprocess
import uuid

from tests.faults.proxy import Proxy
from tests.support import postgres, redis
from tests.support.processes import free_port, scratch_folder, wait_until

# A standby is soon back after its primary's restart, and the log that it needs is still there.
_SETTINGS = {"wal_retrieve_retry_interval": "100ms", "wal_keep_size": "256MB"}
_REFUSE_WRITES = """
CREATE FUNCTION statewell.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
END $$;
CREATE TRIGGER refuse AFTER INSERT OR UPDATE ON statewell.rows EXECUTE FUNCTION statewell.refuse();
"""


class Sqlite(contextlib.ExitStack):
    proxies = ()

    def __enter__(self):
        self.url = f"sqlite:///{self.enter_context(scratch_folder())}/state.db"
        return self

    @contextlib.contextmanager
    def full(self, replicas):
        for replica in replicas:
            (replica.folder / "full").touch()
        yield
        for replica in replicas:
            (replica.folder / "full").unlink()


class Postgres(contextlib.ExitStack):
    """A primary and its synchronous standby, which trade places. The URL names both."""

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._folder = stack.enter_context(scratch_folder())
            self.primary = stack.enter_context(postgres.throwaway(**_SETTINGS))
            ports = [self.primary.port, free_port()]
            self.proxies = [stack.enter_context(Proxy(port)) for port in ports]
            self.push(stack.pop_all())
        hosts = ",".join(f"127.0.0.1:{proxy.port}" for proxy in self.proxies)
        self.url = f"postgresql://postgres@{hosts}/postgres"
        try:
            self._add_standby(ports[1])
        except BaseException:
            self.close()
            raise
        return self

    @contextlib.contextmanager
    def full(self, replicas):
        """Every write fails as on a full disk, which would take privileges to make."""
        postgres.execute(self.primary.url, _REFUSE_WRITES)
        yield
        postgres.execute(self.primary.url, "DROP FUNCTION statewell.refuse CASCADE")

    def terminate_backends(self):
        query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'statewell'"
        return len(postgres.execute(self.primary.url, query))

    def promote(self):
        assert postgres.execute(self.standby.url, "SELECT pg_promote()") == [(True,)]
        self.primary, self.standby = self.standby, self.primary

    def rebuild_standby(self):
        """Replaces the old primary, whatever state it was left in."""
        self.standby.crash()
        shutil.rmtree(self.standby.data)
        self._add_standby(self.standby.port)

    def _add_standby(self, port):
        data, url = self._folder / uuid.uuid4().hex, self.primary.url
        command = postgres.command("pg_basebackup", "-d", url, "-D", data, "-R", "--checkpoint=fast", "--no-sync")
        subprocess.run(command, check=True, cwd=self._folder)
        self.standby = self.enter_context(postgres.Postgres(data, port, **_SETTINGS))
        # The copy was made before this, so once promoted it will commit alone until it has a standby.
        self.primary.configure("synchronous_standby_names", "*")
        [(position,)] = postgres.execute(url, "SELECT pg_current_wal_flush_lsn()")
        caught_up = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND replay_lsn >= %s"
        wait_until(lambda: postgres.execute(url, caught_up, [position]), 60, "the standby to catch up")


class Redis(contextlib.ExitStack):
    """One node that writes to its log before it answers."""

    def __enter__(self):
        self.primary = self.enter_context(redis.throwaway(appendonly="yes", appendfsync="always"))
        self.proxies = [self.enter_context(Proxy(self.primary.port))]
        self.url = f"redis://127.0.0.1:{self.proxies[0].port}"
        return self


STORES = {"postgres": Postgres, "sqlite": Sqlite, "redis": Redis}
