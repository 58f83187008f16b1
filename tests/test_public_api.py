"""The released Python names and their documented parameters exist. Removing one breaks users."""

import inspect
from annotationlib import Format
from importlib import import_module
from operator import attrgetter
from pkgutil import iter_modules, resolve_name

import gymnasium
import numpy as np
import pytest
from stored_runs import copy_fixture

import zorbi
from zorbi import gamma, pomdp, rl

EXPORTS = {
    "zorbi": "Replay Result Scenario Simulation Situation Stopped UserError layout_quality "
    "policy_of reproduce run sweep",
    "zorbi.gamma": "Bench FloydWarshall Gossip Graph Incremental Mail Repair Sparse Strategy View "
    "study_gamma",
    "zorbi.rl": "Baseline BatchedEnv FleetEnv GoalEnv GoalVectorEnv",
    "zorbi.pomdp": "METHODS Controller Estimate HierarchicalHMM Model Option Solution draw "
    "evaluate from_gymnasium load read_controller simulate solve write_controller write_pomdp",
}

# The documented parameters of each callable, in order. It may have others.
PARAMETERS = {
    "zorbi:run": "world out overwrite resume",
    "zorbi:policy_of": "folder goals",
    "zorbi:sweep": "world vary seeds target percentile out overwrite",
    "zorbi:reproduce": "seeds out overwrite actors address",
    "zorbi:layout_quality": "",
    "zorbi:Simulation": "world out overwrite resume",
    "zorbi:Simulation.resume": "folder",
    "zorbi:Simulation.step": "ticks",
    "zorbi:Simulation.add_event": "kind",
    "zorbi:Simulation.save": "folder",
    "zorbi:Replay": "folder",
    "zorbi:Replay.seek": "tick",
    **{
        f"zorbi:{class_name}.{method_name}": parameters
        for class_name in ("Simulation", "Replay")
        for method_name, parameters in [
            ("robot", "number"),
            ("policy", "goal"),
            ("value", "goal"),
            ("plot", "what goal"),
        ]
    },
    "zorbi:Result.plot": "what",
    "zorbi.answers:delivery_percentile": "work warm_up",
    "zorbi.reports.run:write_report": "path result",
    "zorbi.studies.runner:Experiment": "scenarios",
    "zorbi.studies.runner:Experiment.run": "measure",
    "zorbi.studies.thesis.published:Study": "settings arms claims",
    "zorbi.studies.thesis.proposed:Study": "settings arms claims",
    "zorbi.gamma:study_gamma": "world strategies sizes delays losses vary seeds out overwrite",
    "zorbi.gamma:Strategy.step": "view",
    "zorbi.gamma:Bench": "tails tips costs",
    "zorbi.gamma:Bench.step": "costs",
    "zorbi.rl:GoalEnv": "world radius render_mode",
    "zorbi.rl:GoalEnv.reset": "seed options",
    "zorbi.rl:GoalVectorEnv": "world num_envs radius render_mode",
    "zorbi.rl:GoalVectorEnv.reset": "seed options",
    "zorbi.rl:FleetEnv": "world render_mode",
    "zorbi.rl:FleetEnv.reset": "seed options",
    "zorbi.rl:BatchedEnv": "world radius push",
    "zorbi.rl:BatchedEnv.reset": "seed",
    "zorbi.rl:Baseline": "folder",
    "zorbi.rl:Baseline.train": "world",
    "zorbi.rl:Baseline.scores": "observation",
    "zorbi.pomdp:load": "discount env goal start trans_prob sensor_noise",
    "zorbi.pomdp:solve": "model method seconds precision seed tasks nodes restarts seeded "
    "landmarks options",
    "zorbi.pomdp:simulate": "model controller episodes seed",
    "zorbi.pomdp:evaluate": "model controller",
    "zorbi.pomdp:write_controller": "controller",
    "zorbi.pomdp:Model.of": "discount",
    "zorbi.pomdp:Option": "name choices policy stop",
    "zorbi.pomdp:HierarchicalHMM": "start move emit",
    "zorbi.pomdp:HierarchicalHMM.random": "sizes observations seed",
}

SIMULATION_VIEW = (
    "tick goals_reached scenario digest curve history.handoff_rates positions goals work events "
    "regions owners landmarks landmark_graph policy value slip flow occupancy delay plot parcels "
    "floor.grid floor.closed floor.pace floor.edges robot _repr_html_"
)
GOAL_ENV = "reset step render close compute_reward compute_terminated compute_truncated scenario"

# The attributes of each object in the `instances` fixture.
ATTRIBUTES = {
    "simulation": f"{SIMULATION_VIEW} step add_event save run finish close gamma_error "
    "out_of_work __enter__",
    "replay": f"{SIMULATION_VIEW} ticks paths seek",
    "robot": "position goal next_landmark steps_left region actor task order",
    "result": "summary digest scenario positions goals arrivals curve regions landmarks partition "
    "occupancy delay work paths plot _repr_html_",
    "sweep": "runs summary verdicts",
    "sweep_verdict": "robots",
    "layout_quality": "squared_error stretch trapped nearest_from nearest_to",
    "situation": "tick robots positions goals idle busy open ahead shortest learned free exits rng",
    "page_class": "bullets figure heading html key_figures lead paragraph table warning write",
    "strategy_class": "step exact local shared most_landmarks",
    "gamma_view": "costs earlier crossings sources targets table memory inbox tick rate "
    "graph.tails graph.tips graph.first graph.touching graph.landmarks",
    "mail_class": "edges table notes",
    "bench": "step table accuracy tally",
    "goal_env": GOAL_ENV,
    "goal_vector_env": GOAL_ENV.removesuffix(" scenario"),
    "fleet_env": "reset step render close state agents observation_space action_space scenario",
    "batched_env": "reset step move robots scenario",
    "solution": "value upper_bound stopped controller",
    "hmm_class": "random sample learn log_likelihood filter smooth viterbi flattened",
}


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    """Return one small instance of each class whose attributes are documented."""
    captured = {}
    world, settings = "open:4x4", {"robots": 2, "landmarks": 2, "actors": 0}
    demand = {"rate": 1, "orders": 2}

    def capture_situation(situation):
        captured["situation"] = situation
        return situation.learned

    class CapturingStrategy(gamma.Strategy):
        def step(self, view):
            captured["gamma_view"] = view
            return view.table

    result = zorbi.run(world, ticks=2, planner=capture_situation, **settings)
    sweep = zorbi.sweep(world, {"robots": [2]}, seeds=2, target=99, demand=demand, actors=0)
    bench = gamma.Bench(tails=[0, 1], tips=[1, 0], costs=[1, 1], gamma=CapturingStrategy)
    bench.step(costs=[1, 2])
    model = pomdp.Model.of(np.ones((1, 1, 1)), np.ones((1, 1, 1)), np.ones((1, 1)), 0.5)
    with zorbi.Simulation(world, demand=demand, paths=True, **settings) as simulation:
        simulation.step(3)
        yield captured | {
            "simulation": simulation,
            "replay": zorbi.Replay(copy_fixture("relay", tmp_path_factory.mktemp("api"))),
            "robot": simulation.robot(0),
            "result": result,
            "sweep": sweep,
            "sweep_verdict": sweep.verdicts[0],
            "layout_quality": zorbi.layout_quality(result),
            "page_class": resolve_name("zorbi.reports.page:Page"),
            "strategy_class": gamma.Strategy,
            "mail_class": gamma.Mail,
            "bench": bench,
            "goal_env": gymnasium.make("zorbi/Goal-v0", world=world).unwrapped,
            "goal_vector_env": gymnasium.make_vec("zorbi/Goal-v0", num_envs=2, world=world),
            "fleet_env": rl.FleetEnv(world, robots=2, radius=1, push=True),
            "batched_env": rl.BatchedEnv(world, robots=2),
            "solution": pomdp.solve(model),
            "hmm_class": pomdp.HierarchicalHMM,
        }


@pytest.mark.parametrize("module_name", EXPORTS)
def test_module_exports_released_names(module_name):
    module, names = import_module(module_name), EXPORTS[module_name].split()
    assert set(names) <= set(module.__all__)
    assert [name for name in names if not hasattr(module, name)] == []

    # Importing a submodule would replace an exported function of the same name.
    submodules = iter_modules(getattr(module, "__path__", []))
    assert not set(names) & {submodule.name for submodule in submodules}


@pytest.mark.parametrize("qualified_name", PARAMETERS)
def test_callable_has_documented_parameters(qualified_name):
    expected = PARAMETERS[qualified_name].split()
    signature = inspect.signature(resolve_name(qualified_name), annotation_format=Format.FORWARDREF)
    assert [name for name in signature.parameters if name in expected] == expected


@pytest.mark.parametrize("instance_name", ATTRIBUTES)
def test_instance_has_documented_attributes(instance_name, instances):
    attrgetter(*ATTRIBUTES[instance_name].split())(instances[instance_name])


def test_parcels_have_documented_fields(instances):
    assert {"order", "x", "y", "robot"} <= set(instances["replay"].parcels.dtype.names)


def test_observation_and_info_have_documented_keys(instances):
    env = instances["batched_env"]
    env.reset(seed=0)
    observation, *_, info = env.step(np.zeros(env.robots, int))
    assert observation.keys() == {"observation", "achieved_goal", "desired_goal"}
    assert info.keys() >= {"action_mask", "busy", "action"}

    instances["goal_env"].reset(seed=0)
    *_, info = instances["goal_env"].step(0)
    assert info.keys() >= {"action_mask", "busy", "is_success"}
