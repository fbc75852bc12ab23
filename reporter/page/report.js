// The page of `warpwise report`.

import { activityCard } from "./activity.js";
import { box, html } from "./dom.js";
import { flameCard } from "./flame.js";
import { UNKNOWN, count, counted, duration, extentText, medianTime, totalTime, weightOf } from "./format.js";
import { inCommon, isAutotuning, kernelRow, threadsOf } from "./kernel_rows.js";
import { kernelSheet } from "./kernel_sheet.js";
import { memoryCard } from "./memory.js";
import { OVERVIEW_SECTIONS, overview } from "./overview.js";
import { rulesCard } from "./rules.js";
import { sectionCard } from "./sections.js";
import { dataTable, filterBar, numberColumn } from "./table.js";
import { stepCard } from "./timeline.js";
import { tuningCard } from "./tuning.js";
import { card, gauge, legendKey, meter, occupancyGauge, shareText, tag } from "./widgets.js";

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
    times.total_ns === undefined
      ? undefined
      : times.total_ns / (times.timing === "exact" ? times.timed_launches : times.launches);
  /** @param {KernelRow} row Its costliest configuration's. */
  const bottleneck = ({ kernel }) =>
    kernel.configurations.reduce((a, b) => (weightOf(b) > weightOf(a) ? b : a)).bottleneckTitle;
  const isByTime = rows.every(
    (row, index) => weightOf(row.times) <= weightOf((rows[index - 1] ?? row).times),
  );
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
        key: (row) => row.kernel.short_name,
        rises: true,
        cell: ({ kernel, hasAdvice }) =>
          html(
            "div",
            {},
            html("button", { type: "button", class: "link" }, kernel.short_name),
            hasAdvice && tag("advice", "warn"),
            kernel.library && tag(kernel.library),
            isAutotuning(kernel) && tag("autotuning"),
          ),
      },
      {
        title: "Time",
        kind: "number",
        key: (row) => weightOf(row.times),
        cell: (row) => totalTime(row.times),
      },
      { title: "Share", kind: "share wide", cell: (row) => shareGauge(report, weightOf(row.times)) },
      numberColumn("Launches", "wide", (row) => row.times.launches, count),
      {
        title: "Mean",
        kind: "number wider",
        key: mean,
        cell: (row) =>
          mean(row) === undefined ? medianTime(row.times) : duration(mean(row), row.times.timing !== "exact"),
      },
      numberColumn("Shapes", "wider", (row) => row.kernel.configurations.length, count),
      {
        title: "Block",
        kind: "number wider",
        key: (row) => row.kernel.configurations.map(threadsOf)[0],
        cell: (row) => inCommon(row.kernel, ({ block }) => extentText(block) ?? UNKNOWN),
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
      ({ kernel }) => `${kernel.short_name} ${kernel.name} ${kernel.mangled_name} ${kernel.library ?? ""}`,
      { label: "With advice", holds: (row) => row.hasAdvice },
    ),
    table.element,
    box(
      "legend",
      "Occupancy:",
      legendKey("measured", "achieved, measured"),
      legendKey("estimated", "achieved, estimated (~)"),
      legendKey("theoretical", "theoretical"),
      rows.some(({ times }) => times.timing && times.timing !== "exact") &&
        "* from a sample; with <, too short to time that way",
    ),
  );
}

/**
 * @param {Report} report
 * @returns {View}
 */
export function reportView(report) {
  const rows = report.kernels.map(kernelRow);
  // Configurations come by time unless the user sorted them, and then their kernels should too.
  if (!report.keepsOrder)
    rows.sort(
      (a, b) => +isAutotuning(a.kernel) - +isAutotuning(b.kernel) || weightOf(b.times) - weightOf(a.times),
    );
  const sheet = kernelSheet(report);
  const [run] = report.runs;
  const isOneRun = report.runs.length === 1;
  const unplaced = new Map(report.sections.map((section) => [section.id, section]));
  for (const id of [...OVERVIEW_SECTIONS, "memory"]) unplaced.delete(id);
  /** @param {string} id */
  const place = (id) => {
    const section = unplaced.get(id);
    unplaced.delete(id);
    return section && sectionCard(section);
  };
  return {
    title: run.command.join(" ") || "A recording",
    facts: [
      report.devicesText,
      report.tool !== undefined && `recorded by ${report.tool}`,
      !isOneRun && counted(report.runs.length, "run"),
      isOneRun && run.processes > 1 && `${count(run.processes)} processes`,
      isOneRun && run.wall_ns !== undefined && `a run of ${duration(run.wall_ns)}`,
      report.running && "still running",
      report.selection ?? false,
    ],
    content: [
      place("out-of-memory"),
      place("leak"),
      place("rejected"),
      overview(report, rows, sheet.open),
      place("phases"),
      place("startup"),
      place("host-code"),
      stepCard(report),
      place("lines"),
      flameCard(report),
      memoryCard(report),
      place("ranks"),
      rows.length > 0 && kernelsCard(report, rows, sheet.open),
      place("hot-lines"),
      place("graphs"),
      rulesCard(report.plan),
      tuningCard(report),
      activityCard(report),
      ...[...unplaced.values()].map(sectionCard),
      sheet.element,
    ],
    followAddress: sheet.followAddress,
  };
}
