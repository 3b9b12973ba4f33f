import dataclasses
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pydantic
import pytest

from statewell import FingerprintMismatch, InvalidArgument, Once, ResultNotStored

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


@dataclasses.dataclass
class Receipt:
    id: UUID
    amount: Decimal
    at: datetime


class Invoice(pydantic.BaseModel):
    total: Decimal = pydantic.Field(alias="Total")
    at: datetime


RECEIPT = Receipt(UUID(int=7), Decimal("19.90"), NOON)
INVOICE = Invoice(Total=Decimal("0.10"), at=NOON)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        *((value, type(value)) for value in (NOON, UUID(int=7), Decimal("1.10"), RECEIPT, INVOICE)),
        ([RECEIPT], list[Receipt]),
        ({"a": INVOICE}, dict[str, Invoice]),
        (None, Receipt | None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_first_and_later_callers_get_the_result_type(state, value, kind):
    assert state.once("charges", 1, lambda: value, result_type=kind) == Once(value, ran=True)
    assert state.once("charges", 1, pytest.fail, result_type=kind) == Once(value, ran=False)


def test_without_a_type_the_result_is_plain_json(state):
    plain = {"id": str(RECEIPT.id), "amount": "19.90", "at": "2025-03-01T12:00:00Z"}
    assert [state.once("charges", 1, lambda: RECEIPT).result for _ in "12"] == [plain, plain]


def test_type_that_json_cannot_give_is_refused_before_the_work(state):
    with pytest.raises(InvalidArgument, match=r"result_type.*cannot be made from JSON"):
        state.once("charges", 1, pytest.fail, result_type=type("Socket", (), {}))
    assert state.claims.list() == []


def test_result_of_another_type_is_kept_and_not_run_again(state):
    for work in (lambda: {"id": 1}, pytest.fail):
        with pytest.raises(InvalidArgument, match="is done, but its result does not fit the type Receipt"):
            state.once("charges", 1, work, result_type=Receipt)
    assert state.once("charges", 1, pytest.fail).result == {"id": 1}


def test_both_new_errors_are_still_invalid_arguments(state):
    with pytest.raises(ResultNotStored) as too_large:
        state.once("charges", 1, lambda: "x" * 2**21, fingerprint="a")
    with pytest.raises(FingerprintMismatch) as mismatch:
        state.once("charges", 1, pytest.fail, fingerprint="b")
    assert isinstance(too_large.value, InvalidArgument)
    assert isinstance(mismatch.value, InvalidArgument)
