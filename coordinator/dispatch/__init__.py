"""Order dispatch for lifelong multi-agent pickup and delivery (MAPD).

dispatcher        the entry point: allocates the state, and calls the kernels on each tick
state             `TaskKind`, the state arrays, and the order queues
tasks             the task state machine of each robot
order_assignment  order assignment: matches waiting orders to idle robots
goals             each robot's navigation goal, and stall detection
orders            the order life cycle, from release to its final status
stations          admission control: the limit on robots inbound to each station
battery           battery use, charger reservation and charging
relay             hand-overs of parcels between adjacent territories
territories       the partition of the map into territories, and of the fleet among them
distances         the distance estimate that ranks robots and chargers
results           the per-order records that a run returns
"""
