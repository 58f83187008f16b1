"""The Bayes filter and QMDP under sensor noise."""

import numpy as np
import pytest
from oracles import ExactModel, check_no_collision

import zorbi
from regions.tables.index import ZERO_DISPLACEMENT
from zorbi.storage.checkpoints import read_snapshot
from zorbi.storage.records import decode_record

NOISE_OPTIONS = {"sensor_noise": 0.3, "actors": 0}


def read_record_field(output_directory, key):
    """Return one field of a stored run's region records, concatenated over regions."""
    records = read_snapshot(output_directory / "records.msgpack").records
    return np.concatenate([decode_record(record)[key] for record in records])


@pytest.mark.parametrize(
    ("trans_prob", "noise"), [(1.0, 0.3), (0.85, 0.3), (0.43, 0.3), (0.8, 0.7)]
)
def test_regions_learn_the_true_slip_and_not_sensor_error(tmp_path, trans_prob, noise):
    options = {"robots": 60, "ticks": 2_000, "collisions": False, "actors": 0}
    zorbi.run("open:20x20", out=tmp_path, trans_prob=trans_prob, sensor_noise=noise, **options)
    y, x = np.divmod(read_record_field(tmp_path, "cells"), 20)
    is_interior = (np.minimum(x, y) > 1) & (np.maximum(x, y) < 18)
    counts = read_record_field(tmp_path, "transition_counts")[is_interior]
    no_slip_count = np.trace(counts[:, :ZERO_DISPLACEMENT], axis1=1, axis2=2).sum()
    assert no_slip_count / counts.sum() == pytest.approx(trans_prob, abs=0.03)


def test_beliefs_are_calibrated_and_more_accurate_than_readings(tmp_path):
    options = {"robots": 5_000, "ticks": 200, "collisions": False, "trans_prob": 0.8}
    result = zorbi.run("rooms:30x30", out=tmp_path, **options, **NOISE_OPTIONS)
    robots, beliefs = read_record_field(tmp_path, "robots"), read_record_field(tmp_path, "beliefs")
    true_cells = (result.positions @ [1, 30])[robots["id"]]
    assert (beliefs["reading"] == true_cells).mean() == pytest.approx(0.7, abs=0.02)
    accuracy = (robots["cell"] == true_cells).mean()
    assert accuracy > 0.8
    assert accuracy == pytest.approx(beliefs["weights"].max(axis=1).mean(), abs=0.03)


def test_beliefs_retain_90_percent_of_throughput_and_raw_readings_do_not():
    def measure_throughput(**options):
        options |= {"robots": 100, "ticks": 1_500, "trans_prob": 0.8, "actors": 0}
        return zorbi.run("rooms:40x40", **options).goals_per_tick

    threshold = 0.9 * measure_throughput()
    assert measure_throughput(sensor_noise=0.3) > threshold
    assert measure_throughput(sensor_noise=0.3, beliefs=False) < threshold


@pytest.mark.parametrize("noise", [0.3, 1.0])
def test_recorded_paths_contain_true_cells(noise):
    options = {"robots": 60, "ticks": 200, "trans_prob": 0.8, "paths": True, "actors": 0}
    result = zorbi.run("rooms:20x20", sensor_noise=noise, **options)
    ExactModel(result.regions >= 0, 0.8).check_moves(result.paths)
    check_no_collision(result.paths)
    np.testing.assert_array_equal(result.paths[-1], result.positions)
    assert result.goals_reached > 100


@pytest.mark.parametrize("mode", ["roam", "relay"])
def test_every_order_is_delivered_under_sensor_noise(mode):
    options = {"demand": {"rate": 0.2, "orders": 80}, "load_time": 2, "mode": mode}
    result = zorbi.run("warehouse:40x20", robots=12, trans_prob=0.8, **options, **NOISE_OPTIONS)
    assert result.summary["orders"]["delivered"] == 80


def test_thin_wall_is_learned_under_sensor_noise_without_a_prior():
    walls = [((9, y), (10, y)) for y in range(17)]
    options = {"walls": walls, "prior": "none", "robots": 20, "ticks": 6_000, "collisions": False}
    noiseless_rate, noisy_rate = (
        zorbi.run("open:20x20", **options, **sensor_options).curve[-200:, 1].mean()
        for sensor_options in ({}, NOISE_OPTIONS)
    )
    assert noisy_rate > 0.85 * noiseless_rate
