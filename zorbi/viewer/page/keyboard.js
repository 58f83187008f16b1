// Global keyboard shortcuts.

// Elements that handle keys themselves. Space also activates a focused button or section heading.
const KEY_CONSUMER_SELECTOR = "input, select, dialog";
const SPACE_CONSUMER_SELECTOR = `${KEY_CONSUMER_SELECTOR}, button, summary`;

/** `handlers` maps values of `KeyboardEvent.key` to functions, which run only if `isEnabled()`. */
export function bindKeyboardShortcuts(handlers, isEnabled) {
  // Remove the focus from a button after a mouse click, so that Space still runs and pauses.
  addEventListener("click", ({ detail: clickCount, target }) => {
    if (clickCount > 0) target.closest("button, summary")?.blur();
  });
  addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    const selector = event.key === " " ? SPACE_CONSUMER_SELECTOR : KEY_CONSUMER_SELECTOR;
    const handler = handlers[event.key];
    if (hasModifier || event.target.closest(selector) || !handler || !isEnabled()) return;
    event.preventDefault();
    handler();
  });
}
