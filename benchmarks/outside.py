"""Load from outside Python: from Go, and from h2load, a generator in C++.

Run as a program, this is the ceiling for unary calls: a grpcio server whose handler does nothing.
"""

import base64
import contextlib
import json
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchmarks.measuring import sample_of
from benchmarks.workloads import KEYS, THREADS, value_of
from statewell.v1 import state_pb2 as pb
from statewell.v1 import state_pb2_grpc
from tests.support import programs
from tests.support.processes import ROOT, Process, environment, free_port, scratch_folder

GOROUTINES = 256


def build_go(folder):
    program, variables = folder / "bench", environment(PATH=programs.path_with("go"))
    subprocess.run([programs.find("go"), "build", "-o", program], cwd=ROOT / "benchmarks/go", env=variables, check=True)
    return program


def from_go(program, system, address, seconds, *, writes):
    flags = {"system": system, "address": address, "writes": writes, "goroutines": GOROUTINES, "keys": KEYS}
    command = [program, f"-duration={seconds}s", *(f"-{name}={value}" for name, value in flags.items())]
    latencies = [int(micros) / 10**6 for micros in subprocess.check_output(command, timeout=seconds + 60).split()]
    return sample_of(latencies, len(latencies) / seconds, [])


def _h2load(url, body, seconds, *flags):
    """h2load repeats one body, so these calls go to one key and carry no request id."""
    with scratch_folder() as folder:
        (folder / "body").write_bytes(body)
        files = [f"--data={folder / 'body'}", f"--log-file={folder / 'log'}"]
        command = [programs.find("h2load"), f"--clients={THREADS}", f"--duration={seconds}", *files, *flags, url]
        subprocess.run(command, check=True, capture_output=True, timeout=seconds + 30)
        calls = [line.split("\t") for line in (folder / "log").read_text().splitlines()]
    latencies = [int(micros) / 10**6 for _, status, micros in calls if status == "200"]
    return sample_of(latencies, len(latencies) / seconds, [len(latencies)])


def unary(address, seconds, client=None):
    """h2load cannot see gRPC statuses, so given a `client`, we check that each call made a version."""
    message = pb.StateSet(namespace="unary", key="k", value_json=json.dumps(value_of("k", 0))).SerializeToString()
    before = client.get("k", namespace="unary").version if client else 0
    body, url = struct.pack(">?I", False, len(message)) + message, f"http://{address}/statewell.v1.StateService/Set"
    sample = _h2load(url, body, seconds, "-H", "content-type: application/grpc", "-H", "te: trailers")
    assert not client or client.get("k", namespace="unary").version - before >= sample.calls[0], "calls failed"
    return sample


def our_http(address, seconds):
    body = {"namespace": "http", "key": "k", "value": value_of("k", 0)}
    return _post(f"http://{address}/v1/state/set", body, seconds)


def etcd_http(address, seconds):
    texts = {"key": "http/k", "value": value_of("k", 0)}
    body = {name: base64.b64encode(text.encode()).decode() for name, text in texts.items()}
    return _post(f"http://{address}/v3/kv/put", body, seconds)


def _post(url, body, seconds):
    return _h2load(url, json.dumps(body).encode(), seconds, "--h1", "-H", "content-type: application/json")


@contextlib.contextmanager
def empty_server():
    """Gives its address."""
    port = free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with Process([sys.executable, "-m", __name__, f"127.0.0.1:{port}"], listens, cwd=ROOT):
        yield f"127.0.0.1:{port}"


class _Empty(state_pb2_grpc.StateServiceServicer):
    def Set(self, request, context):
        return pb.SetResponse(version=1)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(THREADS))
    state_pb2_grpc.add_StateServiceServicer_to_server(_Empty(), server)
    server.add_insecure_port(sys.argv[1])
    server.start()
    server.wait_for_termination()
