// Draws the map canvas. All coordinates are in cells, under the camera's transform.

import { Camera } from "./camera.js";
import { observeCanvasSize } from "./dom.js";
import { getPoint } from "./geometry.js";
import * as overlays from "./overlays.js";
import { renderBackgroundRaster, renderFleetRaster } from "./rasters.js";
import { buildZoneAndWallPaths, drawEditPreview, drawZonesAndWalls } from "./zones.js";

const CLEAR_COLOUR = "#13171d";
const ROBOT_SIZE = 0.68; // in cells
const PARCEL_SIZE = 0.42;

// Level of detail, which keeps large fleets fast to draw. A scale is in CSS pixels per cell.
const DETAIL_SCALE = 4; // below it, regions are muted, and robots are squares and not interpolated
const FLEET_RASTER_SCALE = 5; // below it, a fleet of more than MAX_SHAPE_COUNT is drawn as a raster
const MAX_SHAPE_COUNT = 20_000;
const MAX_DISC_COUNT = 4_000; // if more robots are visible, they are drawn as squares

export class MapView {
  layerName = "regions";
  showsRobots = true;
  showsLandmarkGraph = false;
  editPreview = null; // the event that the current drag would add

  #backgroundRaster = document.createElement("canvas");
  #fleetRaster = document.createElement("canvas");
  #zoneAndWallPaths;
  #cacheInputs = {}; // by cache name: the values from which it was last built
  #interpolation = null;
  #frameRequestId = 0;

  /** `state` is that of the `ViewStore`. */
  constructor(canvas, state) {
    this.state = state;
    this.camera = new Camera(canvas);
    this.context = canvas.getContext("2d", { alpha: false });
    observeCanvasSize(canvas, () => {
      if (this.camera.isFitted) this.camera.fitWorld();
      this.#drawFrame();
    });
  }

  requestRedraw() {
    this.#frameRequestId ||= requestAnimationFrame(() => {
      this.#frameRequestId = 0;
      this.#drawFrame();
    });
  }

  /** Animate robots from `startPositions` to their current positions, or not at all if null. */
  setInterpolation(startPositions, durationMs) {
    const startTime = performance.now();
    this.#interpolation = startPositions ? { startPositions, durationMs, startTime } : null;
  }

  /** Return the index of the nearest robot within 0.5 cells or 3 pixels of `x`, `y`, or null. */
  findRobotAt(x, y) {
    const { positions } = this.state.fleet;
    let nearestRobot = null;
    let minDistance = Math.max(0.5, 3 / this.camera.scale);
    for (let robot = 0; robot < positions.length / 2; robot++) {
      const [robotX, robotY] = getPoint(positions, robot);
      const distance = Math.hypot(robotX + 0.5 - x, robotY + 0.5 - y);
      if (distance < minDistance) {
        nearestRobot = robot;
        minDistance = distance;
      }
    }
    return nearestRobot;
  }

  #drawFrame() {
    const { context, camera, state } = this;
    if (!state.fleet) return;
    context.resetTransform();
    context.fillStyle = CLEAR_COLOUR;
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(camera.scale, 0, 0, camera.scale, camera.x, camera.y);
    context.imageSmoothingEnabled = camera.scale * devicePixelRatio < 2;

    const { world, policy, robot } = state;
    const viewport = { context, world, pixelSize: 1 / camera.scale, ...camera.getVisibleBounds() };
    this.#drawMap(viewport);

    const getRobotPosition = this.#createPositionInterpolator();
    if (this.showsRobots) this.#drawFleet(viewport, getRobotPosition);
    if (policy) overlays.drawGoal(viewport, policy.goal);
    if (robot) overlays.drawRobotRoute(viewport, robot, getRobotPosition(robot.index));
    if (this.editPreview) drawEditPreview(viewport, this.editPreview);
  }

  /** Draw everything that is below the robots. */
  #drawMap(viewport) {
    const { layerName, state } = this;
    const { world, map_state: mapState, partition, layer, policy } = state;
    const showsRegions = layerName === "regions";
    const isMuted = showsRegions && this.camera.scale < DETAIL_SCALE;
    this.#updateCache("background", [mapState, partition, layer, layerName, isMuted], () => {
      renderBackgroundRaster(this.#backgroundRaster, state, layerName, isMuted);
    });
    this.#updateCache("zonesAndWalls", [mapState], () => {
      this.#zoneAndWallPaths = buildZoneAndWallPaths(world, mapState);
    });

    this.context.drawImage(this.#backgroundRaster, 0, 0);
    overlays.drawGridLines(viewport);
    if (showsRegions) overlays.drawRegionBorders(viewport, partition);
    drawZonesAndWalls(viewport, this.#zoneAndWallPaths);
    if (this.showsLandmarkGraph) overlays.drawLandmarkGraph(viewport, partition);
    if (this.showsLandmarkGraph || showsRegions) overlays.drawLandmarks(viewport, partition);
    const layerMoves = layer?.name === layerName ? layer.moves : null;
    const moves = layerMoves ?? policy?.moves;
    if (moves) overlays.drawMoveArrows(viewport, moves);
  }

  #drawFleet(viewport, getRobotPosition) {
    const { world, fleet } = this.state;
    const { positions } = fleet;
    const { scale } = this.camera;
    const colours = world.palette.features;
    const waitingParcels = overlays.listVisibleCells(viewport, fleet.waiting_parcels);
    overlays.drawSquares(viewport, waitingParcels, PARCEL_SIZE, colours.parcel);

    const robotCount = positions.length / 2;
    if (robotCount > MAX_SHAPE_COUNT && scale < FLEET_RASTER_SCALE) {
      this.#updateCache("fleet", [fleet], () => renderFleetRaster(this.#fleetRaster, this.state));
      this.context.drawImage(this.#fleetRaster, 0, 0);
      return;
    }

    const visiblePositions = [];
    for (let robot = 0; robot < robotCount; robot++) {
      if (overlays.isCellVisible(viewport, positions[2 * robot], positions[2 * robot + 1])) {
        visiblePositions.push(getRobotPosition(robot));
      }
    }
    const loadedPositions = Array.from(fleet.loaded_robots, getRobotPosition);
    const usesDiscs = visiblePositions.length <= MAX_DISC_COUNT && scale > DETAIL_SCALE;
    const drawShapes = usesDiscs ? overlays.drawDiscs : overlays.drawSquares;
    drawShapes(viewport, visiblePositions, ROBOT_SIZE, colours.robot);
    drawShapes(viewport, loadedPositions, ROBOT_SIZE, colours.parcel);
  }

  /** Call `rebuildCache` unless `inputs` are identical to those of the last call for `name`. */
  #updateCache(name, inputs, rebuildCache) {
    if (inputs.every((input, index) => input === this.#cacheInputs[name]?.[index])) return;
    this.#cacheInputs[name] = inputs;
    rebuildCache();
  }

  /** Return a function from a robot index to its x, y in this frame. */
  #createPositionInterpolator() {
    const { positions } = this.state.fleet;
    if (!this.#interpolation || this.camera.scale < DETAIL_SCALE) {
      return (robot) => getPoint(positions, robot);
    }
    const { startPositions, startTime, durationMs } = this.#interpolation;
    const remainingFraction = Math.max(1 - (performance.now() - startTime) / durationMs, 0);
    if (remainingFraction > 0) this.requestRedraw();
    const interpolateCoordinate = (index) =>
      positions[index] + (startPositions[index] - positions[index]) * remainingFraction;
    return (robot) => [interpolateCoordinate(2 * robot), interpolateCoordinate(2 * robot + 1)];
  }
}
