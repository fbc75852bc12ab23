// The page of `warpwise report`.

import { activityCard } from "./activity.js";
import { html } from "./dom.js";
import { UNKNOWN, bytes, count, counted, duration, medianTime, ratioText, totalTime } from "./format.js";
import { inCommon, kernelRow } from "./kernel_rows.js";
import { kernelSheet } from "./kernel_sheet.js";
import { linesCard } from "./lines.js";
import { overview } from "./overview.js";
import { rulesCard } from "./rules.js";
import { dataTable, filterBar } from "./table.js";
import { stepCard } from "./timeline.js";
import { tuningCard } from "./tuning.js";
import { aside, card, gauge, legendKey, meter, occupancyGauge, shareText, sign, tag } from "./widgets.js";

/** @import { KernelRow } from "./kernel_rows.js" */
/** @import { Report } from "./model.d.ts" */
/** @import { View } from "./main.js" */

/**
 * @param {Report} report
 * @param {number | undefined} timeNs
 */
function shareGauge(report, timeNs) {
  return timeNs
    ? gauge(meter([timeNs / report.weightNs, "kernels"]), shareText(report, timeNs / report.weightNs))
    : UNKNOWN;
}

/**
 * @param {Report} report
 * @param {KernelRow[]} rows
 * @param {(kernel: number) => void} open
 */
function kernelsCard(report, rows, open) {
  /** @param {KernelRow} row */
  const registers = ({ kernel }) => kernel.configurations[0]?.registers;
  /** @param {KernelRow} row */
  const mean = ({ times }) =>
    times.totalNs === undefined
      ? undefined
      : times.totalNs / (times.timing === "exact" ? times.timed : times.launches);
  /** @param {KernelRow} row Its costliest configuration's. */
  const bottleneck = ({ kernel }) =>
    kernel.configurations.reduce((a, b) => (b.times.weightNs > a.times.weightNs ? b : a)).bottleneck?.title;
  const isByTime = rows.every((row, index) => row.times.weightNs <= (rows[index - 1] ?? row).times.weightNs);
  const table = dataTable({
    label: "Kernels",
    rows,
    pageRows: 25,
    sortedBy: isByTime ? "Time" : undefined,
    choose: (row) => open(row.index),
    columns: [
      {
        title: "Kernel",
        kind: "name",
        key: (row) => row.kernel.name,
        rises: true,
        cell: ({ kernel, hasAdvice }) =>
          html(
            "div",
            {},
            html("button", { type: "button", class: "link", title: kernel.name }, kernel.name),
            hasAdvice && tag("advice", "warn"),
            kernel.library && tag(kernel.library),
          ),
      },
      {
        title: "Time",
        kind: "number",
        key: (row) => row.times.weightNs,
        cell: (row) => totalTime(row.times),
      },
      { title: "Share", kind: "share wide", cell: (row) => shareGauge(report, row.times.weightNs) },
      {
        title: "Launches",
        kind: "number wide",
        key: (row) => row.times.launches,
        cell: (row) => count(row.times.launches),
      },
      {
        title: "Mean",
        kind: "number wider",
        key: mean,
        cell: (row) =>
          mean(row) === undefined ? medianTime(row.times) : duration(mean(row), row.times.timing !== "exact"),
      },
      {
        title: "Shapes",
        kind: "number wider",
        key: (row) => row.kernel.configurations.length,
        cell: (row) => count(row.kernel.configurations.length),
      },
      {
        title: "Block",
        kind: "number wider",
        key: (row) => row.kernel.configurations[0]?.threads,
        cell: (row) => inCommon(row.kernel, ({ block }) => block ?? UNKNOWN),
      },
      {
        title: "Regs",
        kind: "number wider",
        key: registers,
        cell: (row) => inCommon(row.kernel, (configuration) => count(configuration.registers)),
      },
      {
        title: "Occupancy",
        kind: "occupancy",
        key: (row) => row.achieved ?? row.theoretical,
        rises: true,
        cell: occupancyGauge,
      },
      {
        title: "Bottleneck",
        kind: "wider",
        key: bottleneck,
        rises: true,
        cell: (row) => bottleneck(row) ?? UNKNOWN,
      },
    ],
  });
  return card(
    "kernels",
    `Kernels (${count(rows.length)})`,
    filterBar(
      table,
      ({ kernel }) => `${kernel.name} ${kernel.fullName} ${kernel.mangledName} ${kernel.library ?? ""}`,
      { label: "With advice", holds: (row) => row.hasAdvice },
    ),
    table.element,
    html(
      "div",
      { class: "legend" },
      "Occupancy:",
      legendKey("measured", "achieved, measured"),
      legendKey("estimated", "achieved, estimated (~)"),
      legendKey("theoretical", "theoretical"),
      rows.some(({ times }) => times.timing && times.timing !== "exact") &&
        "* from a sample; with <, too short to time that way",
    ),
  );
}

/** @param {Report} report */
function rejectionsCard({ rejections }) {
  if (rejections.length === 0) return undefined;
  const items = rejections.map(({ launch, count: times, reason }) =>
    html(
      "li",
      {},
      sign("bad"),
      html("div", {}, html("code", {}, launch), times > 1 && ` (${count(times)} times)`, `: ${reason}.`),
    ),
  );
  return card(
    "rejected",
    "Rejected by CUDA, and never run",
    html("ul", { class: "checks" }, items.slice(0, 2)),
    items.length > 2 &&
      html(
        "details",
        {},
        html("summary", {}, `${count(items.length - 2)} more`),
        html("ul", { class: "checks" }, items.slice(2)),
      ),
  );
}

/** @param {Report} report */
function ranksCard({ job }) {
  if (!job) return undefined;
  const longest = job.ranks.reduce(
    (most, rank) => Math.max(most, (rank.computeNs ?? 0) + (rank.communicationNs ?? 0)),
    1,
  );
  const rows = [...job.ranks].sort((a, b) => (b.computeNs ?? 0) - (a.computeNs ?? 0));
  return card(
    "ranks",
    "Ranks",
    html("p", {}, `${job.verdict}.`),
    dataTable({
      label: "Ranks",
      rows,
      pageRows: 16,
      sortedBy: "Compute",
      columns: [
        { title: "Rank", key: (row) => row.label, rises: true, cell: (row) => row.label },
        { title: "Host", kind: "wide", key: (row) => row.host, rises: true, cell: (row) => row.host },
        {
          title: "Launches",
          kind: "number wider",
          key: (row) => row.launches,
          cell: (row) => count(row.launches),
        },
        {
          title: "Compute",
          kind: "number",
          key: (row) => row.computeNs,
          cell: (row) => duration(row.computeNs, row.isSampled),
        },
        {
          title: "Against the median",
          kind: "ranks",
          cell: ({ computeNs = 0, communicationNs = 0, againstMedian }) =>
            gauge(
              meter([(computeNs + communicationNs) / longest, "copies"], [computeNs / longest, "kernels"]),
              ratioText(againstMedian),
            ),
        },
        {
          title: "Communication",
          kind: "number wide",
          key: (row) => row.communicationNs,
          cell: (row) => duration(row.communicationNs, row.isSampled),
        },
        { title: "Remark", kind: "name wide", cell: (row) => row.remark },
      ],
    }).element,
    html(
      "div",
      { class: "legend" },
      legendKey("kernels", "compute"),
      legendKey("copies", "communication, which includes waiting for the other ranks"),
    ),
  );
}

/** @param {Report} report */
function rangesCard(report) {
  if (!report.ranges.some(({ path }) => path)) return undefined;
  return card(
    "ranges",
    "NVTX ranges",
    dataTable({
      label: "NVTX ranges",
      rows: report.ranges,
      pageRows: 10,
      sortedBy: "Time",
      columns: [
        {
          title: "Range",
          kind: "name",
          key: (row) => row.path,
          rises: true,
          cell: ({ path }) =>
            html("span", { title: path, class: path ? "" : "muted" }, path ?? "outside every range"),
        },
        {
          title: "Time",
          kind: "number",
          key: (row) => row.totalNs,
          cell: (row) => duration(row.totalNs, row.isSampled),
        },
        { title: "Share", kind: "share", cell: (row) => shareGauge(report, row.totalNs) },
        {
          title: "Launches",
          kind: "number wide",
          key: (row) => row.launches,
          cell: (row) => count(row.launches),
        },
        { title: "Costliest kernels", kind: "name muted wider", cell: (row) => row.kernels.join(", ") },
      ],
    }).element,
    aside(
      "A launch counts in its innermost range only.",
      report.omittedRanges > 0 &&
        ` ${count(report.omittedRanges)} smaller ones are in --by range --format json.`,
    ),
  );
}

/** @param {Report} report */
function transfersCard({ transfers }) {
  if (transfers.length === 0) return undefined;
  return card(
    "copies",
    "Copies and memsets",
    dataTable({
      label: "Copies and memsets",
      rows: transfers,
      columns: [
        { title: "Kind", kind: "name", cell: (row) => row.kind },
        { title: "Count", kind: "number", cell: (row) => count(row.count) },
        { title: "Size", kind: "number", cell: (row) => bytes(row.bytes) },
        { title: "Time", kind: "number", cell: (row) => duration(row.totalNs) },
      ],
    }).element,
  );
}

/** @param {Report} report */
function graphsCard(report) {
  if (report.graphs.length === 0) return undefined;
  return card(
    "graphs",
    "Graphs, timed whole",
    dataTable({
      label: "Graphs",
      rows: report.graphs,
      pageRows: 10,
      columns: [
        { title: "Graph", kind: "name", cell: (row) => row.name },
        { title: "Time", kind: "number", cell: (row) => totalTime(row.times) },
        { title: "Share", kind: "share wide", cell: (row) => shareGauge(report, row.times.weightNs) },
        { title: "Launches", kind: "number", cell: (row) => count(row.times.launches) },
        { title: "Median", kind: "number wide", cell: (row) => medianTime(row.times) },
      ],
    }).element,
  );
}

/**
 * @param {Report} report
 * @returns {View}
 */
export function reportView(report) {
  const rows = report.kernels.map(kernelRow);
  // Configurations come by time unless the user sorted them, and then their kernels should too.
  if (!report.keepsOrder) rows.sort((a, b) => b.times.weightNs - a.times.weightNs);
  const sheet = kernelSheet(report);
  return {
    title: report.command || "A recording",
    facts: [
      report.devices,
      report.tools !== undefined && `recorded by ${report.tools}`,
      report.runs > 1 && counted(report.runs, "run"),
      report.runs === 1 && report.processes > 1 && `${count(report.processes)} processes`,
      report.wallNs !== undefined && `a run of ${duration(report.wallNs)}`,
    ],
    content: [
      rejectionsCard(report),
      overview(report, rows, sheet.open),
      stepCard(report),
      linesCard(report),
      ranksCard(report),
      rows.length > 0 && kernelsCard(report, rows, sheet.open),
      graphsCard(report),
      rulesCard(report.plan),
      tuningCard(report),
      activityCard(report),
      rangesCard(report),
      transfersCard(report),
      sheet.element,
    ],
    followAddress: sheet.followAddress,
  };
}
