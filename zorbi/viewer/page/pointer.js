// Pointer input on the map: pan, zoom, click, and drag to draw an edit.

import { getElement } from "./dom.js";
import { formatPoint } from "./format.js";
import { clampValue, isInsideWorld } from "./geometry.js";

const MAX_CLICK_DISTANCE_PIXELS = 4; // a longer movement is a drag
const PRIMARY_BUTTON = 0;
const EVENT_SETTINGS_BY_KIND = { slippery: { trans_prob: 0.2 }, slow: { speed_factor: 0.25 } };

const convertToCellIndex = (coordinate, cellCount) =>
  clampValue(Math.floor(coordinate), 0, cellCount - 1);

/**
 * Return the `area` and `side` of a wall on the grid line nearest to `start`, along the longer axis
 * of the drag. `start`, `end` and `worldSize` are [x, y] in cells.
 */
function snapWallToGrid(start, end, worldSize) {
  const gridLineDistances = start.map((value) => Math.abs(value - Math.round(value)));
  const lengths = start.map((value, axis) => Math.abs(end[axis] - value));
  const isClick = Math.max(...lengths) < 0.5;
  const isVertical = isClick
    ? gridLineDistances[0] < gridLineDistances[1]
    : lengths[1] > lengths[0];
  const [normalAxis, wallAxis] = isVertical ? [0, 1] : [1, 0];

  // The column to the west of a vertical wall, or the row to the north of a horizontal one.
  const lineIndex = clampValue(Math.round(start[normalAxis]) - 1, 0, worldSize[normalAxis] - 2);
  const min = Math.min(start[wallAxis], end[wallAxis]);
  const max = Math.max(start[wallAxis], end[wallAxis]);
  // A cell at either end is included only if the drag covers a quarter of it.
  const extent = lengths[wallAxis] < 0.5 ? [min, min] : [min + 0.25, max - 0.25];
  const [first, last] = extent.map((value) => convertToCellIndex(value, worldSize[wallAxis]));
  return isVertical
    ? { area: [lineIndex, first, lineIndex, last], side: "east" }
    : { area: [first, lineIndex, last, lineIndex], side: "south" };
}

/** Return the scenario event of `kind` for a drag from `start` to `end`. */
function buildEditEvent(kind, start, end, { width, height }) {
  const worldSize = [width, height];
  if (kind === "wall") return { kind, ...snapWallToGrid(start, end, worldSize) };
  const getCorner = (selectBound) =>
    worldSize.map((size, axis) => convertToCellIndex(selectBound(start[axis], end[axis]), size));
  const area = [...getCorner(Math.min), ...getCorner(Math.max)];
  return { kind, area, ...EVENT_SETTINGS_BY_KIND[kind] };
}

/**
 * `getTool()` returns the kind of event that a drag draws, or "" to pan and select.
 * `onClick` takes [x, y] in fractional cells, and `onEdit` takes a scenario event.
 */
export function bindPointerEvents(view, { getTool, onClick, onEdit }) {
  const { camera } = view;
  const { canvas } = camera;
  const positionLabel = getElement("pointer-position");
  let drag = null;

  function handlePointerDown(event) {
    canvas.setPointerCapture(event.pointerId);
    drag = {
      tool: event.button === PRIMARY_BUTTON ? getTool() : "",
      start: camera.convertToWorldPoint(event),
      previousEvent: event,
      distancePixels: 0,
    };
    handlePointerMove(event);
  }

  function handlePointerMove(event) {
    const point = camera.convertToWorldPoint(event);
    const cell = point.map(Math.floor);
    positionLabel.textContent = isInsideWorld(camera.worldSize, ...cell) ? formatPoint(cell) : "";
    if (!drag) return;
    const dx = event.clientX - drag.previousEvent.clientX;
    const dy = event.clientY - drag.previousEvent.clientY;
    drag.previousEvent = event;
    drag.distancePixels += Math.hypot(dx, dy);
    if (drag.tool) {
      view.editPreview = buildEditEvent(drag.tool, drag.start, point, camera.worldSize);
    } else if (drag.distancePixels > MAX_CLICK_DISTANCE_PIXELS) {
      camera.panBy(dx, dy);
    }
    view.requestRedraw();
  }

  function handlePointerUp(event) {
    const isClick = drag?.distancePixels <= MAX_CLICK_DISTANCE_PIXELS;
    // Esc during a drag deselects the tool, which cancels the edit.
    if (drag?.tool && getTool()) onEdit(view.editPreview);
    else if (isClick && event.button === PRIMARY_BUTTON) onClick(drag.start);
    endDrag();
  }

  function endDrag() {
    drag = null;
    view.editPreview = null;
    view.requestRedraw();
  }

  function handleWheel(event) {
    event.preventDefault();
    const factor = Math.exp(-clampValue(event.deltaY, -200, 200) / 400);
    camera.zoomBy(factor, event.offsetX, event.offsetY);
    view.requestRedraw();
  }

  canvas.oncontextmenu = (event) => event.preventDefault(); // the secondary button pans
  canvas.onpointerdown = handlePointerDown;
  canvas.onpointermove = handlePointerMove;
  canvas.onpointerup = handlePointerUp;
  canvas.onpointercancel = endDrag;
  canvas.onpointerleave = () => (positionLabel.textContent = "");
  canvas.onwheel = handleWheel;
}
