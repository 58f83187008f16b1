// DOM helpers. Strings only ever become text nodes, so no file or order name is parsed as HTML.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Keep the resolution of `canvas` equal to its size in device pixels, and call `onResize`. */
export function observeCanvasSize(canvas, onResize) {
  new ResizeObserver(() => {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    onResize();
  }).observe(canvas);
}

/** Make the buttons in `group` mutually exclusive. Returns a function that selects one by value. */
export function bindButtonGroup(group, onSelect) {
  function selectValue(value) {
    for (const button of group.children) button.ariaPressed = button.value === value;
    onSelect(value);
  }
  for (const button of group.children) button.onclick = () => selectValue(button.value);
  return selectValue;
}

let toastTimer;

/** Show `text` over the map. Unless `isPersistent`, hide it after a time that grows with length. */
export function showToast(text, { isPersistent = false } = {}) {
  Object.assign(getElement("toast"), { textContent: text, hidden: !text });
  clearTimeout(toastTimer);
  if (text && !isPersistent) toastTimer = setTimeout(hideToast, 3000 + 60 * text.length);
}

export function hideToast() {
  showToast("");
}

export function downloadBlob(fileName, blob) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
