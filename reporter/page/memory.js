// The GPU's memory over time, stacked by owner.

import { timeAxis } from "./activity.js";
import { box, html, svg } from "./dom.js";
import { bytes, duration } from "./format.js";
import { sectionBlocks } from "./sections.js";
import { card, legendKey } from "./widgets.js";

/** @import { MemoryChart, Report } from "./model.d.ts" */

/** From the bottom of the stack. */
const MEMORY_OWNERS = /** @type {const} */ ([
  ["others", "allocations"],
  ["pools", "a framework's pool"],
  ["tensors", "tensors"],
  ["cached", "cached"],
]);
const MEMORY_WIDTH = 1000;

/** @param {MemoryChart} chart */
function memoryRow(chart) {
  const { timesNs } = chart;
  const startNs = timesNs[0] ?? 0;
  const spanNs = Math.max((timesNs.at(-1) ?? 0) - startNs, 1);
  const owners = MEMORY_OWNERS.filter(([owner]) => chart[owner].some(Boolean));
  let sums = timesNs.map(() => 0);
  const tops = owners.map(([owner]) => (sums = sums.map((sum, at) => sum + (chart[owner][at] ?? 0))));
  const most = Math.max(...sums, 1);
  /** @param {number} at */
  const xOf = (at) => ((MEMORY_WIDTH * ((timesNs[at] ?? 0) - startNs)) / spanNs).toFixed(1);
  const areas = owners.map(([owner], layer) => {
    const steps = (tops[layer] ?? []).map(
      (sum, at) => `H${xOf(at)}V${(100 - (100 * sum) / most).toFixed(1)}`,
    );
    return svg("path", { class: `memory-${owner}`, d: `M0,100${steps.join("")}V100Z` });
  });
  const overall = `up to ${bytes(most)}`;
  const readout = html("span", { class: "readout" }, overall);
  const cursor = svg("rect", { class: "cursor", y: 0, height: 100, width: 0 });
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${MEMORY_WIDTH} 100`,
      preserveAspectRatio: "none",
      role: "img",
      tabindex: 0,
      "aria-label": `Memory of ${chart.title}: ${overall}. The arrow keys step through time.`,
    },
    areas.reverse(),
    cursor,
  );

  let shown = -1;
  /** @param {number} at */
  const point = (at) => {
    shown = Math.max(0, Math.min(at, timesNs.length - 1));
    cursor.setAttribute("x", xOf(shown));
    cursor.setAttribute("width", "2");
    const parts = owners.map(([owner, name]) => `${name} ${bytes(chart[owner][shown] ?? 0)}`);
    readout.textContent = `at ${duration(timesNs[shown])}: ${parts.join(", ")}`;
  };
  /** @param {Event} event */
  const follow = (event) => {
    const { left, width } = picture.getBoundingClientRect();
    const { clientX } = /** @type {PointerEvent} */ (event);
    const atNs = startNs + ((clientX - left) / width) * spanNs;
    point(timesNs.filter((timeNs) => timeNs <= atNs).length - 1);
  };
  for (const pointing of ["pointermove", "pointerdown"]) picture.addEventListener(pointing, follow);
  picture.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "ArrowLeft" || key === "ArrowRight")
      point(shown + (key === "ArrowLeft" ? -1 : 1) * (shiftKey ? 16 : 1));
  });
  return [
    box(
      "track",
      box("track-title", html("span", {}, chart.title), readout),
      box("track-picture", picture, html("small", {}, bytes(most))),
    ),
    timeAxis(startNs, spanNs),
    box(
      "legend",
      owners.map(([owner, name]) => legendKey(`memory-${owner}`, name)),
    ),
  ];
}

/** @param {Report} report */
export function memoryCard({ sections, memoryCharts }) {
  const section = sections.find(({ id }) => id === "memory");
  return (
    section && card(section.id, section.title, memoryCharts.flatMap(memoryRow), ...sectionBlocks(section))
  );
}
