"""The experiments that the thesis reports, with their published values and conclusions."""

from typing import Any

from zorbi.studies.thesis.design import (
    DEFAULT_LEARNER_SETTINGS,
    Arm,
    Claim,
    LearningRates,
    Study,
    build_method_settings,
    build_open_question,
    build_world_settings,
)

OPTIMAL_SETTINGS = build_method_settings("optimal")
# The initial and final learning rates. The small world is 10×10.
SMALL_WORLD_RATES = 0.75, 0.4
SMALL_WORLD_HDG_RATES = 0.6, 0.4
LARGE_WORLD_RATES = 0.4, 0.3
LOW_FINAL_RATES = 0.4, 0.1
FLOYD_WARSHALL_ARM = "HDG-Floyd-Warshall"
INCREMENTAL_ARM = "HDG-Incremental"
TIMING_NOTE = (
    "The thesis's times are CPU seconds on a 1994 workstation, so only their ranking is comparable."
)
RANDOM_WALLS_NOTE = "The thesis shows its walls only in figures, so each seed generates its own."


def _get_learning_rates(side_length: int, method: str) -> LearningRates:
    if side_length > 10:
        return LARGE_WORLD_RATES
    return SMALL_WORLD_HDG_RATES if method in ("hdg", "hdg-incremental") else SMALL_WORLD_RATES


def _build_sized_method_settings(side_length: int, method: str) -> dict[str, Any]:
    """Return `method` with the thesis's learning rates and landmark count for `side_length`."""
    settings = build_method_settings(method, _get_learning_rates(side_length, method))
    if method != "dg":
        settings["landmarks"] = side_length
    return settings


def _build_dg_hdg_study(
    side_length: int,
    tick_count: int,
    exact_optimum: float,
    published_values: tuple[float, float | None, float],
    claims: tuple[Claim, ...],
) -> Study:
    """Return §6.1's comparison of flat DG with HDG on one world size.

    `published_values` are the performance factors of DG, HDG-Floyd-Warshall and HDG-Incremental.
    """
    dg_settings = _build_sized_method_settings(side_length, "dg")
    floyd_warshall_settings = _build_sized_method_settings(side_length, "hdg")
    incremental_settings = _build_sized_method_settings(side_length, "hdg-incremental")
    dg_value, floyd_warshall_value, incremental_value = published_values
    return Study(
        f"6.1-{side_length}x{side_length}",
        f"DG and HDG at {side_length}×{side_length}",
        build_world_settings(side_length, ticks=tick_count),
        (
            Arm("DG", dg_settings, dg_value),
            Arm(FLOYD_WARSHALL_ARM, floyd_warshall_settings, floyd_warshall_value),
            Arm(INCREMENTAL_ARM, incremental_settings, incremental_value),
            Arm("DG, from 10", dg_settings | {"initial_value": 10}),
            Arm(f"{INCREMENTAL_ARM}, from 10", incremental_settings | {"initial_value": 10}),
            Arm("zorbi's default", DEFAULT_LEARNER_SETTINGS),
            Arm("Optimal", OPTIMAL_SETTINGS),
        ),
        (
            *claims,
            build_open_question("Optimal", "within 2% of", exact_optimum),
            build_open_question("zorbi's default", ">", "DG"),
        ),
        note='Values start at "any arbitrary value (usually 0)". Two arms start at 10 steps, to '
        f"show the sensitivity to that choice. The exact optimum is {exact_optimum:.4f}.",
    )


def _build_timing_arm(label: str, method: str, side_length: int, published_seconds: float) -> Arm:
    settings = build_world_settings(side_length) | _build_sized_method_settings(side_length, method)
    return Arm(f"{label}, {side_length}×{side_length}", settings, published_seconds)


def _build_level_arms(
    side_length: int, published_values: tuple[float, float, float]
) -> tuple[Arm, ...]:
    """Return §10.3's arms, in the order of `published_values`: 0, 1 and 2 levels of landmarks."""
    if side_length == 10:
        dg_rates, hdg_rates, branching = (0.75, 0.3), (0.6, 0.3), 2
    else:
        dg_rates, hdg_rates, branching = (0.4, 0.4), (0.4, 0.4), 3
    shared = {"landmarks": side_length, "mapping": "walking"}
    settings = (
        build_method_settings("dg", dg_rates),
        build_method_settings("hdg-incremental", hdg_rates, **shared),
        build_method_settings("hdg-h", hdg_rates, branching=branching, **shared),
    )
    return tuple(map(Arm, ("DG", "HDG", "HDG-2"), settings, published_values, strict=True))


_LONG_RUN_SETTINGS = build_world_settings(30, trans_prob=0.5, ticks=500_000, gamma_period=100)
_TO_MAPPING_SETTINGS: dict[str, Any] = {"landmarks": 40, "to_mapping": True}
_TO_MAPPING_FLEET_SETTINGS = {"robots": 20, **_TO_MAPPING_SETTINGS}

PUBLISHED_STUDIES = (
    Study(
        "4.3-single-goal",
        "Q and DG learning, with one goal",
        build_world_settings(10, goal="5,0"),
        (
            Arm("Q", build_method_settings("q"), 0.07475),
            Arm("DG", build_method_settings("dg-single"), 0.07184),
            Arm("Optimal", OPTIMAL_SETTINGS, 0.10523),
        ),
        (Claim("DG", "=", "Q"), Claim("Optimal", ">", "DG"), Claim("Optimal", ">", "Q")),
        note="The published optimum is consistent with a cost of one step per teleport. "
        "Here a teleport costs nothing.",
    ),
    Study(
        "4.3-all-goals",
        "Q and DG learning, with every cell a goal",
        build_world_settings(10),
        (
            Arm("Q", build_method_settings("q"), 0.005335),
            Arm("DG", build_method_settings("dg"), 0.07334),
            Arm("Optimal", OPTIMAL_SETTINGS, 0.10419),
        ),
        (Claim("DG", ">", "Q"), Claim("Optimal", ">", "DG")),
    ),
    _build_dg_hdg_study(
        side_length=10,
        tick_count=30_000,
        exact_optimum=0.1071,
        published_values=(0.08054, 0.06116, 0.0605),
        claims=(
            Claim("DG", ">", FLOYD_WARSHALL_ARM),
            Claim("DG", ">", INCREMENTAL_ARM),
            Claim(FLOYD_WARSHALL_ARM, "=", INCREMENTAL_ARM),
        ),
    ),
    _build_dg_hdg_study(
        side_length=20,
        tick_count=30_000,
        exact_optimum=0.0610,
        published_values=(0.0189, 0.02528, 0.0245),
        claims=(
            Claim(FLOYD_WARSHALL_ARM, ">", "DG"),
            Claim(INCREMENTAL_ARM, ">", "DG"),
            Claim(FLOYD_WARSHALL_ARM, ">", INCREMENTAL_ARM),
        ),
    ),
    _build_dg_hdg_study(
        side_length=30,
        tick_count=100_000,
        exact_optimum=0.0431,
        published_values=(0.0076, None, 0.01919),
        claims=(Claim(INCREMENTAL_ARM, ">", "DG"),),
    ),
    Study(
        "6.1-timing",
        "Table 1: running times of DG and HDG",
        {},
        (
            _build_timing_arm("DG", "dg", 10, published_seconds=18),
            _build_timing_arm(FLOYD_WARSHALL_ARM, "hdg", 10, published_seconds=23.7),
            _build_timing_arm(INCREMENTAL_ARM, "hdg-incremental", 10, published_seconds=9.5),
            _build_timing_arm("DG", "dg", 20, published_seconds=77),
            _build_timing_arm(FLOYD_WARSHALL_ARM, "hdg", 20, published_seconds=168),
            _build_timing_arm(INCREMENTAL_ARM, "hdg-incremental", 20, published_seconds=17),
        ),
        (
            Claim(f"{INCREMENTAL_ARM}, 20×20", "<", f"{FLOYD_WARSHALL_ARM}, 20×20", "seconds"),
            Claim(f"{INCREMENTAL_ARM}, 20×20", "<", "DG, 20×20", "seconds"),
        ),
        ("seconds",),
        f"{TIMING_NOTE} On worlds this small, calls to the Γ updater dominate our running time, "
        "and the incremental strategy is called most often.",
    ),
    Study(
        "7.1-dg",
        "Boltzmann and UE exploration in DG",
        build_world_settings(10),
        (
            Arm("DG-Boltzmann", build_method_settings("dg", SMALL_WORLD_RATES), 0.08012),
            Arm("DG-UE", build_method_settings("dg-ue", SMALL_WORLD_RATES), 0.104167),
        ),
        (Claim("DG-UE", ">", "DG-Boltzmann"),),
        note="The published DG-UE equals the thesis's optimal agent, though it must learn first "
        "and takes random actions.",
    ),
    Study(
        "7.1-hdg",
        "Boltzmann and UE exploration in HDG",
        build_world_settings(10, landmarks=10),
        (
            Arm(
                "HDG-Boltzmann",
                build_method_settings("hdg-incremental", SMALL_WORLD_HDG_RATES),
                0.06262,
            ),
            Arm("HDG-UE", build_method_settings("hdg-ue", SMALL_WORLD_HDG_RATES), 0.0573),
            Arm(
                "HDG-Boltzmann at both levels",
                build_method_settings(
                    "hdg-incremental", SMALL_WORLD_HDG_RATES, landmark_exploration="boltzmann"
                ),
            ),
        ),
        (Claim("HDG-UE", "=", "HDG-Boltzmann"),),
    ),
    Study(
        "7.1-20x20",
        "Boltzmann and UE exploration in DG at 20×20",
        build_world_settings(20, ticks=70_000),
        (
            Arm("DG-Boltzmann", build_method_settings("dg", LARGE_WORLD_RATES)),
            Arm("DG-UE", build_method_settings("dg-ue", LARGE_WORLD_RATES)),
        ),
        (Claim("DG-UE", "=", "DG-Boltzmann"),),
    ),
    Study(
        "8.3-starts",
        "HDGM from good and from random partitions",
        build_world_settings(10, "walls", landmarks=10),
        (
            Arm(
                "HDGM-Good",
                build_method_settings("hdgm", SMALL_WORLD_RATES),
                0.05632,
                has_region_figure=True,
            ),
            Arm(
                "HDGM-Random",
                build_method_settings("hdgm-random", SMALL_WORLD_RATES),
                0.02991,
                has_region_figure=True,
            ),
            Arm(
                "HDGM-Good, 3 neighbours",
                build_method_settings("hdgm", SMALL_WORLD_RATES, neighbours=3),
            ),
            Arm(
                "The good partition, kept",
                build_method_settings("hdgm", SMALL_WORLD_RATES, remap="none"),
            ),
        ),
        (
            Claim("HDGM-Good", ">", "HDGM-Random"),
            Claim("HDGM-Good", ">", "HDGM-Random", "nearest_from"),
            build_open_question("HDGM-Good", ">", "The good partition, kept"),
        ),
        ("performance", "nearest_from"),
        RANDOM_WALLS_NOTE,
    ),
    Study(
        "8.3-hdgl",
        "HDGM and HDGL",
        build_world_settings(10, "walls", landmarks=10, ticks=50_000),
        (
            Arm("HDGM", build_method_settings("hdgm", SMALL_WORLD_RATES), 0.0647),
            Arm("HDGL", build_method_settings("hdgl", SMALL_WORLD_RATES), 0.02466),
        ),
        (Claim("HDGM", ">", "HDGL"),),
        ("performance", "nearest_from"),
        f"{RANDOM_WALLS_NOTE} Its author did not expect HDGL's low value.",
    ),
    Study(
        "8.3-timing",
        "Table 2: running times of HDGL and HDGM",
        {},
        (
            _build_timing_arm("HDGL", "hdgl", 10, published_seconds=61),
            _build_timing_arm("HDGM", "hdgm", 10, published_seconds=61),
            _build_timing_arm("HDGL", "hdgl", 20, published_seconds=184),
            _build_timing_arm("HDGM", "hdgm", 20, published_seconds=168),
        ),
        (
            Claim("HDGM, 10×10", "=", "HDGL, 10×10", "seconds"),
            Claim("HDGM, 20×20", "<", "HDGL, 20×20", "seconds"),
        ),
        ("seconds",),
        TIMING_NOTE,
    ),
    Study(
        "9.2-membranes",
        "FROM and TO mappings among walls and membranes",
        build_world_settings(20, "membranes"),
        (
            Arm(
                "HDGL",
                build_method_settings("hdgl", LARGE_WORLD_RATES, **_TO_MAPPING_SETTINGS),
                has_region_figure=True,
            ),
            Arm("HDGM", build_method_settings("hdgm", LARGE_WORLD_RATES, **_TO_MAPPING_SETTINGS)),
            Arm(
                "HDGL, 20 robots",
                build_method_settings("hdgl", LOW_FINAL_RATES, **_TO_MAPPING_FLEET_SETTINGS),
            ),
            Arm(
                "HDGM, 20 robots",
                build_method_settings("hdgm", LOW_FINAL_RATES, **_TO_MAPPING_FLEET_SETTINGS),
                has_region_figure=True,
            ),
            Arm(
                "Voronoi, as HDGM starts",
                build_method_settings("hdgm", ticks=0, **_TO_MAPPING_SETTINGS),
            ),
        ),
        (
            Claim("HDGL", ">", 0.9, "nearest_from"),
            *(
                build_open_question(f"{name}, 20 robots", ">", 0.9, metric)
                for name in ("HDGL", "HDGM")
                for metric in ("nearest_from", "nearest_to")
            ),
        ),
        ("nearest_from", "nearest_to"),
        f'{RANDOM_WALLS_NOTE} It calls HDGL\'s FROM mapping "very close to optimal", which is '
        "interpreted here as 90% of cells. Two more arms use 20 times the experience, and a "
        "learning rate that decays to 0.1.",
    ),
    Study(
        "10.3-10x10",
        "One and two levels of landmarks at 10×10",
        build_world_settings(10, trans_prob=0.5),
        _build_level_arms(10, published_values=(0.07873, 0.04824, 0.04217)),
        (Claim("DG", ">", "HDG"), Claim("DG", ">", "HDG-2"), Claim("HDG", "=", "HDG-2")),
        note="The published DG is no better than at a trans_prob of 0.2, though this has 0.5.",
    ),
    Study(
        "10.3-30x30",
        "One and two levels of landmarks at 30×30",
        _LONG_RUN_SETTINGS,
        (
            *_build_level_arms(30, published_values=(0.023366, 0.015196, 0.010878)),
            Arm("Optimal", OPTIMAL_SETTINGS, 0.0339),
        ),
        (Claim("DG", ">", "HDG"), Claim("HDG", ">", "HDG-2")),
        note="The thesis made one run of each arm, and its optimal agent is below the exact "
        "optimum. To save time, crossings are reported to Γ only every 100 ticks here.",
    ),
    Study(
        "10.3-timing",
        "Running times at 30×30",
        _LONG_RUN_SETTINGS,
        _build_level_arms(30, published_values=(14_400, 4_800, 3_600)),
        (Claim("HDG", "<", "DG", "seconds"), Claim("HDG-2", "<", "HDG", "seconds")),
        ("seconds",),
        TIMING_NOTE,
    ),
)
