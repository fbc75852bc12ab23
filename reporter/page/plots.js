// The pictures of one launch configuration.

import { html, svg } from "./dom.js";
import { axisDurations, count, counted, duration, percent } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { Curve, Histogram, Residency, Waves } from "./model.d.ts" */

// The drawing area inside a plot's viewBox.
export const FRAME = { width: 320, height: 164, left: 40, right: 308, top: 18, bottom: 142 };

/** @param {number} fraction */
export const plotX = (fraction) => FRAME.left + fraction * (FRAME.right - FRAME.left);
/** @param {number} fraction */
export const plotY = (fraction) => FRAME.bottom - fraction * (FRAME.bottom - FRAME.top);

/**
 * @param {string} title
 * @param {string} caption What it shows, in words; also for those who cannot see it.
 * @param {...(Child | Child[])} content
 */
export function figure(title, caption, ...content) {
  return html("figure", {}, html("h4", {}, title), ...content, html("figcaption", {}, caption));
}

/**
 * @param {string} label
 * @param {[number, string][]} xTicks Each a fraction of the axis, and its text.
 * @param {[number, string][]} yTicks
 * @param {...(Child | Child[])} marks
 */
export function plot(label, xTicks, yTicks, ...marks) {
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${FRAME.width} ${FRAME.height}`, role: "img", "aria-label": label },
    yTicks.flatMap(([at, text]) => [
      svg("line", { class: "rule", x1: FRAME.left, x2: FRAME.right, y1: plotY(at), y2: plotY(at) }),
      svg("text", { x: FRAME.left - 6, y: plotY(at) + 3.5, "text-anchor": "end" }, text),
    ]),
    xTicks.map(([at, text]) =>
      svg(
        "text",
        {
          x: plotX(at) + (at > 0.95 ? 8 : 0),
          y: FRAME.bottom + 15,
          "text-anchor": at > 0.95 ? "end" : "middle",
        },
        text,
      ),
    ),
    ...marks,
  );
}

/**
 * A label beside a point, on the side that has room.
 * @param {number} x A fraction of the axis.
 * @param {number} y
 * @param {string} text
 */
export function pointLabel(x, y, text, isBelow = false) {
  return svg(
    "text",
    {
      class: "callout",
      x: plotX(x) + (x > 0.6 ? -6 : 6),
      y: plotY(y) + (isBelow && y > 0.15 ? 17 : -8),
      "text-anchor": x > 0.6 ? "end" : "start",
    },
    text,
  );
}

/** @type {[number, string][]} */
export const PERCENT_TICKS = [
  [0, "0"],
  [0.5, "50%"],
  [1, "100%"],
];

/**
 * @param {{ title: string, text: (value: number) => string, tick: number }} axis
 * @param {Curve} curve
 * @param {number} present
 * @param {Residency} residency
 */
export function occupancyCurve(axis, curve, present, { warps, maxWarps }) {
  const last = Math.max(curve.at(-1)?.[0] ?? 1, present, 1);
  const steps = curve
    .map(([value, stepWarps]) => `V${plotY(stepWarps / maxWarps)}H${plotX(value / last)}`)
    .join("");
  const start = `M${FRAME.left},${plotY((curve[0]?.[1] ?? 0) / maxWarps)}`;
  /** @type {[number, string][]} */
  const ticks = [[0, "0"]];
  let tick = axis.tick;
  while (last / tick > 4) tick *= 2;
  for (let value = tick; value <= last; value += tick) ticks.push([value / last, axis.text(value)]);

  const [x, y] = [present / last, warps / maxWarps];
  const here = `${axis.text(present)}: ${percent(y)}`;
  const better = curve.filter(([, stepWarps]) => stepWarps > warps);
  const nearest = better.sort(([a], [b]) => Math.abs(a - present) - Math.abs(b - present))[0];
  const onCurve = curve.find(([value]) => value >= present)?.[1] ?? warps;
  let caption = nearest
    ? `${axis.text(nearest[0])} would allow ${percent(nearest[1] / maxWarps)}.`
    : "No other value allows more.";
  if (onCurve !== warps) caption = "The driver counts other blocks than this curve, which knows no barriers.";
  return figure(
    axis.title,
    caption,
    plot(
      `Occupancy against ${axis.title}, now ${here}`,
      ticks,
      PERCENT_TICKS,
      svg("path", { class: "area", d: `${start}${steps}V${FRAME.bottom}H${FRAME.left}Z` }),
      svg("path", { class: "line", d: start + steps }),
      svg("line", { class: "guide", x1: plotX(x), x2: plotX(x), y1: plotY(y), y2: FRAME.bottom }),
      svg("circle", { class: "present", cx: plotX(x), cy: plotY(y), r: 4.5 }),
      pointLabel(x, y, here),
    ),
  );
}

/**
 * @param {Histogram} histogram
 * @param {{ minNs: number, medianNs: number, maxNs: number }} times
 * @param {string} caption
 */
export function durationPlot({ counts, isLogarithmic }, { minNs, medianNs, maxNs }, caption) {
  const most = Math.max(...counts, 1);
  const scale = isLogarithmic ? Math.log : Number;
  const isSingle = counts.length === 1;
  const median = isSingle ? 0.5 : (scale(medianNs) - scale(minNs)) / (scale(maxNs) - scale(minNs));
  const width = (FRAME.right - FRAME.left) / (isSingle ? 24 : counts.length);
  const bars = counts.map((number, bin) => {
    const height = Math.max(FRAME.bottom - plotY(number / most), 2);
    const x = isSingle ? plotX(0.5) - width / 2 : FRAME.left + bin * width;
    return (
      number > 0 &&
      svg(
        "rect",
        { class: "bar", x: x + 0.75, y: FRAME.bottom - height, width: width - 1.5, height, rx: 1.5 },
        svg("title", {}, counted(number, "launch", "launches")),
      )
    );
  });
  const middle = isLogarithmic ? Math.sqrt(minNs * maxNs) : (minNs + maxNs) / 2;
  const timesNs = isSingle ? [middle] : [minNs, middle, maxNs];
  let labels = timesNs.map((timeNs) => duration(timeNs));
  if (new Set(labels).size < labels.length) labels = axisDurations(timesNs, middle - minNs);
  /** @type {[number, string][]} */
  const ticks = labels.map((label, at) => [isSingle ? 0.5 : at / 2, label]);
  return figure(
    "Durations",
    caption + (isLogarithmic ? " The scale is logarithmic." : ""),
    plot(
      `Durations from ${duration(minNs)} to ${duration(maxNs)}`,
      ticks,
      [
        [0, "0"],
        [1, count(most)],
      ],
      bars,
      svg("line", {
        class: "guide",
        x1: plotX(median),
        x2: plotX(median),
        y1: FRAME.top - 4,
        y2: FRAME.bottom,
      }),
      pointLabel(median, 1, `median ${duration(medianNs)}`),
    ),
  );
}

/**
 * A band for each wave and a column for each SM, filled as high as the SM's places for blocks are taken.
 * @param {Waves} waves
 * @param {number} places Blocks an SM.
 */
export function wavePlot({ sms, whole, tail }, places) {
  const perWave = sms * places;
  const full = Array.from({ length: Math.min(whole, 3) }, (_, wave) => ({
    label: String(wave + 1),
    blocks: perWave,
  }));
  if (whole > 3) full.splice(1, 2, { label: "⋮", blocks: perWave }, { label: count(whole), blocks: perWave });
  const bands = tail > 0 ? [...full, { label: count(whole + 1), blocks: tail }] : full;
  const pitch = (FRAME.bottom - FRAME.top + 4) / bands.length;
  const height = pitch - 4;
  const firstTop = FRAME.bottom + 4 - pitch * bands.length;
  const columns =
    sms > 200
      ? ""
      : Array.from(
          { length: sms - 1 },
          (_, sm) => `M${plotX((sm + 1) / sms)},${firstTop}V${FRAME.bottom}`,
        ).join("");
  const marks = bands.flatMap(({ label, blocks }, band) => {
    const bottom = firstTop + band * pitch + height;
    /** @param {number} taken */
    const level = (taken) => bottom - (taken / places) * height;
    const each = Math.floor(blocks / sms);
    return [
      svg("rect", {
        class: "idle",
        x: FRAME.left,
        y: bottom - height,
        width: FRAME.right - FRAME.left,
        height,
      }),
      svg("path", {
        class: "bar",
        d: `M${FRAME.left},${bottom}V${level(each + (blocks % sms > 0 ? 1 : 0))}H${plotX((blocks % sms) / sms)}V${level(each)}H${FRAME.right}V${bottom}Z`,
      }),
      svg("text", { x: FRAME.left - 6, y: bottom - height / 2 + 3.5, "text-anchor": "end" }, label),
    ];
  });
  const idle = tail > 0 ? `${percent(1 - tail / perWave)} of wave ${count(whole + 1)} is idle` : "";
  const waves = whole + tail / perWave;
  let caption = `${waves.toFixed(waves < 100 ? 2 : 0)} waves of ${count(perWave)} blocks. `;
  caption +=
    tail === 0 ? "The last is full." : `${whole > 0 ? "The last" : "The grid"} has ${counted(tail, "block")}`;
  if (tail > 0) caption += tail < sms ? `, so ${counted(sms - tail, "SM has", "SMs have")} none.` : ".";
  return figure(
    "Waves over the SMs",
    `${caption} A model: real blocks do not end together.`,
    plot(
      caption,
      [
        [0, "SM 1"],
        [0.5, idle],
        [1, String(sms)],
      ],
      [],
      marks,
      svg("path", { class: "gaps", d: columns }),
    ),
  );
}
