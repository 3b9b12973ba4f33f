"""A worker in another language has only the protos."""

import json

import grpc
import pytest

from statewell.v1 import adapter_state_pb2 as pb
from statewell.v1 import state_pb2
from statewell.v1.adapter_state_pb2_grpc import AdapterStateServiceStub
from statewell.v1.state_pb2_grpc import StateServiceStub


@pytest.fixture
def channel(statewell_server):
    with grpc.insecure_channel(statewell_server.address) as channel:
        yield channel


@pytest.fixture
def stub(channel):
    return AdapterStateServiceStub(channel)


def test_whole_sync_needs_only_the_protos(channel, stub):
    leases = StateServiceStub(channel)
    run = leases.AcquireLease(state_pb2.StateAcquireLease(name="crm", scope="extraction-run")).lease
    plan = stub.GetSync(pb.GetSyncRequest(sync_unit="crm"))
    event, events = plan.next_event, []
    for answer in (
        "METADATA_EXTRACTION_DONE",
        "EXTRACTION_DATA_PROGRESS",
        "EXTRACTION_DATA_DONE",
        "EXTRACTION_ATTACHMENTS_DONE",
    ):
        events.append(event)
        opened = stub.Open(
            pb.OpenRequest(
                sync_unit="crm",
                event_type=event,
                mode=plan.next_mode,
                initial_state_json='{"page": 0}',
                reset_each_sync=["page"],
                extraction_start_time={"type": "unbounded"},
                extraction_end_time={"type": "current_time"},
                fence=run,
            )
        )
        leases.RenewLease(state_pb2.StateRenewLease(lease=opened.lease))
        if "DATA" in event.split("_"):
            only_mine = json.dumps({"page": json.loads(opened.state_json)["page"] + 1})
            stub.Checkpoint(pb.CheckpointRequest(lease=opened.lease, version=opened.version, state_json=only_mine))
        event = stub.Emit(pb.EmitRequest(lease=opened.lease, event_type=answer)).next_event

    after = stub.GetSync(pb.GetSyncRequest(sync_unit="crm"))
    document = json.loads(after.state_json)
    assert [name.replace("_EXTRACTING", "") for name in events] == [
        "START_METADATA",
        "START_DATA",
        "CONTINUE_DATA",
        "START_ATTACHMENTS",
    ]
    assert (event, after.next_mode, document["page"]) == ("", "INCREMENTAL", 2)
    assert document["lastSuccessfulSyncStarted"] >= document["workersNewest"] == opened.extract_to


def test_connector_members_stay_as_they_were_spelled(stub):
    members = ['"price":1.10', '"id":18446744073709551615', r'"\ud800":"\udfff\u0000é"', '"deep":[ 1e2, {"a" : "},"} ]']
    text = "\n{ " + " ,\n".join(members) + " } "
    opened = stub.Open(pb.OpenRequest(sync_unit="crm", event_type="START_EXTRACTING_DATA", initial_state_json=text))
    stub.Emit(
        pb.EmitRequest(
            lease=opened.lease, version=opened.version, state_json=text, event_type="ATTACHMENT_EXTRACTION_DONE"
        )
    )

    stored = stub.GetSync(pb.GetSyncRequest(sync_unit="crm")).state_json
    assert stored.startswith("{" + ",".join(members))
    assert json.loads(stored)["lastSuccessfulSyncStarted"]


def test_checkpoint_is_compared_by_version_and_needs_its_lease(stub):
    opened = stub.Open(pb.OpenRequest(sync_unit="crm", event_type="START_EXTRACTING_DATA"))
    request = pb.CheckpointRequest(lease=opened.lease, version=opened.version, state_json='{"page": 1}')
    stub.Checkpoint(request)

    assert stub.Checkpoint.future(request).code() == grpc.StatusCode.ABORTED
    request.ClearField("lease")
    assert stub.Checkpoint.future(request).code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("page_size", [1, 2, 1000])
def test_pages_list_every_sync_with_its_holder(channel, stub, page_size):
    syncs = [(direction, unit) for direction in ("extraction", "loading") for unit in ("b", "d:1", "é")]
    for direction, unit in syncs:
        stub.PutSync(pb.PutSyncRequest(sync_unit=unit, direction=direction, state_json="{}"))
    for scope, name in [*(("extraction", f"a{n}") for n in range(3)), ("extraction", "b"), ("loading-run", "é")]:
        StateServiceStub(channel).AcquireLease(state_pb2.StateAcquireLease(scope=scope, name=name, holder="w"))

    pages = [stub.ListSyncs(pb.ListSyncsRequest(page_size=page_size))]
    while token := pages[-1].next_page_token:
        pages.append(stub.ListSyncs(pb.ListSyncsRequest(page_size=page_size, page_token=token)))

    listed = [status for page in pages for status in page.syncs]
    assert [(status.direction, status.sync_unit) for status in listed] == syncs
    assert [status.holder for status in listed] == ["w", "", "", "", "", "w"]
