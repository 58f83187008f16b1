// Formatting of numbers and messages.

export const formatInteger = (number) => number.toLocaleString("en-US");

/** Round to three significant digits, as in 12,300. */
export const formatRounded = (number) =>
  number.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** Round to three significant digits and abbreviate, as in 12.3K. */
export const formatCompact = (number) =>
  number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export const formatPercent = (fraction) => `${formatRounded(100 * fraction)}%`;

export const formatPoint = ([x, y]) => `${x},${y}`;

/** Remove the backticks that the server puts around the names of settings. */
export const stripBackticks = (text) => text.replaceAll("`", "");
