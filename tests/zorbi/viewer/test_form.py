"""The settings form, through the `restart_simulation` command."""

from tests.zorbi.viewer.commands import get_full_view, restart_simulation, run_until_paused
from zorbi.scenario.plugins import PLUGIN_SETTINGS

FILE_SETTINGS = "orders", "keep_out", "start_from", "order_format.locations"


def get_field_values(session):
    fields = get_full_view(session)["world"]["form_fields"]
    return {field["name"]: field["value"] for field in fields}


def test_client_cannot_name_a_file_a_cluster_or_code(session, tmp_path, write_map):
    plugin_path = tmp_path / "plugin.py"
    plugin_path.write_text("raise SystemExit('the plugin was executed')")
    map_path = write_map("....", "....")
    for name, text in (
        *(("world", world) for world in (map_path, "open:4x4.map", "open:4x4:1/..")),
        *((name, map_path) for name in FILE_SETTINGS),
        *((name, f"{plugin_path}:Plugin") for name in PLUGIN_SETTINGS),
        ("address", "auto"),
    ):
        reply = restart_simulation(session, {name: text})
        expected_prefixes = "Enter a generator", "Choose one", f"`{name}` can be set"
        assert reply["field_name"] == name
        assert reply["error"].startswith(expected_prefixes)


def test_every_displayed_value_round_trips(session):
    assert restart_simulation(session, {"demand.rate": "0.5", "demand.orders": "9"}) == {}
    values = get_field_values(session)
    assert {"trans_prob", "load_time", "rule", "gamma", "actors"} < values.keys()
    assert restart_simulation(session, values) == {}
    assert get_field_values(session) == values
    assert run_until_paused(session)["status"]["pause_reason"] == "Every order has ended."

    assert restart_simulation(session, {"demand.rate": ""}) == {}
    assert get_field_values(session)["demand.orders"] == ""
