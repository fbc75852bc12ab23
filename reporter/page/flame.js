// The tree of calls as a flame graph, with its roots at the top.

import { box, html, refill } from "./dom.js";
import { bytes, count, counted, duration, percent } from "./format.js";
import { aside, card, legendKey } from "./widgets.js";

/** @import { Call, Report } from "./model.d.ts" */
/** @typedef {"gpu_ns" | "idle_ns" | "peak_bytes"} CallTime */

const FLAME_ROW_PIXELS = 20;
const NARROWEST_FLAME = 0.002;
const FLAME_HINT = "Choose a call to zoom in on it, and one above it to zoom out.";

/** @param {Call} call */
function callLabel({ name, file, line }) {
  return file ? `${name} (${file.slice(file.lastIndexOf("/") + 1)}${line ? `:${line}` : ""})` : name;
}

/**
 * Where each call begins among all the time, and its row. Calls come after their parents.
 * @param {Call[]} calls
 * @param {CallTime} time
 */
function flameLayout(calls, time) {
  const top = { depth: -1, startNs: 0, endNs: 0, filledNs: 0 };
  /** @type {Map<number, typeof top & { call: Call }>} */
  const placed = new Map();
  for (const call of calls) {
    const parent = placed.get(call.parent ?? -1) ?? top;
    const startNs = parent.filledNs;
    parent.filledNs += call[time] ?? 0;
    placed.set(call.id, {
      call,
      depth: parent.depth + 1,
      startNs,
      endNs: parent.filledNs,
      filledNs: startNs,
    });
  }
  return placed;
}

/** @param {Report} report */
export function flameCard({ flame }) {
  if (!flame) return undefined;
  const { calls } = flame;
  const picture = html("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
  const readout = html("p", { class: "slice-text", "aria-live": "polite" }, FLAME_HINT);
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search the calls" });
  const found = html("output", { class: "aside" });
  const choice = html(
    "select",
    { "aria-label": "Width" },
    html("option", { value: "gpu_ns" }, "Kernel time"),
    flame.totals.idle_ns !== undefined && html("option", { value: "idle_ns" }, "Idle caused"),
    flame.totals.peak_bytes !== undefined && html("option", { value: "peak_bytes" }, "Memory at the peak"),
  );
  const whole = html("button", { type: "button" }, "Whole graph");
  /** @type {number | undefined} */
  let zoomedId;

  const draw = () => {
    const time = /** @type {CallTime} */ (choice.value);
    const totalNs = flame.totals[time] ?? 0;
    const placed = flameLayout(calls, time);
    const zoomed = placed.get(zoomedId ?? -1);
    const [fromNs, toNs] = zoomed?.call[time] ? [zoomed.startNs, zoomed.endNs] : [0, totalNs];
    const word = search.value.trim().toLowerCase();
    let [foundNs, foundUntilNs, rows] = [0, 0, 0];
    const bars = [];
    for (const { call, depth, startNs, endNs } of placed.values()) {
      const label = callLabel(call);
      const isFound = word !== "" && label.toLowerCase().includes(word);
      // A match inside another counts once.
      if (isFound && startNs >= foundUntilNs) [foundNs, foundUntilNs] = [foundNs + endNs - startNs, endNs];
      const left = Math.max(startNs - fromNs, 0) / (toNs - fromNs);
      const width = Math.min(endNs - fromNs, toNs - fromNs) / (toNs - fromNs) - left;
      if (!(width >= NARROWEST_FLAME)) continue;
      rows = Math.max(rows, depth + 1);
      const share = percent((endNs - startNs) / totalNs);
      const launches = counted(call.launches, "launch", "launches");
      const text =
        time === "peak_bytes"
          ? `${label}: ${bytes(endNs - startNs)}, ${share}`
          : `${label}: ${duration(call[time], call.sampled && time === "gpu_ns")}, ${share}, ${launches}`;
      const show = () => (readout.textContent = text);
      bars.push(
        html(
          "button",
          {
            type: "button",
            class: `of-${call.yours ? "yours" : call.kind}${word && !isFound ? " dimmed" : ""}`,
            style: `top:${depth * FLAME_ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%`,
            "data-id": call.id,
            "aria-label": text,
            pointerenter: show,
            focus: show,
            click: () => zoom(call.id),
          },
          label,
        ),
      );
    }
    refill(picture, html("div", { style: `height:${rows * FLAME_ROW_PIXELS}px` }, bars));
    found.value = word && `${percent(foundNs / Math.max(totalNs, 1))} matches`;
    whole.disabled = zoomedId === undefined;
  };
  /** @param {number | undefined} id */
  const zoom = (id) => {
    zoomedId = id;
    draw();
    /** @type {HTMLElement | null} */ (picture.querySelector(`[data-id="${id}"]`))?.focus();
  };
  search.addEventListener("input", draw);
  choice.addEventListener("change", draw);
  whole.addEventListener("click", () => zoom(undefined));
  draw();

  const kinds = new Set(calls.map((call) => (call.yours ? "yours" : call.kind)));
  const keys = {
    yours: "your code",
    python: "packages",
    native: "libraries",
    range: "ranges",
    operator: "operators",
    kernel: "kernels",
  };
  return card(
    "flame",
    "From your line to the kernel",
    box("filters", found, search, choice, whole),
    picture,
    readout,
    box(
      "legend",
      Object.entries(keys).map(
        ([kind, text]) => kinds.has(/** @type {Call["kind"]} */ (kind)) && legendKey(`of-${kind}`, text),
      ),
    ),
    flame.omitted > 0 &&
      aside(`The ${count(flame.omitted)} cheapest calls are left out; --format pprof has all.`),
    flame.caveats.map((caveat) => aside(`${caveat}.`)),
  );
}
