"""Turns a failed RPC into one of Statewell's errors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import grpc

from statewell import errors
from statewell._contract.wire import ERROR_DOMAIN, STATUS_HEADER
from statewell.v1 import errors_pb2

# For failures that gRPC itself or a proxy reports.
_BY_CODE: dict[grpc.StatusCode, type[errors.StatewellError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidArgument,
    grpc.StatusCode.UNAUTHENTICATED: errors.Unauthenticated,
    grpc.StatusCode.PERMISSION_DENIED: errors.PermissionDenied,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.Overloaded,
}


@contextlib.contextmanager
def translated(address: str) -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as failure:
        raise error_of(failure, address) from None


def error_of(failure: grpc.RpcError, address: str) -> errors.StatewellError:
    for name, value in failure.trailing_metadata() or ():  # type: ignore[misc]
        if name == STATUS_HEADER and (error := _reported(value)):  # type: ignore[has-type]
            return error
    details = errors.excerpt(failure.details() or failure.code().name, 300)
    if failure.code() is grpc.StatusCode.UNIMPLEMENTED:
        return errors.StatewellError(
            f"{address} answered UNIMPLEMENTED: {details}; if it is an older Statewell, upgrade the server first"
        )
    if kind := _BY_CODE.get(failure.code()):
        return kind(f"{address} answered {failure.code().name}: {details}")
    # gRPC says only in words that a call never left. If those change, we err towards "unknown".
    if details.startswith(("failed to connect", "DNS resolution failed", "errors resolving")):
        # It gives the cause for a name's last address only, where a refusal can hide another's failed handshake.
        cause = details.rpartition("error: ")[2]
        advice = "check that this is the gRPC port, and that both sides agree on TLS"
        if "refused" in cause.lower():
            advice = f"is the server running? `statewell serve` starts one. If it is, {advice}"
        return errors.Unavailable(f"cannot connect to {address} ({cause}); {advice}")
    return errors.Unavailable(f"no answer from {address} ({details})", outcome_unknown=True)


def _reported(encoded: bytes) -> errors.StatewellError | None:
    from google.rpc import error_details_pb2, status_pb2  # Slow to import, and seldom needed.

    status, info = status_pb2.Status.FromString(encoded), error_details_pb2.ErrorInfo()
    for detail in status.details:
        if detail.Unpack(info) and info.domain == ERROR_DOMAIN:
            reason = dict(errors_pb2.ErrorReason.items()).get(info.reason, errors_pb2.ERROR_REASON_INTERNAL)
            return errors.from_proto(errors_pb2.Error(reason=reason, message=status.message, metadata=info.metadata))
    return None
