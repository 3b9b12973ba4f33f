"""Statewell's client: cursors, dedupe sets, idempotency keys and leases that outlive a process."""

from statewell import aio
from statewell._client.blocking import Client, Listing, Watch
from statewell._client.builders import Builder
from statewell._operations.leases import Lease
from statewell._transport.tls import TLS
from statewell.errors import (
    Compacted,
    Conflict,
    CursorMismatch,
    InProgress,
    InvalidArgument,
    LeaseHeld,
    LeaseLost,
    Overloaded,
    PermissionDenied,
    StatewellError,
    Unauthenticated,
    Unavailable,
)
from statewell.results import (
    Advanced,
    Change,
    Deleted,
    Entry,
    Forgotten,
    Once,
    Polled,
    Seen,
    SeenMany,
    Updated,
    Version,
)

__all__ = [
    "TLS",
    "Advanced",
    "Builder",
    "Change",
    "Client",
    "Compacted",
    "Conflict",
    "CursorMismatch",
    "Deleted",
    "Entry",
    "Forgotten",
    "InProgress",
    "InvalidArgument",
    "Lease",
    "LeaseHeld",
    "LeaseLost",
    "Listing",
    "Once",
    "Overloaded",
    "PermissionDenied",
    "Polled",
    "Seen",
    "SeenMany",
    "StatewellError",
    "Unauthenticated",
    "Unavailable",
    "Updated",
    "Version",
    "Watch",
    "aio",
]
