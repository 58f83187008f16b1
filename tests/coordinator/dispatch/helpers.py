"""Accessors for the orders in a `Result`."""

from coordinator.dispatch.results import ORDER_STATUSES


def list_statuses(result):
    return [ORDER_STATUSES[status] for status in result.work.deliveries["status"]]


def list_pickup_and_delivery_ticks(result):
    return result.work.deliveries[["picked_up", "delivered"]].tolist()
