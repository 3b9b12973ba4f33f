"""The worker SDK: syncs that run as many short invocations, and resume where they stopped."""

from statewell._contract.events import EventType, ExtractorEventType, LoaderEventType
from statewell._operations.syncs import SyncState, SyncStatus
from statewell.worker._adapter import Adapter
from statewell.worker._event import Event
from statewell.worker._invocation import Outcome
from statewell.worker._runs import Run, SyncFailed, run_load, run_sync
from statewell.worker._spawn import spawn
from statewell.worker._tasks import process_task
from statewell.worker._walks import Progress

__all__ = [
    "Adapter",
    "Event",
    "EventType",
    "ExtractorEventType",
    "LoaderEventType",
    "Outcome",
    "Progress",
    "Run",
    "SyncFailed",
    "SyncState",
    "SyncStatus",
    "process_task",
    "run_load",
    "run_sync",
    "spawn",
]
