// The GPU's memory over time, stacked by owner.

import { timeAxis, timeChart } from "./activity.js";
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
  const { picture, readout } = timeChart(
    {
      label: `Memory of ${chart.title}`,
      overall: `up to ${bytes(most)}`,
      width: MEMORY_WIDTH,
      moments: timesNs.length,
      indexAt: (share) => timesNs.filter((timeNs) => timeNs <= startNs + share * spanNs).length - 1,
      cursorAt: (at) => [xOf(at), 2],
      textAt: (at) => {
        const parts = owners.map(([owner, name]) => `${name} ${bytes(chart[owner][at] ?? 0)}`);
        return `at ${duration(timesNs[at])}: ${parts.join(", ")}`;
      },
    },
    ...areas.reverse(),
  );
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
