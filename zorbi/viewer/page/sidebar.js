// The text sections of the right sidebar: statistics, the selection and the legend.

import { createElement, getElement } from "./dom.js";
import {
  formatCompact,
  formatInteger,
  formatPercent,
  formatPoint,
  formatRounded,
} from "./format.js";
import { CELL_FLAGS, buildColourMap, renderRaster } from "./rasters.js";
import { EDGE_KINDS, iterateEdges } from "./zones.js";

const LAYER_LEGENDS = {
  regions: { title: "Regions", description: "Each learns local distances." },
  value: {
    title: "Learned value",
    description: "Steps to the goal, including congestion costs.",
    formatValue: formatRounded,
  },
  flow: {
    title: "Traffic flow",
    description: "Moves per tick, and their dominant direction.",
    formatValue: formatRounded,
  },
  delay: {
    title: "Delay",
    description: "Ticks that robots have lost to each other.",
    formatValue: formatCompact,
  },
  slip: {
    title: "Slip",
    description: "The observed fraction of moves that slip.",
    formatValue: formatPercent,
  },
  actors: { title: "Owning actor", description: "The process that hosts each region." },
};

/** Return the items of a <dl> for [label, text] rows. Rows without text are omitted. */
function createDefinitionItems(rows) {
  return rows
    .filter(([, text]) => text)
    .map(([label, text]) =>
      createElement("div", {}, createElement("dt", {}, label), createElement("dd", {}, text)),
    );
}

const formatCount = (count) => (count < 1e6 ? formatInteger(count) : formatCompact(count));

export function renderStatistics({ world, fleet, partition }) {
  const parcelCount = fleet.loaded_robots.length + fleet.waiting_parcels.length / 2;
  const rows = [
    ["Tick", formatCount(fleet.tick)],
    ["Goals", formatCount(fleet.goals_reached)],
    ["Per tick", formatRounded(fleet.goals_reached / Math.max(fleet.tick, 1))],
    ["Robots", formatCount(fleet.positions.length / 2)],
    ["Regions", formatCount(partition.region_colours.length)],
    world.has_orders
      ? ["Parcels", formatCount(parcelCount)]
      : ["Cells", formatCount(world.free_cell_count)],
  ];
  getElement("statistics").replaceChildren(...createDefinitionItems(rows));
}

function describeNextLandmark({ goal, next_landmark: landmark, steps_left: stepsLeft }) {
  if (landmark) return formatPoint(landmark);
  if (!goal) return null;
  return stepsLeft === null ? "no known path yet" : "none: the goal is near";
}

function describeRobot(robot, world) {
  const stops = robot.order_stops.map(formatPoint).join(" → ");
  return [
    ["Task", robot.task],
    ["Order", robot.order === null ? null : `${robot.order}: ${stops}`],
    ["At", `${formatPoint(robot.position)} in region ${robot.region}`],
    ["Actor", world.actor_count > 0 ? String(robot.actor) : null],
    ["Goal", robot.goal ? formatPoint(robot.goal) : "none"],
    ["Next landmark", describeNextLandmark(robot)],
    ["Steps left", robot.steps_left === null ? null : formatRounded(robot.steps_left)],
    ["Goals reached", formatInteger(robot.goals_reached)],
  ];
}

export function renderSelection({ world, robot, policy }) {
  let title;
  let details;
  if (robot) {
    title = `Robot ${robot.index}`;
    details = createElement("dl", {}, ...createDefinitionItems(describeRobot(robot, world)));
  } else if (policy) {
    const period = world.mode === "replay" ? "by the end of the run" : "so far";
    const text = `Arrows show the best move from each cell, as learned ${period}.`;
    title = `Goal ${formatPoint(policy.goal)}`;
    details = createElement("p", {}, text);
  } else {
    const text = "Click a robot to see its route, or a cell to see the best moves towards it.";
    title = "Nothing selected";
    details = createElement("p", {}, text);
  }
  getElement("selection-title").textContent = title;
  getElement("selection-details").replaceChildren(details);
  getElement("clear-selection").hidden = !robot && !policy;
}

export function renderLegend({ world, map_state: mapState, layer }, layerName) {
  const { title, description, formatValue } = LAYER_LEGENDS[layerName];
  const hasLayerData = layer?.name === layerName;
  const needsGoal = layerName === "value" && !hasLayerData;
  const colourBar = hasLayerData ? createColourBar(layerName, formatValue(layer.max_value)) : [];
  const features = listLegendFeatures(world, mapState, layerName);
  const items = features.map((feature) => createLegendItem(feature, world.palette.features));
  getElement("legend").replaceChildren(
    createElement("h2", {}, title),
    createElement("p", {}, needsGoal ? "Click a cell to make it the goal." : description),
    ...colourBar,
    createElement("ul", {}, ...items),
  );
}

function createColourBar(layerName, maxLabel) {
  const canvas = createElement("canvas");
  renderRaster(canvas, 256, 1, (pixels) => pixels.set(buildColourMap(layerName)));
  const minLabel = createElement("span", {}, "0");
  return [canvas, createElement("p", { className: "colour-bar-labels" }, minLabel, maxLabel)];
}

/** Return the names of the features that the map currently contains. */
function listLegendFeatures(world, mapState, layerName) {
  // Memoized on the part, because it reads every cell.
  mapState.flagUnion ??= mapState.cell_flags.reduce((union, flags) => union | flags, 0);
  const edgeKinds = new Set(Array.from(iterateEdges(mapState), ([, , , kind]) => kind));
  const isPresent = {
    robot: true,
    parcel: world.has_orders,
    landmark: layerName === "regions",
    wall: edgeKinds.has(EDGE_KINDS.solid),
    membrane: edgeKinds.has(EDGE_KINDS.membrane) || edgeKinds.has(EDGE_KINDS.porous),
    closed: mapState.flagUnion & CELL_FLAGS.closed,
    slippery: mapState.flagUnion & CELL_FLAGS.slippery,
    slow: mapState.flagUnion & CELL_FLAGS.slow,
  };
  return Object.keys(isPresent).filter((feature) => isPresent[feature]);
}

function createLegendItem(feature, colours) {
  const swatch = createElement("i", { className: feature });
  swatch.style.background = colours[feature] ?? colours.wall;
  return createElement("li", {}, swatch, feature);
}
