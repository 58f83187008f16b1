// Off-screen images with one pixel per cell. They are cached, so pan and zoom only rescale them.

// The bits of `map_state.cell_flags`. Must match ../palette.py.
export const CELL_FLAGS = { slippery: 1, slow: 2, closed: 4, blocked: 8 };

const HEAT_COLOUR_STOPS = ["#28303b", "#3d3f7c", "#7b4596", "#bf5080", "#ee7d55", "#fbd062"];
const DISTANCE_COLOUR_STOPS = ["#2fa391", "#27809c", "#345a98", "#3b3a78", "#2f2948"];
const MUTED_RGB = [56, 68, 90];
const MUTED_FRACTION = 0.65;

const parseHexColour = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
const blendColours = (startRgb, endRgb, fraction) =>
  startRgb.map((value, channel) => value + (endRgb[channel] - value) * fraction);

// A packed colour is one opaque RGBA pixel of an ImageData, read as a uint32.
const packRgb = (rgb) => new Uint32Array(Uint8Array.of(...rgb, 255).buffer)[0];
const packColour = (hex) => packRgb(parseHexColour(hex));
const packMutedColour = (hex) =>
  packRgb(blendColours(parseHexColour(hex), MUTED_RGB, MUTED_FRACTION));

/** Return the packed colour of each of a layer's 256 levels. */
export function buildColourMap(layerName) {
  const hexStops = layerName === "value" ? DISTANCE_COLOUR_STOPS : HEAT_COLOUR_STOPS;
  const stops = hexStops.map(parseHexColour);
  return Uint32Array.from({ length: 256 }, (_, level) => {
    const position = (Math.max(level - 1, 0) / 254) * (stops.length - 1);
    const stopIndex = Math.min(Math.floor(position), stops.length - 2);
    return packRgb(blendColours(stops[stopIndex], stops[stopIndex + 1], position - stopIndex));
  });
}

/** Resize `canvas` and replace its contents. `fillPixels` writes packed colours, row by row. */
export function renderRaster(canvas, width, height, fillPixels) {
  const image = new ImageData(width, height);
  fillPixels(new Uint32Array(image.data.buffer));
  Object.assign(canvas, { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

/** Return a function from the index of a free cell to its packed colour in layer `layerName`. */
function createColourLookup({ world, partition, layer }, layerName, isMuted) {
  if (layerName === "regions" || layerName === "actors") {
    const colours = world.palette.regions.map(isMuted ? packMutedColour : packColour);
    const indices = layerName === "regions" ? partition.region_colours : partition.region_actors;
    const regionColours = Uint32Array.from(indices, (index) => colours[index % colours.length]);
    return (cell) => regionColours[partition.cell_regions[cell]];
  }
  const freeColour = packColour(world.palette.features.free);
  if (layer?.name !== layerName) return () => freeColour; // its data has not been received
  const colourMap = buildColourMap(layerName);
  colourMap[0] = freeColour; // level 0 means no data
  return (cell) => colourMap[layer.levels[cell]];
}

/** Render a layer. `isMuted` lowers the contrast of regions, so that small robots stay visible. */
export function renderBackgroundRaster(canvas, state, layerName, isMuted) {
  const { world } = state;
  const cellFlags = state.map_state.cell_flags;
  const blockedColour = packColour(world.palette.features.blocked);
  const getCellColour = createColourLookup(state, layerName, isMuted);
  renderRaster(canvas, world.width, world.height, (pixels) => {
    for (let cell = 0; cell < pixels.length; cell++) {
      pixels[cell] = cellFlags[cell] & CELL_FLAGS.blocked ? blockedColour : getCellColour(cell);
    }
  });
}

/** Render each robot as one pixel on a transparent background. */
export function renderFleetRaster(canvas, { world, fleet }) {
  const { positions } = fleet;
  const robotColour = packColour(world.palette.features.robot);
  const parcelColour = packColour(world.palette.features.parcel);
  const getCell = (robot) => positions[2 * robot + 1] * world.width + positions[2 * robot];
  renderRaster(canvas, world.width, world.height, (pixels) => {
    for (let robot = 0; robot < positions.length / 2; robot++) pixels[getCell(robot)] = robotColour;
    for (const robot of fleet.loaded_robots) pixels[getCell(robot)] = parcelColour;
  });
}
