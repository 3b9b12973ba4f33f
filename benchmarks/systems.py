"""The systems under test, each behind the same four calls and driven by its usual fast path from Python."""

import contextlib
import queue
import subprocess
import sys
from pathlib import Path

import grpc
import psycopg
import redis
from google.protobuf import descriptor_pb2, message_factory

import statewell
from tests.support import programs
from tests.support.processes import Process, free_port, http_get, scratch_folder


class Statewell:
    def __init__(self, address):
        self.address = address
        self.client = statewell.Client(address, timeout=60)

    def set(self, namespace, key, value):
        self.client.set(key, value, namespace=namespace)

    def get(self, namespace, key):
        """The value, and what `replace` needs to tell that it has not changed."""
        entry = self.client.get(key, namespace=namespace)
        return entry.value, entry.version

    def replace(self, namespace, key, value, version):
        return self.client.set(key, value, expected_version=version, namespace=namespace).version > version

    def seen_many(self, namespace, ids):
        return self.client.seen_many("ids", ids, namespace=namespace).was_new

    def close(self):
        self.client.close()


class Etcd:
    IDS_PER_TRANSACTION = 100  # etcd allows 128 operations.

    def __init__(self, address):
        self.address = address
        here = Path(__file__).parent
        image = subprocess.check_output(
            [Path(sys.executable).with_name("buf"), "build", "etcd.proto", "--config", '{"version":"v2"}', "-o", "-"],
            cwd=here,
        )
        types = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(image).file)
        self.channel = grpc.insecure_channel(address)
        for name in ("Range", "Put", "Txn"):
            request, response = types[f"etcdserverpb.{name}Request"], types[f"etcdserverpb.{name}Response"]
            setattr(self, f"{name}Request", request)
            setattr(
                self,
                name,
                self.channel.unary_unary(f"/etcdserverpb.KV/{name}", request.SerializeToString, response.FromString),
            )

    def set(self, namespace, key, value):
        self.Put(self.PutRequest(key=f"{namespace}/{key}".encode(), value=value.encode()))

    def get(self, namespace, key):
        (found,) = self.Range(self.RangeRequest(key=f"{namespace}/{key}".encode())).kvs
        return found.value.decode(), found.mod_revision

    def replace(self, namespace, key, value, version):
        request = self.TxnRequest()
        self._put_if(request, f"{namespace}/{key}".encode(), value.encode(), version)
        return self.Txn(request).succeeded

    def seen_many(self, namespace, ids):
        was_new = []
        for start in range(0, len(ids), self.IDS_PER_TRANSACTION):
            request = self.TxnRequest()
            for id in ids[start : start + self.IDS_PER_TRANSACTION]:
                self._put_if(request.success.add().txn, f"{namespace}/ids/{id}".encode(), b"", 0)
            was_new += [response.txn.succeeded for response in self.Txn(request).responses]
        return was_new

    def _put_if(self, transaction, key, value, revision):
        transaction.compare.add(target=2, key=key, mod_revision=revision)
        put = transaction.success.add().put
        put.key, put.value = key, value

    def close(self):
        self.channel.close()


@contextlib.contextmanager
def etcd_server():
    """Gives its address."""
    address, peers = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    with scratch_folder() as folder:
        flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": f"http://{address}",
            "advertise-client-urls": f"http://{address}",
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
        }
        command = [programs.find("etcd"), *(f"--{name}={value}" for name, value in flags.items())]
        with Process(command, lambda: http_get(f"http://{address}/health")[0] == 200):
            yield address


class Redis:
    def __init__(self, url):
        self.client = redis.Redis.from_url(url, decode_responses=True)
        self._replace = self.client.register_script(
            "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end redis.call('SET', KEYS[1], ARGV[2]) return 1"
        )

    def set(self, namespace, key, value):
        self.client.set(f"{namespace}/{key}", value)

    def get(self, namespace, key):
        value = self.client.get(f"{namespace}/{key}")
        return value, value

    def replace(self, namespace, key, value, version):
        return self._replace([f"{namespace}/{key}"], [version, value]) == 1

    def seen_many(self, namespace, ids):
        pipeline, key = self.client.pipeline(transaction=False), f"{namespace}/ids"
        for id in ids:
            pipeline.sadd(key, id)
        return [added == 1 for added in pipeline.execute()]

    def close(self):
        self.client.close()


class Psycopg:
    """What a user would write without Statewell: a statement for each call, and a connection for each thread."""

    def __init__(self, url, threads):
        self.idle = queue.SimpleQueue()
        for _ in range(threads):
            self.idle.put(psycopg.connect(url, autocommit=True))
        self._run("CREATE TABLE kv (ns text, key text, value text, version bigint, PRIMARY KEY (ns, key))")
        self._run("CREATE TABLE ids (ns text, id text, PRIMARY KEY (ns, id))")

    def _run(self, statement, *arguments):
        connection = self.idle.get()
        try:
            cursor = connection.execute(statement, arguments)
            return cursor.fetchall() if cursor.description else cursor.rowcount
        finally:
            self.idle.put(connection)

    def set(self, namespace, key, value):
        update = "UPDATE SET value = excluded.value, version = kv.version + 1"
        self._run(f"INSERT INTO kv VALUES (%s, %s, %s, 1) ON CONFLICT (ns, key) DO {update}", namespace, key, value)

    def get(self, namespace, key):
        return self._run("SELECT value, version FROM kv WHERE ns = %s AND key = %s", namespace, key)[0]

    def replace(self, namespace, key, value, version):
        statement = "UPDATE kv SET value = %s, version = version + 1 WHERE ns = %s AND key = %s AND version = %s"
        return self._run(statement, value, namespace, key, version) == 1

    def seen_many(self, namespace, ids):
        statement = "INSERT INTO ids SELECT %s, unnest(%b::text[]) ON CONFLICT DO NOTHING RETURNING id"
        new = {id for (id,) in self._run(statement, namespace, ids)}
        return [id in new for id in ids]

    def close(self):
        while not self.idle.empty():
            self.idle.get().close()
