"""Throwaway Redis servers and clusters. Settings are those of redis.conf, with _ for -.

STATEWELL_TEST_REDIS_SERVER names another program to run, such as valkey-server.
"""

import contextlib
import itertools
import os
import threading
import uuid

import redis
import trustme
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry

from tests.support import programs
from tests.support.processes import Process, free_port, scratch_folder, wait_until

SLOTS = 16384


class Redis(Process):
    """Keeps its folder and its port across restarts."""

    def __init__(self, folder, **settings):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(
            "127.0.0.1",
            self.port,
            password=settings.get("requirepass"),
            protocol=2,
            decode_responses=True,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 0),
        )
        self.client.response_callbacks.clear()
        settings = {"bind": "127.0.0.1", "port": self.port, "dir": folder, "save": "", **settings}
        command = [os.environ.get("STATEWELL_TEST_REDIS_SERVER") or programs.find("redis-server")]
        for name, value in settings.items():
            command += [f"--{name.replace('_', '-')}", *map(str, value if isinstance(value, tuple) else [value])]
        super().__init__(command, self._answers)

    def call(self, *words):
        """Redis's own reply to a command."""
        return self.client.execute_command(*words)

    def _answers(self):
        try:
            return self.call("PING")
        except redis.RedisError:
            return False

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()


@contextlib.contextmanager
def throwaway(**settings):
    """A new, running Redis. It persists nothing, unless given `appendonly="yes"`."""
    with scratch_folder() as folder, Redis(folder, **settings) as server:
        yield server


@contextlib.contextmanager
def certificates():
    """The settings of a server that requires client certificates, and the query of a URL that it accepts."""
    with scratch_folder() as folder:
        authority, ca, pem = trustme.CA(), folder / "ca.pem", folder / "identity.pem"
        authority.cert_pem.write_to_path(ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        settings = {"tls_ca_cert_file": ca, "tls_cert_file": pem, "tls_key_file": pem}
        yield settings, f"ssl_ca_certs={ca}&ssl_certfile={pem}&ssl_keyfile={pem}"


@contextlib.contextmanager
def throwaway_tls(**settings):
    """A Redis whose `url` needs TLS."""
    port = free_port()
    with certificates() as (files, query), throwaway(tls_port=port, **files, **settings) as server:
        server.url = f"rediss://127.0.0.1:{port}?{query}"
        yield server


def with_new_prefix(url):
    """The URL of an empty store on the same servers."""
    return f"{url}{'&' if '?' in url else '?'}prefix=test-{uuid.uuid4().hex}"


class Cluster:
    """Primaries that share the slots evenly."""

    def __init__(self, nodes, bus_ports):
        self.nodes = nodes
        self.url = "redis+cluster://" + ",".join(f"127.0.0.1:{node.port}" for node in nodes)
        self._ids = {node: node.call("CLUSTER", "MYID") for node in nodes}
        self._owners = [nodes[slot * len(nodes) // SLOTS] for slot in range(SLOTS)]
        for epoch, node in enumerate(nodes, 1):
            first = self._owners.index(node)
            node.call("CLUSTER", "ADDSLOTSRANGE", first, first + self._owners.count(node) - 1)
            node.call("CLUSTER", "SET-CONFIG-EPOCH", epoch)
        for (node, _), (other, bus_port) in itertools.combinations(zip(nodes, bus_ports, strict=True), 2):
            node.call("CLUSTER", "MEET", "127.0.0.1", other.port, bus_port)
        self.wait_ready()

    def wait_ready(self):
        signs = ("cluster_state:ok", f"cluster_slots_ok:{SLOTS}")
        wait_until(lambda: all(sign in node.call("CLUSTER", "INFO") for node in self.nodes for sign in signs))

    def slot(self, key):
        return key_slot(key.encode())

    def owner(self, slot):
        return self._owners[slot]

    @contextlib.contextmanager
    def moving(self, slot):
        """Moves a slot to the next node. Gives a function that moves some keys; the rest go when the block ends."""
        source = self._owners[slot]
        target = self.nodes[(self.nodes.index(source) + 1) % len(self.nodes)]

        def move(*keys):
            source.call("MIGRATE", "127.0.0.1", target.port, "", 0, 30_000, "KEYS", *keys)

        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", self._ids[source])
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", self._ids[target])
        try:
            yield move
        finally:
            while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 2):  # Two at a time split a namespace.
                move(*keys)
            for node in dict.fromkeys([target, source, *self.nodes]):
                node.call("CLUSTER", "SETSLOT", slot, "NODE", self._ids[target])
            self._owners[slot] = target

    @contextlib.contextmanager
    def reshuffling(self, pause=0.05):
        """Keeps moving the slots that were used last. Gives the list of those moved."""
        stop, moved, failures = threading.Event(), [], []

        def run():
            try:
                while not stop.wait(pause):
                    for slot in self._busy_slots():
                        with self.moving(slot):
                            moved.append(slot)
            except Exception as error:
                failures.append(error)

        for node in self.nodes:
            node.call("CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 16)
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield moved
        finally:
            stop.set()
            thread.join()
        assert not failures

    def _busy_slots(self):
        """The slow log, set to take every command, tells which keys are in use."""
        slots = set()
        for node in self.nodes:
            entries = node.client.execute_command("SLOWLOG", "GET", 16, NEVER_DECODE=True)
            node.call("SLOWLOG", "RESET")
            keys = [words[3] for _, _, _, words, *_ in entries if words[0] == b"EVALSHA"]
            slots.update(map(key_slot, keys[:1]))
        return slots


@contextlib.contextmanager
def throwaway_cluster(**settings):
    """A new, running Cluster of three primaries."""
    settings = {"cluster_enabled": "yes", "cluster_require_full_coverage": "no", **settings}
    bus_ports = [free_port() for _ in range(3)]
    with contextlib.ExitStack() as stack:
        yield Cluster([stack.enter_context(throwaway(cluster_port=port, **settings)) for port in bus_ports], bus_ports)
