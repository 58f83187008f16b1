// The sidebar's line charts: goals per tick, hand-offs per tick and the error of Γ.

import { createElement, getElement, observeCanvasSize } from "./dom.js";
import { formatCompact, formatInteger, formatPercent } from "./format.js";
import { getPoint } from "./geometry.js";

const LABEL_COLOUR = "#98a3b3";
const GRID_LINE_COLOUR = "#2a313c";
const CURSOR_COLOUR = "#e6eaf0";
const MARGIN_PIXELS = { left: 38, right: 4, top: 6, bottom: 17 };

/** Return the smallest round number that is at least `value`. */
function computeAxisMax(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value || 1));
  return magnitude * [1, 2, 3, 4, 6, 8, 10].find((multiple) => multiple * magnitude >= value);
}

class LineChart {
  #samples = []; // [tick, value] pairs
  #cursorTick = null;
  #canvas = createElement("canvas");
  #valueLabel = createElement("span");

  constructor(title, colour, formatValue, unit = "") {
    Object.assign(this, { colour, formatValue, unit });
    const caption = createElement("figcaption", {}, title, this.#valueLabel);
    this.figure = createElement("figure", {}, caption, this.#canvas);
    getElement("charts").append(this.figure);
    observeCanvasSize(this.#canvas, () => this.#drawChart());
  }

  /** Plot flat tick, value pairs. The caption shows the value at `cursorTick`, or else the last. */
  setSamples(flatSamples, cursorTick) {
    const length = flatSamples.length / 2;
    this.#samples = Array.from({ length }, (_, index) => getPoint(flatSamples, index));
    this.#cursorTick = cursorTick;
    const sample =
      this.#samples.find(([tick]) => tick >= (cursorTick ?? Infinity)) ?? this.#samples.at(-1);
    this.#valueLabel.textContent = sample ? this.formatValue(sample[1]) + this.unit : "";
    this.#drawChart();
  }

  #drawChart() {
    const canvas = this.#canvas;
    const samples = this.#samples;
    const context = canvas.getContext("2d");
    const { left, top } = MARGIN_PIXELS;
    const right = canvas.clientWidth - MARGIN_PIXELS.right;
    const bottom = canvas.clientHeight - MARGIN_PIXELS.bottom;
    const lastTick = samples.at(-1)?.[0] || 1;
    const maxValue = computeAxisMax(Math.max(0, ...samples.map(([, value]) => value)));
    const convertToX = (tick) => left + ((right - left) * tick) / lastTick;
    const convertToY = (value) => bottom - ((bottom - top) * value) / maxValue;

    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    context.textAlign = "right";
    for (const value of [0, maxValue / 2, maxValue]) {
      context.fillStyle = GRID_LINE_COLOUR;
      context.fillRect(left, Math.round(convertToY(value)), right - left, 1);
      context.fillStyle = LABEL_COLOUR;
      if (samples.length)
        context.fillText(this.formatValue(value), left - 6, convertToY(value) + 4);
    }
    if (!samples.length) return;
    context.fillText(`tick ${formatInteger(lastTick)}`, right, bottom + 14);

    const path = new Path2D();
    path.moveTo(left, convertToY(samples[0][1])); // a sample covers the interval ending at its tick
    for (const [tick, value] of samples) path.lineTo(convertToX(tick), convertToY(value));
    Object.assign(context, { strokeStyle: this.colour, lineWidth: 1.5, lineJoin: "round" });
    context.stroke(path);
    path.lineTo(right, bottom);
    path.lineTo(left, bottom);
    context.fillStyle = `${this.colour}24`;
    context.fill(path);

    if (this.#cursorTick === null) return;
    context.fillStyle = CURSOR_COLOUR;
    context.fillRect(convertToX(this.#cursorTick) - 0.5, top, 1, bottom - top);
  }
}

// The keys are the fields of ChartsPart in ../protocol.py.
const lineCharts = {
  goal_rates: new LineChart("Learning curve", "#6cb2ff", formatCompact, " goals/tick"),
  handoff_rates: new LineChart("Hand-offs", "#5fd4b8", formatCompact, "/tick"),
  gamma_errors: new LineChart("Γ error", "#ffb938", formatPercent),
};

export function renderCharts({ world, charts, fleet }) {
  lineCharts.gamma_errors.figure.hidden = world.mode !== "live" && !charts.gamma_errors.length;
  const cursorTick = world.mode === "replay" ? fleet.tick : null;
  for (const [name, chart] of Object.entries(lineCharts)) {
    chart.setSamples(charts[name], cursorTick);
  }
}
