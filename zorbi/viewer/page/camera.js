// Pan and zoom: the transform from cell coordinates to the CSS pixels of the canvas.

import { clampValue } from "./geometry.js";

const FIT_MARGIN_PIXELS = 16;
const MIN_VISIBLE_PIXELS = 40; // of the world, along each axis
const MAX_SCALE = 120;

export class Camera {
  x = 0; // the canvas position of the world's top left corner
  y = 0;
  scale = 1; // CSS pixels per cell
  isFitted = true; // until the user pans or zooms
  worldSize = { width: 1, height: 1 }; // in cells

  constructor(canvas) {
    this.canvas = canvas;
  }

  fitWorld() {
    const { canvas, worldSize } = this;
    this.scale = this.#computeFitScale();
    this.x = Math.round((canvas.clientWidth - worldSize.width * this.scale) / 2);
    this.y = Math.round((canvas.clientHeight - worldSize.height * this.scale) / 2);
    this.isFitted = true;
  }

  /** Translate by `dx`, `dy` pixels, but keep part of the world visible. */
  panBy(dx, dy) {
    const { canvas, worldSize, scale } = this;
    const clampOffset = (offset, cellCount, canvasPixels) =>
      clampValue(offset, MIN_VISIBLE_PIXELS - cellCount * scale, canvasPixels - MIN_VISIBLE_PIXELS);
    this.x = clampOffset(this.x + dx, worldSize.width, canvas.clientWidth);
    this.y = clampOffset(this.y + dy, worldSize.height, canvas.clientHeight);
    this.isFitted = false;
  }

  /** Multiply the scale by `factor`, keeping the canvas point `x`, `y` fixed. */
  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = clampValue(this.scale * factor, this.#computeFitScale() / 2, MAX_SCALE);
    const shiftFraction = 1 - scale / this.scale;
    this.scale = scale;
    this.panBy((x - this.x) * shiftFraction, (y - this.y) * shiftFraction);
  }

  /** Return the position of a pointer event in fractional cell coordinates. */
  convertToWorldPoint({ offsetX, offsetY }) {
    return [(offsetX - this.x) / this.scale, (offsetY - this.y) / this.scale];
  }

  /** Return the range of visible cells. `right` and `bottom` are exclusive. */
  getVisibleBounds() {
    const { canvas, worldSize, scale } = this;
    return {
      left: Math.max(Math.floor(-this.x / scale), 0),
      top: Math.max(Math.floor(-this.y / scale), 0),
      right: Math.min(Math.ceil((canvas.clientWidth - this.x) / scale), worldSize.width),
      bottom: Math.min(Math.ceil((canvas.clientHeight - this.y) / scale), worldSize.height),
    };
  }

  #computeFitScale() {
    const { canvas, worldSize } = this;
    const scaleX = Math.max(canvas.clientWidth - 2 * FIT_MARGIN_PIXELS, 1) / worldSize.width;
    const scaleY = Math.max(canvas.clientHeight - 2 * FIT_MARGIN_PIXELS, 1) / worldSize.height;
    return Math.min(scaleX, scaleY, MAX_SCALE);
  }
}
