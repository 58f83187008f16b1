// The entry point of Gaea's page: sends user input to the server, and renders its replies.

import { renderCharts } from "./charts.js";
import { openConnection } from "./connection.js";
import { bindButtonGroup, getElement, hideToast, showToast } from "./dom.js";
import { bindForm, renderForm } from "./form.js";
import { stripBackticks } from "./format.js";
import { isInsideWorld } from "./geometry.js";
import { bindKeyboardShortcuts } from "./keyboard.js";
import { MapView } from "./map-view.js";
import { bindPlaybackControls, renderPlaybackControls } from "./playback.js";
import { bindPointerEvents } from "./pointer.js";
import { CELL_FLAGS } from "./rasters.js";
import { bindSaveMenu } from "./save-menu.js";
import { renderLegend, renderSelection, renderStatistics } from "./sidebar.js";
import { ViewStore } from "./store.js";

const DEFAULT_BUSY_MESSAGE = "Working… Code is compiled on first use, and large worlds take time.";
const PARTITION_LAYERS = ["regions", "actors"]; // drawn from the partition, with no layer part
const KEYBOARD_ZOOM_FACTOR = 1.5;
const MAX_FRAMES_PER_SECOND = 60;
const SINGLE_STEP_ANIMATION_MS = 120;

const sendRequest = await openConnection(() => {
  showToast("The Gaea server has stopped. Restart it, then reload.", { isPersistent: true });
});
const store = new ViewStore(sendRequestWithBusyMessage);
const { state } = store;
export const view = new MapView(getElement("map"), state); // exported for the browser tests
const { camera } = view;
let currentTool = ""; // the kind of event that a drag draws, or "" for Inspect

// Requests

/** Send a request, and show `busyMessage` (or, later, a default) while the reply is pending. */
async function sendRequestWithBusyMessage(command, parameters, busyMessage) {
  const toast = getElement("toast");
  const message = busyMessage ?? DEFAULT_BUSY_MESSAGE;
  const delayMs = busyMessage ? 300 : 2500;
  const timer = setTimeout(() => {
    if (toast.hidden) showToast(message, { isPersistent: true });
  }, delayMs);
  const reply = await sendRequest(command, parameters);
  clearTimeout(timer);
  if (toast.textContent === message) hideToast();
  return reply;
}

/** Send a user's command, show any error that has no form field, and poll for the result. */
async function sendCommand(command, parameters, busyMessage) {
  const reply = await sendRequestWithBusyMessage(command, parameters, busyMessage);
  if (reply.error && !reply.field_name) showToast(stripBackticks(reply.error));
  store.requestPoll();
  return reply;
}

// Rendering

function describeMode({ mode, actor_count: actorCount }) {
  if (mode === "replay") return "replay";
  if (mode === "final_state") return "final state";
  if (actorCount === 0) return "";
  return actorCount === 1 ? "on 1 actor" : `on ${actorCount} actors`;
}

function renderWorld(world, previousWorld) {
  const isLive = world.mode === "live";
  const nameParts = [world.name, describeMode(world)].filter(Boolean);
  document.title = `${world.name} · Gaea`;
  getElement("world-name").textContent = nameParts.join(" · ");
  for (const element of document.querySelectorAll("[data-modes]")) {
    element.hidden = !element.dataset.modes.split(" ").includes(world.mode);
  }
  renderForm(world.form_fields, isLive);

  const { width, height } = world;
  camera.worldSize = { width, height };
  if (width !== previousWorld?.width || height !== previousWorld?.height) camera.fitWorld();
  if (!isLive) selectTool("");
  if (!isLive && view.layerName === "actors") selectLayer("regions");
  if (world.notes.length) showToast(world.notes.join(" "));
}

/** Interpolate robot positions, but only between consecutive ticks. */
function animateFleet({ fleet, status }, previousFleet) {
  const isNextTick = fleet.tick === previousFleet?.tick + 1;
  const ticksPerSecond = status.playback.ticks_per_second ?? MAX_FRAMES_PER_SECOND;
  const durationMs = status.is_running ? 1000 / ticksPerSecond : SINGLE_STEP_ANIMATION_MS;
  view.setInterpolation(isNextTick ? previousFleet.positions : null, durationMs);
}

function renderUpdate(reply, previousState) {
  const { world, status } = state;
  const { parts } = reply;
  if (reply.world) renderWorld(world, previousState.world);
  renderPlaybackControls(state, previousState.status);
  getElement("show-replay").hidden = !status.has_saved_run || world.mode !== "live";
  getElement("show-live").hidden = !status.has_saved_run || world.mode === "live";
  if (Object.keys(parts).length === 0) return;

  if (parts.fleet) animateFleet(state, previousState.fleet);
  if (parts.map_state || parts.layer) renderLegend(state, view.layerName);
  renderStatistics(state);
  renderSelection(state);
  renderCharts(state);
  view.requestRedraw();
}

// User input

function updateSelection(changes) {
  store.updateSelection(changes);
  if (!state.fleet) return;
  renderSelection(state);
  renderLegend(state, view.layerName);
  view.requestRedraw();
}

function clearSelection() {
  updateSelection({ goal: null, robot: null });
}

function isFreeCell([x, y]) {
  const { world, map_state: mapState } = state;
  if (!isInsideWorld(world, x, y)) return false;
  return !(mapState.cell_flags[y * world.width + x] & CELL_FLAGS.blocked);
}

/** Select the robot at a point, or else its cell. The Value layer always selects the cell. */
function selectAtPoint([x, y]) {
  const canSelectRobot = view.showsRobots && view.layerName !== "value";
  const robot = canSelectRobot ? view.findRobotAt(x, y) : null;
  const cell = [Math.floor(x), Math.floor(y)];
  updateSelection({ robot, goal: robot === null && isFreeCell(cell) ? cell : null });
}

async function addEvent(event) {
  const { error } = await sendCommand("add_event", { event: { ...event, coordinates: "cells" } });
  if (!error && !state.status.is_running)
    showToast("The edit affects robots when the run resumes.");
}

function zoomCamera(factor) {
  camera.zoomBy(factor);
  view.requestRedraw();
}

function fitCamera() {
  camera.fitWorld();
  view.requestRedraw();
}

function bindViewCheckbox(id, propertyName) {
  const checkbox = getElement(id);
  checkbox.checked = view[propertyName];
  checkbox.onchange = () => {
    view[propertyName] = checkbox.checked;
    view.requestRedraw();
  };
}

const selectTool = bindButtonGroup(getElement("tools"), (tool) => {
  currentTool = tool;
  getElement("map").classList.toggle("editing", tool !== "");
});
const selectLayer = bindButtonGroup(getElement("layers"), (layerName) => {
  view.layerName = layerName;
  updateSelection({ layer: PARTITION_LAYERS.includes(layerName) ? null : layerName });
});

bindPointerEvents(view, { getTool: () => currentTool, onClick: selectAtPoint, onEdit: addEvent });
bindForm((changedFields) =>
  sendCommand("restart_simulation", { changed_fields: changedFields }, "Building the run…"),
);
bindSaveMenu(sendCommand);
bindViewCheckbox("show-robots", "showsRobots");
bindViewCheckbox("show-landmark-graph", "showsLandmarkGraph");
getElement("fit").onclick = fitCamera;
getElement("clear-selection").onclick = clearSelection;
getElement("show-help").onclick = () => getElement("help").showModal();
getElement("show-live").onclick = () => sendCommand("select_run", { run_kind: "live" });
getElement("show-replay").onclick = () =>
  sendCommand("select_run", { run_kind: "saved" }, "Opening the session…");

const shortcuts = {
  ...bindPlaybackControls(state, sendCommand),
  "+": () => zoomCamera(KEYBOARD_ZOOM_FACTOR),
  "=": () => zoomCamera(KEYBOARD_ZOOM_FACTOR),
  "-": () => zoomCamera(1 / KEYBOARD_ZOOM_FACTOR),
  f: fitCamera,
  Escape: () => {
    selectTool("");
    clearSelection();
  },
};
bindKeyboardShortcuts(shortcuts, () => Boolean(state.fleet));

store.runPollingLoop({ onUpdate: renderUpdate, onError: showToast });
