// Draws slippery, slow and closed zones, thin walls, membranes and the preview of a new edit.
// overlays.js describes the `viewport` parameter.

import {
  MOVE_DELTAS,
  addArrowhead,
  addPolyline,
  clampValue,
  getEdgeEndpoints,
  strokePath,
} from "./geometry.js";
import { CELL_FLAGS } from "./rasters.js";

// `map_state.edges` is a flat array of x, y, move and kind, as in zorbi/simulation/map_state.py.
const EDGE_FIELD_COUNT = 4;
export const EDGE_KINDS = { solid: 0, membrane: 1, porous: 2 };

// Each kind of zone has its own angle, so that overlapping zones all stay visible.
const HATCH_ANGLE_DEGREES = { slippery: -45, slow: 0, closed: 45 };
const hatchPatterns = {};

/** Yield [x, y, move, kind] for each edge of the map state. */
export function* iterateEdges({ edges }) {
  for (let offset = 0; offset < edges.length; offset += EDGE_FIELD_COUNT) {
    yield edges.subarray(offset, offset + EDGE_FIELD_COUNT);
  }
}

/** Return the area of a kind of zone, as one rectangle per horizontal run, and its outline. */
function buildZonePaths({ width, height }, { cell_flags: cellFlags }, kind) {
  const area = new Path2D();
  const outline = new Path2D();
  const isInZone = (x, y) => x >= 0 && x < width && cellFlags[y * width + x] & CELL_FLAGS[kind];
  for (let y = 0; y < height; y++) {
    let runStart = 0;
    for (let x = 0; x < width; x++) {
      if (!isInZone(x, y)) continue;
      if (!isInZone(x - 1, y)) runStart = x;
      if (!isInZone(x + 1, y)) area.rect(runStart, y, x + 1 - runStart, 1);
      MOVE_DELTAS.forEach(([dx, dy], move) => {
        if (!isInZone(x + dx, y + dy)) addPolyline(outline, getEdgeEndpoints(x, y, move));
      });
    }
  }
  return { kind, area, outline };
}

/** Return the paths for `drawZonesAndWalls`. They stay valid until `mapState` changes. */
export function buildZoneAndWallPaths(world, mapState) {
  const zoneKinds = Object.keys(HATCH_ANGLE_DEGREES);
  const zones = zoneKinds.map((kind) => buildZonePaths(world, mapState, kind));
  const solidWalls = new Path2D();
  const dashedWalls = new Path2D();
  const membraneArrows = new Path2D(); // in the direction that can be crossed
  for (const [x, y, move, kind] of iterateEdges(mapState)) {
    addPolyline(kind === EDGE_KINDS.solid ? solidWalls : dashedWalls, getEdgeEndpoints(x, y, move));
    if (kind === EDGE_KINDS.membrane) {
      const [dx, dy] = MOVE_DELTAS[move];
      addArrowhead(membraneArrows, x + 0.5 + dx / 2, y + 0.5 + dy / 2, move ^ 1, 0.16);
    }
  }
  return { zones, solidWalls, dashedWalls, membraneArrows };
}

/** Return the stripes of a kind of zone. Their width in pixels is independent of the zoom. */
function getHatchPattern({ context, pixelSize, world }, kind) {
  if (!hatchPatterns[kind]) {
    const tile = new OffscreenCanvas(1, 14);
    const tileContext = tile.getContext("2d");
    tileContext.fillStyle = `${world.palette.features[kind]}a0`;
    tileContext.fillRect(0, 0, 1, 2.5);
    hatchPatterns[kind] = context.createPattern(tile, "repeat");
  }
  const transform = new DOMMatrix().scale(pixelSize / 2).rotate(HATCH_ANGLE_DEGREES[kind]);
  hatchPatterns[kind].setTransform(transform);
  return hatchPatterns[kind];
}

export function drawZonesAndWalls(viewport, { zones, solidWalls, dashedWalls, membraneArrows }) {
  const { context, pixelSize, world } = viewport;
  const colours = world.palette.features;
  for (const { kind, area, outline } of zones) {
    context.fillStyle = kind === "closed" ? `${colours.blocked}b0` : `${colours[kind]}1c`;
    context.fill(area);
    context.fillStyle = getHatchPattern(viewport, kind);
    context.fill(area);
    strokePath(context, outline, colours[kind], 1.25 * pixelSize);
  }
  const wallWidth = clampValue(0.2, 2.5 * pixelSize, 7 * pixelSize);
  strokePath(context, solidWalls, colours.wall, wallWidth);
  strokePath(context, dashedWalls, colours.wall, wallWidth / 2, [0.125, 0.125]);
  strokePath(context, membraneArrows, colours.wall, wallWidth / 2);
}

/** Outline an event that has not been added yet. Its `area` includes the last row and column. */
export function drawEditPreview({ context, pixelSize, world }, { kind, area, side }) {
  const [left, top, right, bottom] = area;
  const path = new Path2D();
  if (kind === "wall") {
    const startPoint = side === "east" ? [right + 1, top] : [left, bottom + 1];
    addPolyline(path, [startPoint, [right + 1, bottom + 1]]);
  } else {
    path.rect(left, top, right + 1 - left, bottom + 1 - top);
  }
  strokePath(context, path, world.palette.features[kind] ?? "#ffffff", 3 * pixelSize);
}
