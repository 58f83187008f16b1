// Grid geometry and canvas paths, in cell coordinates: cell x, y covers x to x + 1 and y to y + 1.

// The x, y offset of each move: north, south, east, west. `move ^ 1` is the opposite move.
export const MOVE_DELTAS = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
];

export const clampValue = (value, min, max) => Math.min(Math.max(value, min), max);

export const getCellCentre = ([x, y]) => [x + 0.5, y + 0.5];

/** Return point `index` of a flat array of x, y pairs. */
export const getPoint = (flatPoints, index) => [flatPoints[2 * index], flatPoints[2 * index + 1]];

export const isInsideWorld = ({ width, height }, x, y) =>
  x >= 0 && y >= 0 && x < width && y < height;

/** Return the two endpoints of the edge that `move` crosses when it leaves cell `x`, `y`. */
export function getEdgeEndpoints(x, y, move) {
  const [dx, dy] = MOVE_DELTAS[move];
  return [-1, 1].map((sign) => [x + (1 + dx + dy * sign) / 2, y + (1 + dy + dx * sign) / 2]);
}

export function addPolyline(path, [firstPoint, ...otherPoints]) {
  path.moveTo(...firstPoint);
  for (const [x, y] of otherPoints) path.lineTo(x, y);
  return path;
}

/** Add a chevron of length `size`, centred on `x`, `y`, that points in the direction of `move`. */
export function addArrowhead(path, x, y, move, size) {
  const [dx, dy] = MOVE_DELTAS[move].map((delta) => delta * size);
  const getCorner = (sign) => [x - dx / 2 + dy * sign, y - dy / 2 + dx * sign];
  addPolyline(path, [getCorner(1), [x + dx / 2, y + dy / 2], getCorner(-1)]);
}

export function createCirclePath(cell, radius) {
  const path = new Path2D();
  path.arc(...getCellCentre(cell), radius, 0, 2 * Math.PI);
  return path;
}

export function strokePath(context, path, colour, lineWidth, dashes = []) {
  const lineCap = dashes.length ? "butt" : "round";
  Object.assign(context, { strokeStyle: colour, lineWidth, lineJoin: "round", lineCap });
  context.setLineDash(dashes);
  context.stroke(path);
}
