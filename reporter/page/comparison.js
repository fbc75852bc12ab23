// The page of `warpwise compare`.

import { box, html, svg } from "./dom.js";
import { UNKNOWN, count, counted, duration, percent, ratioText, sentence } from "./format.js";
import { dataTable, filterBar, numberColumn } from "./table.js";
import { aside, card, checkList, gauge, legendKey, meter, sign, tag } from "./widgets.js";

/** @import { Comparison, Outcome, Result } from "./model.d.ts" */
/** @import { Column } from "./table.js" */
/** @import { View } from "./main.js" */
/** @import { Tone } from "./widgets.js" */

/** @type {Record<Outcome, Tone>} */
const OUTCOME_TONES = { pass: "good", unsure: "warn", fail: "bad" };
const TOP_RESULTS = 4;

/**
 * A kernel that is too small to fail the comparison passes even if its verdict is unsure.
 * @param {Result} result
 */
const isChangedOrUnsure = ({ isNotable, verdict }) => isNotable || verdict === "unsure";

/** @param {Result} result */
function markedRatio({ ratio, isBaseSampled, isNewSampled }) {
  return ratioText(ratio) + (isBaseSampled || isNewSampled ? "*" : "");
}

/** @param {Comparison} comparison */
const hasSamples = ({ total }) => total?.isBaseSampled || total?.isNewSampled;

/** @param {Result} result */
function verdictTag({ outcome, verdict }) {
  if (outcome === "fail") return tag(verdict === "slower" ? "fails: slower" : "fails", "bad");
  return outcome === "unsure" ? tag("unsure", "warn") : tag(verdict, verdict === "faster" ? "good" : "plain");
}

/**
 * @param {Result} result
 * @param {number} longestNs
 */
function beforeAndAfter({ base_ns, new_ns, isBaseSampled, isNewSampled }, longestNs) {
  return box(
    "pair-bars",
    gauge(meter([(base_ns ?? 0) / longestNs, "rest"]), duration(base_ns, isBaseSampled)),
    gauge(meter([(new_ns ?? 0) / longestNs, "kernels"]), html("b", {}, duration(new_ns, isNewSampled))),
  );
}

/**
 * The ratio and its interval on a logarithmic scale, over the band that the threshold allows.
 * @param {Result} result
 * @param {number} threshold
 * @param {number} reach The ratio at the right edge.
 */
function intervalPlot(result, threshold, reach) {
  const { ratio: middle, interval, outcome, verdict } = result;
  if (!middle || !interval) return UNKNOWN;
  /** @param {number} value */
  const at = (value) => 70 + 64 * Math.max(-1, Math.min(Math.log(value) / Math.log(reach), 1));
  const [low, high] = interval;
  const tone = outcome === "pass" && verdict !== "faster" ? "plain" : OUTCOME_TONES[outcome];
  return html(
    "span",
    { class: "gauge" },
    svg(
      "svg",
      { class: `interval ${tone}`, viewBox: "0 0 140 24", "aria-hidden": "true" },
      svg("rect", {
        x: at(1 / (1 + threshold)),
        width: at(1 + threshold) - at(1 / (1 + threshold)),
        y: 0,
        height: 24,
      }),
      svg("path", { class: "unity", d: "M70,0V24" }),
      svg("path", { d: `M${at(low)},12H${at(high)}` }),
      svg("circle", { cx: at(middle), cy: 12, r: 4 }),
    ),
    html(
      "span",
      {},
      html("b", {}, markedRatio(result)),
      html("small", {}, ` ${low.toFixed(2)} to ${high.toFixed(2)}`),
    ),
  );
}

/** @param {Result} result */
function contrastDetails({ label, name, contrasts }) {
  const details = html("details", {}, html("summary", {}, label));
  details.addEventListener(
    "toggle",
    () =>
      details.append(
        html("pre", {}, name),
        dataTable({
          label: "Before and after",
          rows: contrasts.filter(([, base, changed]) => base || changed),
          columns: [
            {
              title: "",
              kind: "name",
              cell: ([figure, base, changed]) => [
                figure,
                base !== "" && changed !== "" && base !== changed && tag("changed", "warn"),
              ],
            },
            { title: "Base", kind: "number", cell: ([, base]) => base || UNKNOWN },
            { title: "New", kind: "number", cell: ([, , changed]) => changed || UNKNOWN },
          ],
        }).element,
      ),
    { once: true },
  );
  return details;
}

/**
 * @param {Comparison} comparison
 * @param {Result[]} kernels
 * @param {string} title Of the first column.
 */
function resultsTable({ threshold, total }, kernels, title) {
  const longestNs = kernels.reduce((most, { base_ns = 0, new_ns = 0 }) => Math.max(most, base_ns, new_ns), 1);
  const widest = kernels.reduce(
    (most, { interval: [low, high] = [1, 1] }) => Math.max(most, high, 1 / low),
    1 + 3 * threshold,
  );
  const reach = Math.max(Math.min(widest, 2), 1.01);
  /** @type {Column<Result>[]} */
  const columns = [
    {
      title,
      kind: "name",
      key: (row) => row.label,
      rises: true,
      cell: (row) => [
        row.name ? contrastDetails(row) : row.label,
        isChangedOrUnsure(row) && row.cause && aside(sentence(row.cause)),
      ],
    },
    { title: "Verdict", key: (row) => `${row.outcome} ${row.verdict}`, rises: true, cell: verdictTag },
    {
      title: "Base and new",
      kind: "times wide",
      key: ({ base_ns = 0, new_ns = 0 }) => new_ns - base_ns,
      cell: (row) => beforeAndAfter(row, longestNs),
    },
    {
      title: "Ratio",
      kind: "ratio",
      key: (row) => row.ratio,
      cell: (row) => intervalPlot(row, threshold, reach),
    },
    numberColumn("Share", "wider", (row) => row.share, percent),
  ];
  return dataTable({ label: `${title}s`, rows: kernels, columns: total ? columns : columns.slice(0, 2) });
}

/** @param {Comparison} comparison */
function runCard(comparison) {
  return (
    comparison.run.length > 0 &&
    card("run", "The whole run", resultsTable(comparison, comparison.run, "Check").element)
  );
}

/** @param {Comparison} comparison */
function resultsCard(comparison) {
  const { kernels } = comparison;
  const table = resultsTable(comparison, kernels, "Kernel");
  return card(
    "kernels",
    `Kernels (${count(kernels.length)})`,
    filterBar(table, (row) => `${row.label} ${row.name}`, {
      label: "Changed or unsure",
      holds: isChangedOrUnsure,
    }),
    table.element,
    comparison.total &&
      box(
        "legend",
        legendKey("rest", "base, above"),
        legendKey("kernels", "new, below"),
        "A ratio has its interval, over the band of the threshold. Right is slower.",
        hasSamples(comparison) && " * from a sample of launches.",
      ),
  );
}

/** @param {Comparison} comparison */
function verdictCard({ outcome, reason, total, run, kernels }) {
  const grave = [...run, ...(total ? [total] : []), ...kernels].filter(
    (result) => result.outcome !== "pass" && result.outcome === outcome,
  );
  return card(
    "verdict",
    "The verdict",
    html(
      "p",
      { class: `headline ${OUTCOME_TONES[outcome]}` },
      html("b", {}, outcome.toUpperCase()),
      ` ${reason}`,
    ),
    html(
      "ul",
      { class: "checks" },
      grave
        .slice(0, TOP_RESULTS)
        .map((result) =>
          html(
            "li",
            {},
            sign(OUTCOME_TONES[outcome]),
            html(
              "div",
              {},
              html("b", {}, result.label),
              result.ratio !== undefined && ` ${markedRatio(result)}`,
              result.cause && aside(sentence(result.cause)),
            ),
          ),
        ),
    ),
    grave.length > TOP_RESULTS && aside(`${count(grave.length - TOP_RESULTS)} more are in the table.`),
  );
}

/** @param {Comparison} comparison */
function totalCard({ total }) {
  if (!total) return undefined;
  const { ratio, interval, base_ns = 0, new_ns = 0 } = total;
  return card(
    "total",
    "GPU time a run",
    html(
      "p",
      { class: "headline" },
      html("b", {}, ratio ? markedRatio(total) : "Not timed"),
      interval && ` ${interval[0].toFixed(2)} to ${interval[1].toFixed(2)} `,
      verdictTag(total),
    ),
    html(
      "dl",
      { class: "bars" },
      html("dt", {}, "base"),
      html(
        "dd",
        {},
        gauge(
          meter([base_ns / Math.max(base_ns, new_ns, 1), "rest"]),
          duration(total.base_ns, total.isBaseSampled),
        ),
      ),
      html("dt", {}, "new"),
      html(
        "dd",
        {},
        gauge(
          meter([new_ns / Math.max(base_ns, new_ns, 1), "kernels"]),
          duration(total.new_ns, total.isNewSampled),
        ),
      ),
    ),
    total.cause && aside(sentence(total.cause)),
  );
}

/** @param {Comparison} comparison */
function methodCard(comparison) {
  const { total, base_runs, new_runs, threshold, noise_floor, ignored_kernels: ignored, notes } = comparison;
  /** @param {number} fraction */
  const exactly = (fraction) => `${Number((fraction * 100).toPrecision(6))}%`;
  /** @type {[Tone, string, string][]} */
  const checks = [
    [
      "plain",
      `${counted(base_runs, "base run")}, ${counted(new_runs, "new run")}`,
      `Each is taken to vary by at least ${exactly(noise_floor)}.`,
    ],
    [
      "plain",
      `Threshold ${exactly(threshold)}`,
      "A slowdown fails if it is past this, and beyond the noise.",
    ],
  ];
  if (!total)
    checks.splice(0, 2, [
      "plain",
      "Compiled code",
      "The figures are the compiler’s. Nothing was run or timed.",
    ]);
  if (hasSamples(comparison))
    checks.push(["warn", "Times are sampled (*)", "Every launch is counted, and only some are timed."]);
  if (ignored > 0)
    checks.push([
      "warn",
      `${counted(ignored, "kernel is", "kernels are")} ignored`,
      "The configuration file says so.",
    ]);
  for (const note of notes) checks.push(["warn", "Note", `${note}.`]);
  return card("trust", "How far to trust it", checkList(checks));
}

/**
 * @param {Comparison} comparison
 * @returns {View}
 */
export function comparisonView(comparison) {
  return {
    title: comparison.changed,
    facts: [`against ${comparison.base}`],
    content: [
      box(
        comparison.total ? "overview" : "overview pair",
        verdictCard(comparison),
        totalCard(comparison),
        methodCard(comparison),
      ),
      runCard(comparison),
      resultsCard(comparison),
    ],
  };
}
