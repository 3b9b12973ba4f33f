"""Unary Set from a load generator in C++, against the ceiling: a grpcio server whose handler does nothing.

Run as a program, this is that server.
"""

import contextlib
import json
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchmarks.measuring import sample_of
from benchmarks.workloads import THREADS, value_of
from statewell.v1 import state_pb2 as pb
from statewell.v1 import state_pb2_grpc
from tests.support import programs
from tests.support.processes import ROOT, Process, free_port, scratch_folder


def h2load(address, seconds, client=None):
    """h2load repeats one body, so these calls go to one key and carry no request id.

    It cannot see gRPC statuses, so given a `client`, we check that each call made a version.
    """
    message = pb.StateSet(namespace="unary", key="k", value_json=json.dumps(value_of("k", 0))).SerializeToString()
    before = client.get("k", namespace="unary").version if client else 0
    with scratch_folder() as folder:
        (folder / "body").write_bytes(struct.pack(">?I", False, len(message)) + message)
        command = [
            programs.find("h2load"),
            f"--clients={THREADS}",
            f"--duration={seconds}",
            f"--data={folder / 'body'}",
        ]
        command += [f"--log-file={folder / 'log'}", "-H", "content-type: application/grpc", "-H", "te: trailers"]
        subprocess.run(
            [*command, f"http://{address}/statewell.v1.StateService/Set"],
            check=True,
            capture_output=True,
            timeout=seconds + 30,
        )
        calls = [line.split("\t") for line in (folder / "log").read_text().splitlines()]
    latencies = [int(micros) / 10**6 for _, status, micros in calls if status == "200"]
    assert not client or client.get("k", namespace="unary").version - before >= len(latencies), "calls failed"
    return sample_of(latencies, len(latencies) / seconds, [])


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
