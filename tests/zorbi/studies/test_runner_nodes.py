"""Sweeps validate a cluster's nodes as single runs do. A private Ray instance is the cluster."""

import os
from concurrent.futures import Future

import pytest
import ray

import zorbi
from zorbi.runtime.cluster import nodes, probes
from zorbi.runtime.cluster.session import open_ray_session

SETTINGS = {"world": "open:6x6", "seeds": 2, "ticks": 10, "actors": 1}


@pytest.fixture(scope="module", autouse=True)
def shared_ray_session():
    with open_ray_session():
        yield


def test_missing_nodes_are_reported_before_existing_output_is_replaced(tmp_path):
    zorbi.sweep(**SETTINGS | {"actors": 0}, out=tmp_path)
    expected = (tmp_path / "runs.csv").read_bytes()

    with pytest.raises(zorbi.UserError, match="`nodes` is 2"):
        zorbi.sweep(**SETTINGS, nodes=2, out=tmp_path, overwrite=True)

    assert (tmp_path / "runs.csv").read_bytes() == expected


def test_a_cluster_without_cpus_times_out(monkeypatch):
    (record,) = ray.nodes()
    monkeypatch.setattr(ray, "nodes", lambda: [record | {"Resources": {"memory": 2**30}}])
    monkeypatch.setattr(nodes, "is_embedded", lambda: False)
    monkeypatch.setattr(nodes, "JOIN_TIMEOUT_SECONDS", 0)

    with pytest.raises(zorbi.UserError, match="0 of 1 nodes with CPUs"):
        zorbi.sweep(**SETTINGS)


def test_a_node_with_another_version_is_rejected(monkeypatch):
    driver_pid = os.getpid()
    monkeypatch.setattr(nodes, "is_embedded", lambda: False)
    monkeypatch.setattr(
        probes, "compute_code_version", lambda: "2" if os.getpid() == driver_pid else "1"
    )

    with pytest.raises(zorbi.UserError, match="has zorbi 1, but this is zorbi 2"):
        zorbi.sweep(**SETTINGS)


@pytest.mark.parametrize("timeout_count", [0, 1])
def test_a_node_that_joins_during_a_sweep_is_validated(timeout_count, monkeypatch):
    records, late_futures = ray.nodes(), []
    late_record = records[0] | {"NodeID": ray.NodeID.from_random().hex()}
    late_record["NodeManagerAddress"] = "late"

    def report_version(node, probe):
        future = Future()
        if node.address != "late":
            future.set_result(probe())
        elif len(late_futures) < timeout_count:
            late_futures.append(future)
        else:
            future.set_result(None)
        return future

    monkeypatch.setattr(ray, "nodes", lambda: records)
    monkeypatch.setattr(nodes.Node, "submit_probe", report_version)
    monkeypatch.setattr(nodes, "FIRST_PROBE_TIMEOUT_SECONDS", 0)

    with pytest.raises(zorbi.UserError, match="Node late has no zorbi"):
        zorbi.sweep(**SETTINGS, progress=lambda *_: records.append(late_record))
