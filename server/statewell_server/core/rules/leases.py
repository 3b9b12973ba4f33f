"""Leases."""

from __future__ import annotations

from msgspec.structs import replace

from statewell._contract.limits import check_namespace
from statewell.v1 import state_pb2 as pb
from statewell_server.core.draft import Draft
from statewell_server.core.layout import lease_rows
from statewell_server.core.operation import Operation


class AcquireLease(Operation):
    def __init__(self, request: pb.StateAcquireLease) -> None:
        self.ttl = lease_rows.hold_of(request.ttl)
        self.holder = lease_rows.holder_of(request.holder)
        self.names = [lease_rows.name_of(request.scope, request.name)]

    def apply(self, draft: Draft) -> pb.AcquireLeaseResponse:
        return pb.AcquireLeaseResponse(lease=lease_rows.acquire(draft, self.names[0], self.ttl, self.holder))


class RenewLease(Operation):
    brief = True

    def __init__(self, request: pb.StateRenewLease) -> None:
        self.lease = lease_rows.Fence(request.lease, check_namespace(request.namespace))
        self.ttl = lease_rows.hold_of(request.ttl)
        self.names = [self.lease.name]

    def apply(self, draft: Draft) -> pb.RenewLeaseResponse:
        draft.put(self.lease.name, replace(self.lease.require(draft), expires_at=draft.expiry(self.ttl)))
        return pb.RenewLeaseResponse()


class ReleaseLease(Operation):
    brief = True

    def __init__(self, request: pb.StateReleaseLease) -> None:
        self.lease = lease_rows.Fence(request.lease, check_namespace(request.namespace))
        self.names = [self.lease.name]

    def apply(self, draft: Draft) -> pb.ReleaseLeaseResponse:
        if held := self.lease.held(draft):
            draft.put(self.lease.name, None)
        return pb.ReleaseLeaseResponse(released=held is not None)
