from coordinator.dispatch.results import ORDER_STATUSES
from coordinator.dispatch.state import TaskKind
from zorbi.storage import format_v1


def test_task_kinds_and_order_statuses_have_their_stored_codes():
    assert [(kind.value, kind.name) for kind in TaskKind] == list(enumerate(format_v1.TASK_KINDS))
    assert ORDER_STATUSES == format_v1.ORDER_STATUSES


def test_task_kinds_have_their_released_labels():
    assert [kind.label for kind in TaskKind] == [
        *("idle", "travelling", "waiting for a station", "cut off", "loading"),
        *("seeking a partner", "meeting a partner", "passing a parcel"),
        *("waiting for a charger", "going to charge", "charging", "broken down"),
    ]
