// Numbers as the text report writes them.

/** @import { Extent, Times } from "./model.d.ts" */

export const UNKNOWN = "–";
// The report's sentences come worded, so a unit is spelled as they spell it.
const TIME_UNITS = ["ns", "us", "ms", "s"];

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; unit < units.length - 1 && Math.abs(value) >= 999.5; ++unit) value /= step;
  const decimals = unit === 0 || Math.abs(value) >= 99.95 ? 0 : Math.abs(value) < 9.995 ? 2 : 1;
  return `${value.toFixed(decimals)}\u00a0${units[unit]}`;
}

/**
 * @param {number | undefined} nanoseconds
 * @param {boolean} isSampled
 */
export function duration(nanoseconds, isSampled = false) {
  if (nanoseconds === undefined) return UNKNOWN;
  return scaled(nanoseconds, 1000, TIME_UNITS) + (isSampled ? "*" : "");
}

/**
 * Labels for an axis: in one unit, and with the decimals that tell them apart.
 * @param {number[]} timesNs
 * @param {number} stepNs The least difference that must show.
 */
export function axisDurations(timesNs, stepNs) {
  const unit = Math.min(Math.floor(Math.log10(Math.max(...timesNs.map(Math.abs), 1)) / 3), 3);
  const decimals = Math.max(3 * unit - Math.floor(Math.log10(Math.max(stepNs, 1))), 0);
  return timesNs.map((timeNs) =>
    timeNs === 0 ? "0" : `${(timeNs / 1000 ** unit).toFixed(decimals)}\u00a0${TIME_UNITS[unit]}`,
  );
}

/** @param {number | undefined} size */
export function bytes(size) {
  return size === undefined ? UNKNOWN : scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number | undefined} number */
export function count(number) {
  return number === undefined ? UNKNOWN : number.toLocaleString("en-US");
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

/**
 * Never 0% or 100% unless it is.
 * @param {number | undefined} fraction
 */
export function percent(fraction) {
  if (fraction === undefined) return UNKNOWN;
  if (fraction > 0 && fraction <= 0.005) return "<1%";
  return `${Math.round(fraction < 1 ? Math.min(fraction * 100, 99) : fraction * 100)}%`;
}

/** @param {number | undefined} ratio */
export function ratioText(ratio) {
  return ratio === undefined ? UNKNOWN : `${ratio.toFixed(2)}×`;
}

/** @param {string} text */
export function sentence(text) {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** @param {Extent | undefined} extent */
export function extentText(extent) {
  return extent?.join("x").replace(/(x1)+$/, "");
}

/** @param {Times} times */
export function weightOf(times) {
  return times.weightNs ?? times.total_ns ?? (times.at_most_ns ?? 0) * times.launches;
}

/** @param {Times} times */
export function totalTime(times) {
  if (times.total_ns === undefined && times.timing === "too-short")
    return `<${duration(weightOf(times), true)}`;
  return duration(times.total_ns, times.timing !== "exact");
}

/** @param {Times} times */
export function medianTime(times) {
  if (times.at_most_ns !== undefined) return `<${duration(times.at_most_ns, true)}`;
  return duration(times.median_ns, times.timing !== "exact");
}
