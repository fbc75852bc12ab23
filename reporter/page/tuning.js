// What `tune` measured: the time of every shape that it tried, beside the occupancy of each.

import { box, html, refill, svg } from "./dom.js";
import { UNKNOWN, counted, duration, percent, ratioText } from "./format.js";
import { PERCENT_TICKS, figure, plot, plotX, plotY, pointLabel } from "./plots.js";
import { gainSource, ratioOf, rulesOf } from "./rules.js";
import { dataTable, numberColumn } from "./table.js";
import { aside, card, tag } from "./widgets.js";

/** @import { Report, Rule, Search, Trial } from "./model.d.ts" */

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {(trial: Trial) => number | undefined} of
 * @property {(value: number | undefined) => string} text
 * @property {(value: number) => number} merit From 0 to 1 for the best.
 * @property {number} top
 * @property {[number, string][]} ticks
 * @property {string} kind
 */

/** @param {Trial[]} trials */
function fastestOf(trials) {
  return trials.reduce((best, trial) =>
    (trial.durationNs ?? Infinity) < (best.durationNs ?? Infinity) ? trial : best,
  );
}

/** @param {Trial} trial */
function trialText({ grid, blockText, carveOutPercent }) {
  return `<<<${grid}, ${blockText}>>>${carveOutPercent === undefined ? "" : `, carve-out ${carveOutPercent}%`}`;
}

/**
 * @param {Trial} trial
 * @param {Search} search
 */
function speedup({ durationNs }, { trials: [original] }) {
  return durationNs && original.durationNs ? original.durationNs / durationNs : undefined;
}

/**
 * The fastest trial of each block, which may have had several grids.
 * @param {Search} search
 */
function byBlock({ trials }) {
  /** @type {Map<string, Trial>} */
  const best = new Map();
  for (const trial of trials)
    best.set(trial.blockText, fastestOf([best.get(trial.blockText) ?? trial, trial]));
  return [...best.values()];
}

/**
 * @param {Measure} measure
 * @param {Search} search
 */
function trialCurve({ title, of, text, top, ticks, kind }, search) {
  const points = byBlock(search).sort((a, b) => a.block[0] - b.block[0]);
  const [least, most] = [Math.log2(points[0]?.block[0] ?? 1), Math.log2(points.at(-1)?.block[0] ?? 1)];
  /** @param {number} threads */
  const along = (threads) =>
    most > least ? 0.03 + (0.92 * (Math.log2(threads) - least)) / (most - least) : 0.5;
  /** @type {[number, string][]} */
  const xTicks = [];
  for (let power = Math.ceil(least); power <= most; ++power)
    xTicks.push([along(2 ** power), String(2 ** power)]);
  /** @param {Trial} trial */
  const place = (trial) => ({ cx: plotX(along(trial.block[0])), cy: plotY((of(trial) ?? 0) / top) });
  const [original, fastest] = [search.trials[0], fastestOf(search.trials)];
  const known = points.filter((trial) => of(trial) !== undefined);
  return plot(
    `${title} against threads a block`,
    xTicks,
    ticks,
    svg("polyline", {
      class: `line ${kind}`,
      points: known
        .map(place)
        .map(({ cx, cy }) => `${cx},${cy}`)
        .join(" "),
    }),
    points.map((trial) => {
      const { cx, cy } = place(trial);
      const hint = svg(
        "title",
        {},
        `${trial.blockText}: ${of(trial) === undefined ? (trial.failure ?? UNKNOWN) : text(of(trial))}`,
      );
      return of(trial) === undefined
        ? svg("path", { class: "failed", d: `M${cx - 3},${cy - 3}l6,6m0,-6l-6,6` }, hint)
        : svg("circle", { class: `dot ${kind}`, cx, cy, r: 2.5 }, hint);
    }),
    of(original) !== undefined && svg("circle", { class: "original", ...place(original), r: 5.5 }),
    of(fastest) !== undefined && [
      svg("circle", { class: "present", ...place(fastest), r: 4.5 }),
      pointLabel(along(fastest.block[0]), (of(fastest) ?? 0) / top, `fastest: ${text(of(fastest))}`, true),
    ],
  );
}

/**
 * @param {Measure} measure
 * @param {Search} search
 */
function trialHeatMap({ title, of, text, merit, kind }, search) {
  const trials = byBlock(search);
  /** @param {Trial} trial */
  const rowOf = ({ block: [, y, z] }) => (z === 1 ? String(y) : `${y}x${z}`);
  const columns = [...new Set(trials.map(({ block }) => block[0]))].sort((a, b) => a - b);
  const rows = [
    ...new Set([...trials].sort((a, b) => a.block[2] - b.block[2] || a.block[1] - b.block[1]).map(rowOf)),
  ];
  const fastest = fastestOf(search.trials);
  /** @param {Trial | undefined} trial */
  const cell = (trial) => {
    if (!trial) return html("td");
    const value = of(trial);
    const marks = [
      kind,
      trial.blockText === search.trials[0].blockText && "original",
      trial.blockText === fastest.blockText && "fastest",
    ];
    return html(
      "td",
      {
        class: marks.filter(Boolean).join(" "),
        title: `${trial.blockText} ${trial.failure ?? ""}`,
        style: `--merit:${value === undefined ? 0 : merit(value).toFixed(2)}`,
      },
      value === undefined && trial.failure ? "×" : text(value),
    );
  };
  return box(
    "scroller",
    html(
      "table",
      { class: "heat", "aria-label": `${title} by block` },
      html(
        "tr",
        {},
        html("th", {}, "y \\ x"),
        columns.map((x) => html("th", { scope: "col" }, String(x))),
      ),
      rows.map((row) =>
        html(
          "tr",
          {},
          html("th", { scope: "row" }, row),
          columns.map((x) => cell(trials.find((trial) => trial.block[0] === x && rowOf(trial) === row))),
        ),
      ),
    ),
  );
}

/** @param {Search} search */
function partingText(search) {
  const timed = search.trials.filter((trial) => trial.durationNs !== undefined);
  if (timed.length === 0) return "No shape could be timed.";
  const fastest = fastestOf(timed);
  const lead = `Replayed alone, the fastest shape is ${trialText(fastest)}, with ${duration(fastest.durationNs)}`;
  if (fastest.occupancy === undefined) return `${lead}.`;
  const highest = Math.max(...timed.map(({ occupancy = 0 }) => occupancy));
  if (fastest.occupancy >= highest)
    return `${lead} at ${percent(highest)} occupancy, and none that ran has more.`;
  const fullest = fastestOf(timed.filter(({ occupancy }) => occupancy === highest));
  return `${lead} at ${percent(fastest.occupancy)} occupancy. The best with ${percent(highest)} is ${trialText(fullest)}, and takes ${duration(fullest.durationNs)}.`;
}

/** @param {Search} search */
function trialTable(search) {
  return dataTable({
    label: "Trials",
    rows: search.trials,
    columns: [
      {
        title: "Shape",
        kind: "name",
        key: (row) => row.blockText,
        rises: true,
        cell: (row) => [trialText(row), row === search.trials[0] && tag("original")],
      },
      {
        title: "Time",
        kind: "number",
        key: (row) => row.durationNs,
        rises: true,
        cell: (row) => (row.failure ? tag(row.failure, "bad") : duration(row.durationNs)),
      },
      { title: "Speed-up", kind: "number wide", cell: (row) => ratioText(speedup(row, search)) },
      numberColumn("Occupancy", "", (row) => row.occupancy, percent),
    ],
  }).element;
}

/**
 * @param {Search} search
 * @param {Rule[]} rules Of its launch.
 */
export function searchView(search, rules) {
  // A carve-out has no known occupancy, so those trials are only in the table.
  const [first, ...rest] = search.trials;
  const plain = rest.filter((trial) => trial.carveOutPercent === undefined);
  /** @type {Search} */
  const shapes = { ...search, trials: [first, ...plain] };
  const { trials } = shapes;
  const longest = Math.max(...[trials[0], ...byBlock(shapes)].map(({ durationNs = 0 }) => durationNs), 1);
  const shortest = fastestOf(trials).durationNs ?? 1;
  /** @type {Measure[]} */
  const measures = [
    {
      title: "Measured time",
      of: (trial) => trial.durationNs,
      text: duration,
      merit: (value) => (shortest / Math.max(value, 1)) ** 3,
      kind: "time",
      top: longest,
      ticks: [
        [0, "0"],
        [0.5, duration(longest / 2)],
        [1, duration(longest)],
      ],
    },
    {
      title: "Theoretical occupancy",
      of: (trial) => trial.occupancy,
      text: percent,
      merit: (value) => value ** 2,
      kind: "fill",
      top: 1,
      ticks: PERCENT_TICKS,
    },
  ];
  const isFlat = trials.every(({ block: [, y, z] }) => y === 1 && z === 1);
  const caption =
    (isFlat
      ? "By threads a block. The ring is the original."
      : "By block. Stronger is better; the fastest is boxed, and the original dashed.") +
    (trials.some(({ failure }) => failure) ? " × failed." : "");
  return box(
    "search",
    html("p", {}, partingText(search)),
    rules.some(({ hasNewCode }) => hasNewCode) &&
      html(
        "p",
        {},
        "These trials are of the kernel’s original code. The recompiled code’s times are not drawn.",
      ),
    box(
      "figures beside",
      measures.map((measure) =>
        figure(measure.title, caption, (isFlat ? trialCurve : trialHeatMap)(measure, shapes)),
      ),
    ),
    html(
      "details",
      {},
      html("summary", {}, counted(search.trials.length, "trial"), search.device && ` on ${search.device}`),
      trialTable(search),
    ),
  );
}

/** @param {Rule[]} rules Of one launch. */
function ruleLines(rules) {
  if (rules.length === 0) return tag("none");
  return rules.map((rule, at) =>
    box(
      "rule-line",
      tag(`${rule.evidence}${rule.isEnabled ? "" : ", off"}`, rule.isEnabled ? "good" : "plain"),
      ` ${at > 0 && rule.isEnabled ? "otherwise " : ""}${rule.briefChange}`,
      rule.gain && html("small", {}, ` ${ratioText(ratioOf(rule.gain))} ${gainSource(rule)}`),
    ),
  );
}

/** @param {Report} report */
export function tuningCard({ plan, kernels }) {
  const first = plan?.searches[0];
  if (!plan || !first) return undefined;
  const recorded = new Set(kernels.map(({ mangled_name }) => mangled_name));
  let chosen = first;
  const view = html("div", {}, searchView(first, rulesOf(plan, first)));
  /** @param {Search} search */
  const choose = (search) => refill(view, searchView((chosen = search), rulesOf(plan, search)));
  /** @param {Search} search */
  const gain = (search) => speedup(fastestOf(search.trials), search);
  return card(
    "tuning",
    "The shapes that tune tried",
    dataTable({
      label: "Searches",
      rows: plan.searches,
      pageRows: 8,
      choose,
      isChosen: (row) => row === chosen,
      columns: [
        {
          title: "Kernel",
          kind: "name",
          key: (row) => row.name,
          rises: true,
          cell: (row) =>
            html(
              "div",
              {},
              html("button", { type: "button", class: "link" }, row.name),
              !recorded.has(row.mangledName) && tag("not in this report", "warn"),
            ),
        },
        { title: "Original", kind: "number wide", cell: (row) => trialText(row.trials[0]) },
        { title: "Trials", kind: "number wider", cell: (row) => String(row.trials.length) },
        { title: "Fastest", kind: "words wide", cell: (row) => trialText(fastestOf(row.trials)) },
        { title: "In one replay", kind: "number muted wide", key: gain, cell: (row) => ratioText(gain(row)) },
        { title: "Rules", kind: "words", cell: (row) => ruleLines(rulesOf(plan, row)) },
      ],
    }).element,
    aside(
      "A replay runs one launch alone, and can show more than a program gains. Whole runs are what counts.",
      plan.rules.some(({ hasNewCode }) => hasNewCode) &&
        " The fastest shape and its replay are of the original code. New code runs where its conditions hold.",
    ),
    view,
  );
}
