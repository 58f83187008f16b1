// Vector graphics over the background raster: markers, grid lines, borders, arrows and routes.
//
// A `viewport` has the canvas `context`, the `world`, the `pixelSize` (one CSS pixel, in cells) and
// the range of visible cells: `left`, `top`, `right` and `bottom`. Fine detail is omitted when
// `pixelSize` is large.

import {
  addArrowhead,
  addPolyline,
  clampValue,
  createCirclePath,
  getCellCentre,
  getPoint,
  strokePath,
} from "./geometry.js";

const CULLING_MARGIN_CELLS = 2;
const MIN_ARROW_SPACING_PIXELS = 11;
const MAX_MARKER_COUNT = 6_000; // of visible landmarks or graph edges; more are unreadable
const HIGHLIGHT_COLOUR = "#5ff2c0";

export const isCellVisible = ({ left, top, right, bottom }, x, y) =>
  x >= left - CULLING_MARGIN_CELLS &&
  x < right + CULLING_MARGIN_CELLS &&
  y >= top - CULLING_MARGIN_CELLS &&
  y < bottom + CULLING_MARGIN_CELLS;

/** Return the visible cells in a flat array of x, y pairs, each as [x, y]. */
export function listVisibleCells(viewport, flatPoints) {
  const cells = [];
  for (let offset = 0; offset < flatPoints.length; offset += 2) {
    const x = flatPoints[offset];
    const y = flatPoints[offset + 1];
    if (isCellVisible(viewport, x, y)) cells.push([x, y]);
  }
  return cells;
}

/** Draw a square in each of `cells`, `size` cells wide but at least 2 pixels. */
export function drawSquares({ context, pixelSize }, cells, size, colour) {
  const width = Math.max(size, 2 * pixelSize);
  context.fillStyle = colour;
  for (const [x, y] of cells) {
    context.fillRect(x + 0.5 - width / 2, y + 0.5 - width / 2, width, width);
  }
}

export function drawDiscs({ context, pixelSize }, cells, diameter, colour) {
  function fillCircle(x, y, radius, fillStyle) {
    context.fillStyle = fillStyle;
    context.beginPath();
    context.arc(x + 0.5, y + 0.5, radius, 0, 2 * Math.PI);
    context.fill();
  }
  const hasOutline = pixelSize <= 1 / 9; // for contrast on bright layers
  for (const [x, y] of cells) {
    if (hasOutline) fillCircle(x, y, diameter / 2 + pixelSize, "#0e111699");
    fillCircle(x, y, diameter / 2, colour);
  }
}

export function drawGridLines({ context, pixelSize, left, top, right, bottom }) {
  if (pixelSize > 1 / 10) return;
  context.fillStyle = "#0e11161c";
  for (let x = left; x <= right; x++) {
    context.fillRect(x - pixelSize / 2, top, pixelSize, bottom - top);
  }
  for (let y = top; y <= bottom; y++) {
    context.fillRect(left, y - pixelSize / 2, right - left, pixelSize);
  }
}

export function drawRegionBorders(viewport, { cell_regions: cellRegions }) {
  const { context, pixelSize, world, left, top, right, bottom } = viewport;
  if (pixelSize > 1 / 8) return;
  const isBorder = (cell, neighbour) =>
    cellRegions[cell] !== cellRegions[neighbour] &&
    cellRegions[cell] >= 0 &&
    cellRegions[neighbour] >= 0;
  context.fillStyle = "#0e111673";
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      const cell = y * world.width + x;
      if (x > 0 && isBorder(cell, cell - 1)) context.fillRect(x - pixelSize / 2, y, pixelSize, 1);
      if (isBorder(cell, cell - world.width)) context.fillRect(x, y - pixelSize / 2, 1, pixelSize);
    }
  }
}

export function drawLandmarks(viewport, { landmarks }) {
  if (viewport.pixelSize > 1 / 4) return;
  const cells = listVisibleCells(viewport, landmarks);
  if (cells.length > MAX_MARKER_COUNT) return;
  drawSquares(viewport, cells, 0.36, viewport.world.palette.features.landmark);
}

export function drawLandmarkGraph(viewport, { landmarks, landmark_edges: edges }) {
  const { context, pixelSize } = viewport;
  const path = new Path2D();
  let visibleEdgeCount = 0;
  for (let offset = 0; offset < edges.length; offset += 2) {
    const endpoints = [getPoint(landmarks, edges[offset]), getPoint(landmarks, edges[offset + 1])];
    if (!endpoints.some(([x, y]) => isCellVisible(viewport, x, y))) continue;
    addPolyline(path, endpoints.map(getCellCentre));
    visibleEdgeCount++;
  }
  const isDense = visibleEdgeCount > MAX_MARKER_COUNT; // hairlines are much faster to draw
  if (isDense) strokePath(context, path, "#ffffff59", pixelSize / 2);
  else strokePath(context, path, "#ffffff80", pixelSize);
}

/** Draw the move of each cell as an arrow. When zoomed out, only every `stride`th cell has one. */
export function drawMoveArrows({ context, pixelSize, world, left, top, right, bottom }, moves) {
  const minSpacingCells = MIN_ARROW_SPACING_PIXELS * pixelSize;
  const stride = minSpacingCells > 1 ? Math.ceil(1.5 * minSpacingCells) : 1;
  const arrowSize = Math.min(0.22 * stride, 8 * pixelSize);
  const path = new Path2D();
  for (let y = top - (top % stride); y < bottom; y += stride) {
    for (let x = left - (left % stride); x < right; x += stride) {
      const move = moves[y * world.width + x];
      if (move >= 0) addArrowhead(path, x + 0.5, y + 0.5, move, arrowSize);
    }
  }
  strokePath(context, path, "#ffffffa6", clampValue(0.05, 1.15 * pixelSize, 2 * pixelSize));
}

export function drawGoal({ context, pixelSize }, goal) {
  const radius = Math.max(0.3, 7 * pixelSize);
  strokePath(context, createCirclePath(goal, radius), "#0e1116", radius * 0.7);
  strokePath(context, createCirclePath(goal, radius), HIGHLIGHT_COLOUR, radius * 0.3);
  strokePath(context, createCirclePath(goal, radius / 6), HIGHLIGHT_COLOUR, radius / 3);
}

/** Draw a line from the selected robot at `position` to its next landmark, and on to its goal. */
export function drawRobotRoute(viewport, { next_landmark: landmark, goal }, position) {
  const { context, pixelSize } = viewport;
  const strokeHighlight = (path, widthPixels, dashes) =>
    strokePath(context, path, HIGHLIGHT_COLOUR, widthPixels * pixelSize, dashes);
  const markerSize = Math.max(0.55, 8 * pixelSize);
  const waypoint = getCellCentre(landmark ?? goal ?? position);

  strokeHighlight(addPolyline(new Path2D(), [getCellCentre(position), waypoint]), 2);
  strokeHighlight(createCirclePath(position, markerSize), 2);
  if (landmark) {
    const [x, y] = waypoint;
    const square = new Path2D();
    square.rect(x - markerSize / 2, y - markerSize / 2, markerSize, markerSize);
    strokeHighlight(square, 2);
    const lineToGoal = addPolyline(new Path2D(), [waypoint, getCellCentre(goal)]);
    strokeHighlight(lineToGoal, 1.5, [5 * pixelSize]);
  }
  if (goal) drawGoal(viewport, goal);
}
