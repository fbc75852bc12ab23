// One step as it ran: the GPU's work, the cause of each gap, and the host's calls.

import { timeAxis } from "./activity.js";
import { box, html, refill, svg } from "./dom.js";
import { duration } from "./format.js";
import { blocksOf, sentenceView } from "./sections.js";
import { aside, card, legendKey } from "./widgets.js";

/** @import { Report, Slice, Timeline } from "./model.d.ts" */
/** @typedef {{ fromNs: number, spanNs: number }} Span */

const PICTURE_WIDTH = 1200;
const SHORTEST_SPAN_NS = 1000;
const FINGER_PIXELS = 12;
// The first two parts are kernels and copies, and the rest are causes of idle time.
const FIRST_IDLE_PART = 2;

/**
 * @param {Timeline} timeline
 * @param {number} part
 */
function partClass({ parts }, part) {
  return part < FIRST_IDLE_PART ? (part === 0 ? "kernels" : "copies") : `idle-${parts[part]?.name}`;
}

/**
 * A path for each colour, so that thousands of slices take a few elements.
 * @param {Timeline} timeline
 * @param {Slice[]} slices
 * @param {Span} span
 */
function slicePaths(timeline, slices, { fromNs, spanNs }) {
  /** @type {Map<number, string>} */
  const paths = new Map();
  for (const [startNs, lengthNs, , part] of slices) {
    const left = Math.max(((startNs - fromNs) / spanNs) * PICTURE_WIDTH, 0);
    const right = Math.min(((startNs + lengthNs - fromNs) / spanNs) * PICTURE_WIDTH, PICTURE_WIDTH);
    if (right < left) continue;
    // Slices that are wide enough keep a hairline between them.
    const width = right - left > 3 ? right - left - 0.7 : Math.max(right - left, 0.3);
    paths.set(
      part,
      `${paths.get(part) ?? ""}M${left.toFixed(1)},0h${width.toFixed(1)}v1h-${width.toFixed(1)}z`,
    );
  }
  return [...paths].map(([part, d]) => svg("path", { class: partClass(timeline, part), d }));
}

/** @param {Timeline} timeline */
const gapsOf = ({ rows }) => rows.find(({ title }) => title === "Idle")?.slices ?? [];

/**
 * The slice at a time, or else the nearest within the slack.
 * @param {Slice[]} slices
 * @param {number} timeNs
 * @param {number} slackNs
 */
function sliceNear(slices, timeNs, slackNs) {
  let nearest;
  for (const slice of slices) {
    const distanceNs = Math.max(slice[0] - timeNs, timeNs - slice[0] - slice[1], 0);
    if (distanceNs <= slackNs) [nearest, slackNs] = [slice, distanceNs];
  }
  return nearest;
}

/** @param {Timeline} timeline */
function idleLegend(timeline) {
  /** @type {Map<number, number>} */
  const totals = new Map();
  for (const [, lengthNs, , part] of gapsOf(timeline)) totals.set(part, (totals.get(part) ?? 0) + lengthNs);
  return box(
    "legend",
    legendKey("kernels", "kernels"),
    legendKey("copies", "copies"),
    [...totals]
      .sort((a, b) => b[1] - a[1])
      .map(([part, totalNs]) =>
        legendKey(partClass(timeline, part), `idle ${timeline.parts[part]?.words}, ${duration(totalNs)}`),
      ),
  );
}

/** @param {Timeline} timeline */
function timelineView(timeline) {
  const { rows, texts } = timeline;
  const all = rows.flatMap(({ slices }) => slices);
  const firstNs = all.reduce((first, [startNs]) => Math.min(first, startNs), 0);
  const wholeNs = Math.max(timeline.durationNs - firstNs, SHORTEST_SPAN_NS);
  // A host that is many steps ahead would leave the step itself no room.
  const isFarAhead = -firstNs > 2 * timeline.durationNs;
  const start = {
    fromNs: isFarAhead ? 0 : firstNs,
    spanNs: isFarAhead ? Math.max(timeline.durationNs, 1) : wholeNs,
  };
  let span = start;

  const hint = "Point at a slice or tap it, or step through a row with the arrow keys.";
  const readout = html("p", { class: "slice-text", "aria-live": "polite" }, hint);
  const axis = html("div");
  const pictures = rows.map(({ title }) =>
    svg("svg", {
      viewBox: `0 0 ${PICTURE_WIDTH} 1`,
      preserveAspectRatio: "none",
      role: "img",
      tabindex: 0,
      "aria-label": `${title}. Plus and minus zoom.`,
    }),
  );
  /** @param {Span} wanted */
  const show = (wanted) => {
    const spanNs = Math.min(Math.max(wanted.spanNs, SHORTEST_SPAN_NS), wholeNs);
    span = { fromNs: Math.min(Math.max(wanted.fromNs, firstNs), firstNs + wholeNs - spanNs), spanNs };
    pictures.forEach((picture, row) => refill(picture, slicePaths(timeline, rows[row]?.slices ?? [], span)));
    refill(axis, timeAxis(span.fromNs, spanNs));
  };
  /** @param {number} factor */
  const zoom = (factor, at = 0.5) =>
    show({ fromNs: span.fromNs + at * span.spanNs * (1 - 1 / factor), spanNs: span.spanNs / factor });
  /** @param {Slice | undefined} slice */
  const describe = (slice) => {
    readout.textContent = slice
      ? `${texts[slice[2]]}: ${duration(slice[1])}, at ${duration(slice[0])}`
      : hint;
  };

  pictures.forEach((picture, row) => {
    const slices = rows[row]?.slices ?? [];
    /** @param {MouseEvent} event */
    const along = ({ clientX }) => {
      const { left, width } = picture.getBoundingClientRect();
      return (clientX - left) / width;
    };
    /** @param {PointerEvent} event */
    const point = (event) => {
      const timeNs = span.fromNs + along(event) * span.spanNs;
      const pixels = event.pointerType === "touch" ? FINGER_PIXELS : 1;
      const slackNs = (pixels * span.spanNs) / picture.getBoundingClientRect().width;
      // Where a row is empty, the gap at that time says why.
      describe(
        sliceNear(slices, timeNs, 0) ??
          (row === 0 ? sliceNear(gapsOf(timeline), timeNs, 0) : undefined) ??
          sliceNear(slices, timeNs, slackNs) ??
          sliceNear(gapsOf(timeline), timeNs, 0),
      );
    };
    // The time that stays under the pointer during a drag.
    let heldNs = 0;
    picture.addEventListener("pointerdown", (event) => {
      if (!event.isPrimary || event.button !== 0) return;
      // A finger would otherwise hold on to a slice, which the next drawing replaces.
      picture.setPointerCapture(event.pointerId);
      heldNs = span.fromNs + along(event) * span.spanNs;
      point(event);
    });
    picture.addEventListener("pointermove", (event) => {
      if (!event.isPrimary) return;
      if (picture.hasPointerCapture(event.pointerId))
        show({ ...span, fromNs: heldNs - along(event) * span.spanNs });
      point(event);
    });
    picture.addEventListener("dblclick", (event) => zoom(4, along(event)));
    picture.addEventListener("wheel", (event) => {
      // The plain wheel still scrolls the page.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(event.deltaY < 0 ? 1.5 : 1 / 1.5, along(event));
    });
    let chosen = -1;
    picture.addEventListener("keydown", ({ key }) => {
      if (key === "+" || key === "-") zoom(key === "+" ? 2 : 0.5);
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      chosen = Math.min(Math.max(chosen + (key === "ArrowLeft" ? -1 : 1), 0), slices.length - 1);
      const slice = slices[chosen];
      describe(slice);
      if (slice) show({ ...span, fromNs: slice[0] + (slice[1] - span.spanNs) / 2 });
    });
  });
  show(start);
  return [
    box(
      "filters",
      html("button", { type: "button", click: () => zoom(2) }, "Zoom in"),
      html("button", { type: "button", click: () => zoom(0.5) }, "Zoom out"),
      html("button", { type: "button", click: () => show(start) }, "Whole step"),
    ),
    box(
      "step-rows",
      rows.flatMap(({ title }, row) => [html("small", {}, title), pictures[row]]),
      html("span"),
      axis,
    ),
    readout,
    idleLegend(timeline),
    aside(
      `This is step ${timeline.number}, which took ${duration(timeline.durationNs)}. Drag to move; double-click or Ctrl and the wheel to zoom.`,
      isFarAhead && ` The host submitted it ${duration(-firstNs)} earlier; zoom out to see that.`,
      timeline.isCut && " It is too long to draw whole; --format perfetto has all of it.",
    ),
  ];
}

/** @param {Report} report */
export function stepCard(report) {
  const [loop, ...slowest] = blocksOf(report, "time").filter(({ table }) => !table);
  return (
    loop &&
    card(
      "step",
      "A typical step",
      sentenceView(loop),
      report.timeline && timelineView(report.timeline),
      slowest.map((block) => sentenceView({ ...block, isAside: true })),
    )
  );
}
