"""Stored format 1: every key, field name, type and code in a run's .msgpack files.

The string literals are frozen. Files that users have stored contain them, and digests are computed
over them. The keyword names are the in-memory names, and may change with the code.

    setup.msgpack                             RUN_CONFIG
    records.msgpack, checkpoints/*.msgpack    CHECKPOINT_HEADER, then a REGION_RECORD per region

A Γ strategy's `memory` and a planner's state are stored under the keys that the strategy or planner
chooses, so those of the built-in strategies are frozen too. So are the defaults that are
recomputed when a run is opened: see zorbi.config.defaults.
"""

from zorbi.storage.schema import ListOf, Mapping, Positional, StructuredArray, TupleOf, Verbatim

# Enumerations, in the order of their stored codes

TASK_KINDS = (
    *("IDLE", "TRAVELLING", "AWAITING_SLOT", "AWAITING_PATH", "LOADING", "SEEKING_PARTNER"),
    *("TO_RENDEZVOUS", "HANDING_OVER", "AWAITING_CHARGER", "TO_CHARGER", "CHARGING"),
    "OUT_OF_SERVICE",
)
ORDER_STATUSES = ("unreleased", "unfinished", "delivered", "unreachable", "stuck", "broken_down")

# setup.msgpack

PARTITION = Mapping(
    landmarks="landmarks", region_of="region_of", to_region_of="to_region_of", links="links"
)
ORDER_BOOK = Mapping(
    names="names",
    release_ticks="release",
    stop_offsets="first_stop",
    stops="stops",
    dwell_ticks="dwell",
    time_origin="origin",  # ISO 8601
    open_orders_per_robot="open_per_robot",
    notes="notes",
)
RUN_CONFIG = Mapping(
    scenario="scenario",  # JSON, with the keys of a scenario file
    grid=("grid", Mapping(free="free", barriers="barriers", trans_prob="trans_prob")),
    frame=("frame", Positional("cell_size", "row_count", "x", "y", "yaw")),
    free_pixels="drawing",
    start_cells="starts",
    notes="notes",
    orders=("orders", ORDER_BOOK),
    partition=("partition", PARTITION),
    tables=("tables", Mapping(fixed_point_scale="unit", ring_count="rings", halo="halo")),
)

# Region records. A run's digest is the SHA-256 of these, so the order of the keys is frozen too.

REGION_STATUS = StructuredArray(
    sample_count=("counted", "<i8"),
    new_sample_count=("fresh", "<i8"),
    frontier=("frontier", "<i4"),
    has_new_outcome=("surprised", "?"),
    is_stale=("stale", "?"),
    is_dirty=("changed", "?"),
)
ROBOT = StructuredArray(
    id=("id", "<i4"),
    cell=("cell", "<i4"),
    goal=("goal", "<i4"),
    arrival_count=("arrivals", "<i4"),
    target_index=("aim", "<i4"),
    distance_after_target=("beyond", "<i4"),
)
BELIEF = StructuredArray(
    reading=("reading", "<i4"),
    weights=("weights", "<f4", 5),
    slip_rate_probabilities=("slip_odds", "<f4", 10),
)
REGION_RECORD = Mapping(
    landmark_cell="landmark",
    target_landmarks="ring",
    target_cells="targets",
    value="value",
    cells="cells",
    transition_counts="counts",
    cost="cost",
    ticks_per_move="pace",
    traffic_counts="tally",
    traffic_rates="rates",
    dg="dg",
    crossing_counts="crossings",
    cell_visit_counts="visits",
    status=("status", REGION_STATUS),
    robots=("robots", ROBOT),
    beliefs=("beliefs", BELIEF),
)

# Checkpoint header: the environment

KINEMATIC_STATE = StructuredArray(
    cell=("cell", "<i4"),
    heading=("heading", "<i4"),
    busy_until_tick=("busy_until", "<i8"),
    fractional_ticks=("owed", "<f8"),
    goal=("goal", "<i4"),
    min_goal_distance=("nearest", "<f4"),
    last_progress_tick=("advanced", "<i8"),
)
PRIORITY_STATE = StructuredArray(
    last_goal_tick=("since", "<i8"),
    boost_start_tick=("marked", "<i8"),
    boost_ticks_left=("urgency", "<i4"),
)
ENVIRONMENT = Mapping(
    kinematic_states=("bodies", KINEMATIC_STATE),
    occupied_ticks="held",
    delay_ticks="delay",
    priority_states=("standing", PRIORITY_STATE),
    planner="planner",
)

# Checkpoint header: dispatch

ROBOT_TASK = StructuredArray(
    kind=("task", "<i4"),  # an index into TASK_KINDS
    start_tick=("since", "<i8"),
    order=("order", "<i4"),
    goal=("goal", "<i4"),
    partner=("partner", "<i4"),
    home_territory=("home", "<i4"),
    next_robot=("next_idle", "<i4"),
    battery_used_ticks=("spent", "<i8"),
)
DELIVERY = StructuredArray(
    status=("status", "<i4"),  # an index into ORDER_STATUSES
    release=("release", "<i8"),
    picked_up=("picked_up", "<i8"),
    delivered=("delivered", "<i8"),
    robot=("robot", "<i4"),
    carriers=("carriers", "<i4"),
    end_cell=("ended_at", "<i4"),
)
ORDER_PROGRESS = StructuredArray(
    stop_index=("stop", "<i4"),
    next_order=("next", "<i4"),
    carrier=("carrier", "<i4"),
    backoff_until_tick=("paused_until", "<i8"),
)
STATION = StructuredArray(
    cell=("cell", "<i4"),
    queue_capacity=("spare", "<f4"),
    service_ticks=("service", "<f4"),
    mean_travel_ticks=("trip", "<f4"),
    inbound_count=("heading", "<i4"),
)
ORDER_QUEUE = StructuredArray(head=("first", "<i4"), tail=("last", "<i4"))
DISPATCH_TOTALS = StructuredArray(
    released_count=("released", "<i8"),
    ended_count=("ended", "<i8"),
    assigned_count=("carried", "<i8"),
    handover_count=("handovers", "<i8"),
    last_progress_tick=("progress_at", "<i8"),
    last_service_tick=("served_at", "<i8"),
    stall_count=("stalls", "<i8"),
    working_ticks=("working_ticks", "<i8"),
    charging_ticks=("charging_ticks", "<i8"),
    depleted_battery_ticks=("flat_ticks", "<i8"),
)
HANDOVER = StructuredArray(
    tick=("tick", "<i8"),
    order=("order", "<i4"),
    giver=("giver", "<i4"),
    taker=("taker", "<i4"),
    cell=("cell", "<i4"),
)
DISPATCHER = Mapping(
    tasks=("jobs", ROBOT_TASK),
    deliveries=("deliveries", DELIVERY),
    order_progress=("progress", ORDER_PROGRESS),
    stations=("stations", STATION),
    slot_queues=("held", ORDER_QUEUE),
    deferred_queues=("deferred", ORDER_QUEUE),
    assignment_queues=("waiting", ORDER_QUEUE),
    chargers="chargers",  # (chargers, 2): the cell, and the robot that has reserved it
    is_gate_reserved="gate_taken",
    totals=("totals", DISPATCH_TOTALS),
    handovers=("handovers", HANDOVER),
)

# Checkpoint header: Γ. A message in flight is (send tick, payload).

UPLINK = Mapping(
    last_received_tick="heard",
    in_flight_messages=(
        "parcels",
        ListOf(TupleOf(Verbatim(), Mapping(costs="costs", crossings="crossings"))),
    ),
)
DOWNLINK = Mapping(
    last_received_tick="heard",
    in_flight_messages=(
        "parcels",
        ListOf(TupleOf(Verbatim(), Mapping(table="table", timestamps="dates"))),
    ),
)
PEER_LINK = Mapping(
    last_received_tick="heard",
    # The payload has the table under "", and the strategy's shared memory.
    in_flight_messages=("parcels", ListOf(TupleOf(Verbatim(), Verbatim()))),
)
GAMMA_UPDATER = Mapping(
    costs="costs",
    counters=("tally", Positional("messages", "bytes", "seconds")),
    table="table",
    # A central updater
    timestamps="dates",
    uplink=("up", UPLINK),
    downlink=("down", DOWNLINK),
    memories="memories",
    delivered_table="held",
    # Peer updaters, merged over all hosts
    memory="memory",
    start_tick="tick",
    peer_link=("mail", PEER_LINK),
)
GAMMA = Mapping(
    updaters=("keepers", ListOf(GAMMA_UPDATER)),
    # Rows of tick, error, wrong_hops, loops, age, messages, bytes and cpu_seconds
    measurements="history",
)

# Checkpoint header: the rest

LANDMARK_DISTANCE = StructuredArray(
    cell=("cell", "<i4"),
    landmark=("landmark", "<i4"),
    distance=("steps", "<f4"),
)
GOAL_APPROACH = StructuredArray(
    goal=("goal", "<i4"),
    arrival_count=("arrivals", "<i4"),
    start_tick=("since", "<i8"),
)
REPARTITIONER = Mapping(
    distances_to_landmarks=("outward", LANDMARK_DISTANCE),
    distances_from_landmarks=("inward", LANDMARK_DISTANCE),
    goal_approaches=("chases", GOAL_APPROACH),
)
COORDINATOR = Mapping(
    environment=("referee", ENVIRONMENT),
    dispatcher=("orders", DISPATCHER),
    end_tick="ended_at",
)
TICK_LOOP = Mapping(
    tick="tick",
    last_change_tick="changed_at",
    cells_at_last_change="cells_then",
    barriers="barriers",
    contraflow="wrong_way",
    partition=("partition", PARTITION),
    repartitioner=("mapmaker", REPARTITIONER),
    traffic_start_tick="traffic_since",
    gamma=("gamma", GAMMA),
    coordinator=("coordinator", COORDINATOR),
)
SAMPLES = Mapping(samples="rows", min_spacing_ticks="spacing")
HISTORY = Mapping(
    curve=("curve", Mapping(goal_counts="goals", bucket_ticks="width", tick_count="ticks")),
    cumulative_handoffs=("totals", SAMPLES),
    gamma_errors=("gamma_errors", SAMPLES),
)
CHECKPOINT_HEADER = Mapping(
    tick_loop=("engine", TICK_LOOP),
    is_coordinated="coordinated",
    history=("history", HISTORY),
    trajectory_extent="trail",  # rows in paths.npy, bytes in paths.npy, bytes in goals.csv
)
