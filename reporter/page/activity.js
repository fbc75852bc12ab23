// What each GPU did over time.

import { box, html, svg } from "./dom.js";
import { axisDurations, count, counted, duration, percent } from "./format.js";
import { isMeasured } from "./kernel_rows.js";
import { aside, card, legendKey } from "./widgets.js";

/** @import { Activity, Track, Report } from "./model.d.ts" */

/**
 * @param {number[]} values
 * @param {number} top
 */
function skyline(values, top) {
  return `M0,100${values.map((value, bin) => `V${value > 0 ? Math.min(100 - (100 * value) / top, 97).toFixed(1) : 100}H${bin + 1}`).join("")}V100Z`;
}

/**
 * @param {Track} track
 * @param {Activity} activity
 * @param {number} top The share of time at the top of the picture; above 1 where kernels overlap.
 */
function trackRow(track, { startNs, binNs }, top) {
  const { kernels, copies, launches } = track;
  const most = Math.max(...launches, 1);
  const overall = kernels
    ? `kernel time is ${percent(kernels.reduce((sum, share) => sum + share, 0) / kernels.length)} of this span`
    : `up to ${counted(most, "launch", "launches")} in ${duration(binNs)}`;
  const { picture, readout, cursor } = timeChart(
    {
      label: `${track.process} on ${track.device}`,
      overall,
      width: launches.length,
      moments: launches.length,
      indexAt: (share) => Math.floor(share * launches.length),
      cursorAt: (bin) => [bin, 1],
      textAt: (bin) =>
        `at ${duration(startNs + bin * binNs)}: ${counted(launches[bin] ?? 0, "launch", "launches")}` +
        (kernels ? `, kernels ${percent(kernels[bin])}, copies ${percent(copies[bin])}` : ""),
    },
    kernels &&
      svg("path", {
        class: "copies",
        d: skyline(
          kernels.map((share, bin) => share + (copies[bin] ?? 0)),
          top,
        ),
      }),
    svg("path", {
      class: kernels ? "kernels" : "launches",
      d: kernels ? skyline(kernels, top) : skyline(launches, most),
    }),
  );
  for (const leaving of ["pointerleave", "blur"]) {
    picture.addEventListener(leaving, (event) => {
      // A finger leaves as soon as it has tapped.
      if (event instanceof PointerEvent && event.pointerType === "touch") return;
      cursor.setAttribute("width", "0");
      readout.textContent = overall;
    });
  }
  return box(
    "track",
    box("track-title", html("span", {}, html("b", {}, track.device), " ", track.process), readout),
    box("track-picture", picture, kernels && html("small", {}, percent(top))),
  );
}

/**
 * Shapes over time, whose values the pointer and the arrow keys read out.
 * @param {object} chart
 * @param {string} chart.label
 * @param {string} chart.overall What the readout says at first.
 * @param {number} chart.width Of the shapes, whose height is 100.
 * @param {number} chart.moments How many have values.
 * @param {(share: number) => number} chart.indexAt The moment at this share of the width.
 * @param {(index: number) => [number | string, number]} chart.cursorAt Its left edge and its width.
 * @param {(index: number) => string} chart.textAt
 * @param {...(Element | false | undefined)} shapes
 */
export function timeChart({ label, overall, width, moments, indexAt, cursorAt, textAt }, ...shapes) {
  const readout = html("span", { class: "readout" }, overall);
  const cursor = svg("rect", { class: "cursor", y: 0, height: 100, width: 0 });
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${width} 100`,
      preserveAspectRatio: "none",
      role: "img",
      tabindex: 0,
      "aria-label": `${label}: ${overall}. The arrow keys step through time.`,
    },
    ...shapes,
    cursor,
  );

  let at = -1;
  /** @param {number} index */
  const point = (index) => {
    at = Math.max(0, Math.min(index, moments - 1));
    const [left, cursorWidth] = cursorAt(at);
    cursor.setAttribute("x", String(left));
    cursor.setAttribute("width", String(cursorWidth));
    readout.textContent = textAt(at);
  };
  /** @param {PointerEvent} event */
  const follow = ({ clientX }) => {
    const frame = picture.getBoundingClientRect();
    point(indexAt((clientX - frame.left) / frame.width));
  };
  picture.addEventListener("pointerdown", follow);
  picture.addEventListener("pointermove", follow);
  picture.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "ArrowLeft" || key === "ArrowRight")
      point(at + (key === "ArrowLeft" ? -1 : 1) * (shiftKey ? 16 : 1));
  });
  return { picture, readout, cursor };
}

/**
 * @param {number} startNs
 * @param {number} spanNs
 */
export function timeAxis(startNs, spanNs) {
  const decade = 10 ** Math.max(Math.floor(Math.log10(spanNs / 6)), 0);
  const step = [1, 2, 5].map((factor) => factor * decade).find((size) => spanNs / size <= 6) ?? 10 * decade;
  /** @type {number[]} */
  const ticksNs = [];
  for (
    let tick = Math.ceil(startNs / step);
    ticksNs.length < 8 && tick * step < startNs + spanNs * 0.9;
    ++tick
  )
    ticksNs.push(tick * step);
  const labels = axisDurations(ticksNs, step);
  return html(
    "div",
    { class: labels.some(({ length }) => length > 6) ? "axis long" : "axis", "aria-hidden": "true" },
    ticksNs.map((tickNs, at) => {
      const left = (100 * (tickNs - startNs)) / spanNs;
      return html("span", { class: left > 75 && "late", style: `left:${left.toFixed(2)}%` }, labels[at]);
    }),
  );
}

/** @param {Report} report */
export function activityCard(report) {
  const tracks = report.activity.flatMap((activity) => activity.tracks);
  if (tracks.length === 0) return undefined;
  const peaks = tracks.map(({ kernels = [], copies }) =>
    Math.max(0, ...kernels.map((share, bin) => share + (copies[bin] ?? 0))),
  );
  const top = Math.max(1, Math.ceil(Math.max(...peaks) * 2 - 0.001) / 2);
  const isTimed = tracks.some((track) => track.kernels);
  const section = card(
    "activity",
    "GPU activity over time",
    box(
      "legend",
      isTimed && [legendKey("kernels", "kernels"), legendKey("copies", "copies and memsets, on top")],
      tracks.some((track) => !track.kernels) && legendKey("launches", "launches, counted and not timed"),
    ),
    report.activity.flatMap((activity) => [
      report.runs.length > 1 && html("h3", {}, `Run ${activity.run}`),
      ...activity.tracks.map((track) => trackRow(track, activity, top)),
      timeAxis(activity.startNs, activity.binNs * (activity.tracks[0]?.launches.length ?? 1)),
    ]),
    aside(
      "Time counts from the first launch, as --from and --to do.",
      !report.tool &&
        report.kernels.some(({ configurations }) => configurations.some(isMeasured)) &&
        " Reading counters pauses the program, which shows as gaps.",
      top > 1 && " Work that overlaps adds up to more than 100%.",
      report.omittedTracks > 0 &&
        ` ${count(report.omittedTracks)} more are not drawn; --format perfetto has all.`,
    ),
  );
  section.classList.toggle("crowded", tracks.length > 4);
  return section;
}
