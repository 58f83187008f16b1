"""Several region hosts in one process, to test message passing without starting Ray."""

from dataclasses import replace

import zorbi
from zorbi.config.run_config import build_run_config


def create_multi_host_simulation(scenario, host_count):
    run_config = build_run_config(scenario).replace_actor_count(host_count)
    return zorbi.Simulation.from_run_config(replace(run_config, actor_count=0))


def run_on_hosts(scenario, host_count):
    with create_multi_host_simulation(scenario, host_count) as simulation:
        return simulation.run()
