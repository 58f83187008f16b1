// Playback controls: run, pause, step, speed, breakpoints and the replay slider.

import { getElement, showToast } from "./dom.js";

const runButton = getElement("run");
const speedSelect = getElement("speed");
const breakpointInput = getElement("breakpoints");
const slider = getElement("slider");
let isDraggingSlider = false;

/** Parse text such as "500, 2000, every 100" into request arguments. Return null if invalid. */
function parseBreakpoints(text) {
  const breakpoints = { breakpoint_ticks: [], breakpoint_period_ticks: null };
  for (const item of text.split(",")) {
    if (!item.trim()) continue;
    const match = /^\s*(?<every>every\s*)?(?<digits>[1-9]\d{0,8})\s*$/i.exec(item);
    if (!match) return null;
    const ticks = Number(match.groups.digits);
    if (match.groups.every) breakpoints.breakpoint_period_ticks = ticks;
    else breakpoints.breakpoint_ticks.push(ticks);
  }
  return breakpoints;
}

function formatBreakpoints({ breakpoint_ticks: ticks, breakpoint_period_ticks: periodTicks }) {
  return (periodTicks ? [...ticks, `every ${periodTicks}`] : ticks).join(", ");
}

export function renderPlaybackControls({ world, status, fleet }, previousStatus) {
  const { playback, pause_reason: pauseReason } = status;
  const startLabel = world.mode === "live" ? "Run" : "Play";
  runButton.textContent = status.is_running ? "Pause" : startLabel;
  if (JSON.stringify(playback) !== JSON.stringify(previousStatus?.playback)) {
    speedSelect.value = playback.ticks_per_second ?? "";
    const isUserTyping = document.activeElement === breakpointInput;
    if (!isUserTyping) breakpointInput.value = formatBreakpoints(playback);
  }
  if (pauseReason && pauseReason !== previousStatus?.pause_reason) showToast(pauseReason);
  slider.max = world.last_tick ?? 0;
  if (!isDraggingSlider) slider.value = fleet.tick;
  getElement("timestamp").textContent = fleet.timestamp ?? "";
}

/** Seek as the slider moves. Only one request is in flight, so intermediate ticks are skipped. */
function bindSlider(sendCommand) {
  let requestedTick = null;
  let isRequestInFlight = false;
  slider.onpointerdown = () => (isDraggingSlider = true);
  slider.onpointerup = slider.onpointercancel = () => (isDraggingSlider = false);
  slider.oninput = async () => {
    requestedTick = slider.valueAsNumber;
    if (isRequestInFlight) return;
    isRequestInFlight = true;
    let sentTick = null;
    while (sentTick !== requestedTick) {
      sentTick = requestedTick;
      await sendCommand("seek_to_tick", { tick: sentTick });
    }
    isRequestInFlight = false;
  };
}

/** Attach the controls' event handlers, and return their keyboard shortcuts by key. */
export function bindPlaybackControls(state, sendCommand) {
  const togglePlayback = () =>
    sendCommand(state.status.is_running ? "pause_playback" : "start_playback");
  const stepForward = () => sendCommand("step_one_tick");
  const stepBackward = () =>
    sendCommand("seek_to_tick", { tick: Math.max(state.fleet.tick - 1, 0) });

  function submitSettings() {
    const breakpoints = parseBreakpoints(breakpointInput.value);
    breakpointInput.ariaInvalid = !breakpoints;
    if (!breakpoints) {
      showToast("Enter comma-separated ticks, such as: 500, 2000, every 100.");
      return;
    }
    const ticksPerSecond = Number(speedSelect.value) || null;
    sendCommand("configure_playback", { ticks_per_second: ticksPerSecond, ...breakpoints });
  }

  runButton.onclick = togglePlayback;
  getElement("step").onclick = stepForward;
  speedSelect.onchange = breakpointInput.onchange = submitSettings;
  bindSlider(sendCommand);
  return { " ": togglePlayback, ArrowRight: stepForward, ArrowLeft: stepBackward };
}
