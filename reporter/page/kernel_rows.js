// Adds up a kernel's configurations.

/** @import { Configuration, Kernel, Times } from "./model.d.ts" */
/** @import { Occupancies } from "./widgets.js" */

/** @typedef {Occupancies & { kernel: Kernel, index: number, times: Times, hasAdvice: boolean }} KernelRow */

/**
 * What all configurations have in common.
 * @template Value
 * @param {Kernel} kernel
 * @param {(configuration: Configuration) => Value} valueOf
 * @returns {Value | "varies"}
 */
export function inCommon({ configurations }, valueOf) {
  const values = [...new Set(configurations.map(valueOf))];
  return values.length === 1 ? /** @type {Value} */ (values[0]) : "varies";
}

/**
 * The mean over the configurations' time; unknown unless each has the figure.
 * @param {Configuration[]} configurations
 * @param {"achieved" | "theoretical"} name
 */
function meanOverTime(configurations, name) {
  let [sum, weights] = [0, 0];
  for (const { [name]: fraction, times } of configurations) {
    if (fraction === undefined) return undefined;
    sum += fraction * Math.max(times.weightNs, 1);
    weights += Math.max(times.weightNs, 1);
  }
  return sum / weights;
}

/**
 * @param {Times[]} parts
 * @returns {Times}
 */
function addedTimes(parts) {
  /** @type {Times} */
  const sum = { launches: 0, timed: 0, weightNs: 0 };
  for (const times of parts) {
    sum.launches += times.launches;
    sum.timed += times.timed;
    sum.weightNs += times.weightNs;
    if (times.totalNs !== undefined) sum.totalNs = (sum.totalNs ?? 0) + times.totalNs;
    if (times.timing && (sum.timing ?? "exact") === "exact") sum.timing = times.timing;
  }
  return (parts.length === 1 && parts[0]) || sum;
}

/**
 * Advice about the whole run is on the first screen, and would mark half the rows.
 * @param {Configuration} configuration
 */
export function hasOwnAdvice({ findings }) {
  return findings.some(({ isAboutRun }) => !isAboutRun);
}

/**
 * @param {Kernel} kernel
 * @param {number} index
 * @returns {KernelRow}
 */
export function kernelRow(kernel, index) {
  const { configurations } = kernel;
  return {
    kernel,
    index,
    times: addedTimes(configurations.map(({ times }) => times)),
    achieved: meanOverTime(configurations, "achieved"),
    theoretical: meanOverTime(configurations, "theoretical"),
    isMeasured: configurations.every(({ isMeasured }) => isMeasured),
    hasAdvice: configurations.some(hasOwnAdvice),
  };
}

/** @param {Configuration} configuration */
export function limitText({ residency }) {
  return residency && residency.warps < residency.maxWarps ? residency.limiters.join(" + ") : "";
}

/** @param {Configuration} configuration */
export function shapeText({ grid, gridRange, block }) {
  return block ? `<<<${gridRange ?? grid ?? "?"}, ${block}>>>` : "shape not recorded";
}
