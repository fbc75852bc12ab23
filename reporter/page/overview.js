// The report's first screen: where the time went, what to change first, and how far to trust it.

import { box, html } from "./dom.js";
import { count, counted, duration, sentence, totalTime, weightOf } from "./format.js";
import { isAutotuning, isMeasured, shapeText } from "./kernel_rows.js";
import { planItem } from "./rules.js";
import { blocksOf, sentenceView } from "./sections.js";
import {
  adviceItem,
  adviceList,
  aside,
  card,
  checkList,
  copyLine,
  isSampled,
  meter,
  prose,
  shareText,
} from "./widgets.js";

/** @import { KernelRow } from "./kernel_rows.js" */
/** @import { Report, Table } from "./model.d.ts" */
/** @import { Tone } from "./widgets.js" */
/** @typedef {(kernel: number, configuration?: number) => void} Open */

/** The sections whose content is in these cards. */
export const OVERVIEW_SECTIONS = ["time", "no-kernels", "losses", "notes"];

const TOP_KERNELS = 7;
const TOP_ADVICE = 2;

/** @type {Record<Report["mode"], [Tone, string, string]>} */
const MODES = {
  full: ["good", "Times are measured", "By CUPTI, on the GPU."],
  light: ["warn", "Times are sampled (*)", "The light mode counts every launch and times some."],
  mixed: [
    "warn",
    "Times are of mixed kinds",
    "The recording was not made in one mode throughout. Sampled times have a *.",
  ],
  log: ["plain", "Times are from a log", "A CUDA_PROFILE log has only the columns that were asked for."],
  imported: ["plain", "Times are another profiler’s", "Its own cost is in them."],
  none: ["warn", "Nothing was timed", "No process started CUDA."],
};

/** @type {[Tone, string, string]} */
const SAMPLED_GRAPHS = [
  "warn",
  "Times in graphs are sampled (*)",
  "Each launch of a graph is timed whole. Its kernels are all counted, and some are timed.",
];

/**
 * The kernels or, where there is room for all of them, their configurations.
 * @param {KernelRow[]} rows
 * @param {Open} open
 */
function kernelParts(rows, open) {
  const hasRoom = rows.reduce((sum, { kernel }) => sum + kernel.configurations.length, 0) <= TOP_KERNELS;
  return rows.flatMap(({ kernel: { short_name: name, configurations }, index, times }) =>
    hasRoom && configurations.length > 1
      ? configurations.map((part, place) => ({
          times: part,
          name: `${name} ${shapeText(part)}`,
          click: () => open(index, place),
        }))
      : [{ times, name, click: () => open(index) }],
  );
}

/**
 * @param {Report} report
 * @param {KernelRow[]} rows
 * @param {Open} open
 */
function kernelTimeCard(report, rows, open) {
  const programs = rows.filter(({ kernel }) => !isAutotuning(kernel));
  const parts = [
    ...kernelParts(programs, open),
    ...report.graphs.map((graph) => ({
      times: graph,
      name: `graph ${graph.graph} (${counted(graph.kernels, "kernel")})`,
      click: undefined,
    })),
  ]
    .filter(({ times }) => weightOf(times) > 0)
    .sort((a, b) => weightOf(b.times) - weightOf(a.times));
  const top = parts.slice(0, TOP_KERNELS);
  const restNs = report.weightNs - top.reduce((sum, { times }) => sum + weightOf(times), 0);
  const hasRest = parts.length > top.length || programs.length < rows.length || report.omitted_kernels > 0;
  /**
   * @param {HTMLElement} name
   * @param {string} time
   * @param {number} weightNs
   * @param {string} kind
   */
  const item = (name, time, weightNs, kind) =>
    html(
      "li",
      {},
      name,
      html("small", {}, time),
      html("b", {}, shareText(report, weightNs / report.weightNs)),
      meter([weightNs / report.weightNs, kind]),
    );
  return card(
    "time",
    "Where the GPU time went",
    html(
      "p",
      { class: "headline" },
      html("b", {}, report.gpu_ns === undefined ? "Not timed" : duration(report.gpu_ns, isSampled(report))),
      `${isSampled(report) ? " from samples of" : " in"} ${counted(report.launches, "launch", "launches")}`,
    ),
    html(
      "ol",
      { class: "shares" },
      top.map(({ name, times, click }) =>
        item(
          click ? html("button", { type: "button", class: "link", click }, name) : html("span", {}, name),
          totalTime(times),
          weightOf(times),
          "kernels",
        ),
      ),
      hasRest &&
        restNs > 0 &&
        item(
          html(
            "span",
            { class: "muted" },
            report.omitted_kernels > 0 ? "all others" : `${count(parts.length - top.length)} others`,
          ),
          duration(restNs, isSampled(report)),
          restNs,
          "rest",
        ),
    ),
  );
}

/**
 * @param {Report} report
 * @param {Table} table Its cells are a label, a time, a share and a remark.
 */
function accountCard(report, { columns, rows }) {
  return card(
    "time",
    columns[0]?.title ?? "",
    html(
      "p",
      { class: "headline" },
      html("b", {}, duration(rows.reduce((sum, { cells: [, time] }) => sum + (time?.value ?? 0), 0))),
      report.isWholeRun ? " in all" : " from first to last GPU work",
    ),
    html(
      "ol",
      { class: "shares" },
      rows.map(({ cells: [label, time, share, remark], colour = "rest" }) =>
        html(
          "li",
          {},
          html("span", {}, label?.text, remark?.text && [" ", html("small", {}, remark.text)]),
          html("small", {}, duration(time?.value)),
          html("b", {}, share?.text),
          meter([share?.value ?? 0, colour]),
        ),
      ),
    ),
    aside(
      `${counted(report.launches, "launch", "launches")} in ${report.selection ? "this part of " : ""}the recording.`,
    ),
  );
}

/**
 * @param {Report} report
 * @param {Open} open
 */
function adviceCard(report, open) {
  const items = report.advice.map(({ kernel, configuration, line, finding }) =>
    adviceItem(
      report,
      finding,
      finding.isAboutRun || kernel === undefined
        ? html("b", {}, line ?? "The whole run")
        : [
            html(
              "button",
              { type: "button", class: "link", click: () => open(kernel, configuration) },
              report.kernels[kernel]?.short_name,
            ),
            line && html("small", {}, `\u00a0at ${line}`),
          ],
    ),
  );
  const unlisted = report.adviceCount - items.length;
  const measured = planItem(report.plan);
  if (measured) items.unshift(measured);
  return card(
    "advice",
    "What to change first",
    (report.adviceCount > 0 || !measured) &&
      report.adviceLead &&
      html("p", { class: "headline" }, prose(report.adviceLead)),
    adviceList(items.slice(0, TOP_ADVICE)),
    items.length > TOP_ADVICE &&
      html(
        "details",
        {},
        html("summary", {}, `${count(items.length + unlisted - TOP_ADVICE)} more`),
        adviceList(items.slice(TOP_ADVICE)),
        unlisted > 0 && aside(`The other ${count(unlisted)} are with their kernels.`),
      ),
    box(
      "footnotes",
      report.whyLittleAdvice.map((reason) => aside(`${reason}.`)),
      report.adviceCount > 0 && aside("“At most” is a bound, and “may save” is a model’s best case."),
      !report.plan &&
        report.advice.some(({ finding }) => finding.block) &&
        report.tuneCommand && [aside("To measure what another shape gains:"), copyLine(report.tuneCommand)],
    ),
  );
}

/**
 * @param {Report} report
 * @returns {[Tone, string, string][]}
 */
function occupancyTrust(report) {
  const configurations = report.kernels.flatMap((kernel) => kernel.configurations);
  const measured = configurations.filter(isMeasured);
  const reasons = [
    ...new Set(configurations.map(({ why_not_measured }) => why_not_measured).filter(Boolean)),
  ].join("; ");
  if (configurations.length === 0) return [];
  if (measured.length === configurations.length)
    return [["good", "Occupancy is measured", "From the GPU's own counters, for every configuration."]];
  if (configurations.every(({ achieved_source }) => !achieved_source))
    return [["plain", "Achieved occupancy is unknown", sentence(reasons)]];
  if (measured.length === 0) return [["warn", "Occupancy is estimated (~)", sentence(reasons)]];
  return [
    [
      "warn",
      "Occupancy is partly estimated (~)",
      `Measured for ${count(measured.length)} of ${count(configurations.length)} configurations. For the rest, ${reasons}.`,
    ],
  ];
}

/** @param {Report} report */
function trustCard(report) {
  /** @type {[Tone, string, string][]} */
  const checks = [];
  if (report.why_incomplete.length > 0)
    checks.push([
      report.running ? "warn" : "bad",
      report.running ? "The job is still running" : "The recording is incomplete",
      report.why_incomplete.map((reason) => `${reason}.`).join(" "),
    ]);
  if (report.losses.length > 0)
    checks.push(["bad", "Something was lost", report.losses.map(sentence).join(" ")]);
  if (report.selection)
    checks.push([
      "warn",
      "Only a part of the run",
      `Because of --from or --to, this is ${report.selection}.`,
    ]);
  if (checks.length === 0)
    checks.push(
      report.partial || report.window
        ? ["warn", "Whole, but only a part", "Nothing in these files was lost."]
        : ["good", "Complete", "Nothing was cut or lost."],
    );
  const status = report.runs.at(-1)?.exit_status;
  if (status) checks.push(["bad", "The program failed", `Its exit status was ${status}.`]);
  if (report.launches > 0 || report.mode === "none")
    checks.push(report.sampled_graphs ? SAMPLED_GRAPHS : MODES[report.mode], ...occupancyTrust(report));
  const untimed = report.kernels
    .flatMap((kernel) => kernel.configurations)
    .reduce((sum, times) => sum + times.launches - times.timed_launches, 0);
  if (untimed > 0 && !isSampled(report)) {
    checks.push([
      "warn",
      `${counted(untimed, "launch has", "launches have")} no duration`,
      report.tool ? "The file lacks it." : "That happens when a program exits without waiting for the GPU.",
    ]);
  }
  if (report.omitted_kernels > 0)
    checks.push([
      "plain",
      "Filtered",
      `--top or --kernel left out ${counted(report.omitted_kernels, "configuration")}.`,
    ]);
  return card(
    "trust",
    "How far to trust it",
    checkList(checks),
    box("footnotes", blocksOf(report, "notes").map(sentenceView)),
  );
}

/** @param {Report} report */
function emptyCard(report) {
  const [fact, heading, ...causes] = blocksOf(report, "no-kernels");
  return card(
    "time",
    "Where the GPU time went",
    html("p", { class: "headline" }, html("b", {}, fact?.text)),
    heading && [
      html("h3", {}, heading.text),
      html(
        "ul",
        { class: "causes" },
        causes.map(({ text }) => html("li", {}, prose(text ?? ""))),
      ),
    ],
  );
}

/**
 * @param {Report} report
 * @param {KernelRow[]} rows
 * @param {Open} open
 */
export function overview(report, rows, open) {
  if (rows.length === 0) return box("overview pair", emptyCard(report), trustCard(report));
  const account = blocksOf(report, "time")[0]?.table;
  return box(
    "overview",
    account ? accountCard(report, account) : kernelTimeCard(report, rows, open),
    adviceCard(report, open),
    trustCard(report),
  );
}
