// All that is known of one kernel, in a sheet over the page. The address names it, so it can be linked to.

import { addressOf, namesKernel, placesAt } from "./address.js";
import { box, html, refill } from "./dom.js";
import {
  UNKNOWN,
  bytes,
  count,
  counted,
  extentText,
  medianTime,
  percent,
  sentence,
  totalTime,
  weightOf,
} from "./format.js";
import { hasOwnAdvice, isMeasured, kernelRow, limitText, shapeText, threadsOf } from "./kernel_rows.js";
import { durationPlot, figure, occupancyCurve, wavePlot } from "./plots.js";
import { ruleItem, rulesOf } from "./rules.js";
import { sectionBlocks } from "./sections.js";
import { dataTable, numberColumn } from "./table.js";
import { searchView } from "./tuning.js";
import {
  achievedText,
  adviceItem,
  adviceList,
  aside,
  gauge,
  meter,
  occupancyGauge,
  shareText,
  tag,
} from "./widgets.js";

/** @import { Child } from "./dom.js" */
/** @import { Configuration, Kernel, Report, Residency } from "./model.d.ts" */

const SWEEP_AXES = [
  { title: "Threads a block", text: count, tick: 256 },
  { title: "Registers a thread", text: count, tick: 64 },
  { title: "Shared memory a block", text: bytes, tick: 16384 },
];

/** @param {Configuration} configuration */
function occupanciesOf(configuration) {
  return {
    achieved: configuration.achieved_occupancy,
    theoretical: configuration.theoretical_occupancy,
    isMeasured: isMeasured(configuration),
  };
}

/**
 * @param {Configuration} configuration
 * @param {Residency} residency
 */
function limitsFigure({ limiters = [], blocks_per_sm: blocks = 0 }, { allowed, warps, maxWarps }) {
  // No SM takes more than its limit on blocks, so a longer bar would say nothing.
  const most = allowed["blocks"] ?? Math.max(...Object.values(allowed));
  return figure(
    "What limits its occupancy",
    `${counted(blocks, "block fits", "blocks fit")} on an SM, with ${warps} of its ${maxWarps} warps.`,
    aside("The blocks that each resource alone would allow"),
    html(
      "dl",
      { class: "bars" },
      Object.entries(allowed).flatMap(([resource, number]) => [
        html("dt", {}, resource, limiters.includes(resource) && tag("limit", "warn")),
        html(
          "dd",
          {},
          gauge(
            meter([number / most, limiters.includes(resource) ? "limiting" : "theoretical"]),
            count(number),
          ),
        ),
      ]),
    ),
  );
}

/** @param {Configuration} configuration */
function figureTiles(configuration) {
  const source = configuration.achieved_source;
  /** @type {[string, string][]} */
  const tiles = [
    ["Time", totalTime(configuration)],
    ["Launches", count(configuration.launches)],
    ["Median", medianTime(configuration)],
    [source ? `Achieved, ${source}` : "Achieved", achievedText(occupanciesOf(configuration))],
    ["Theoretical", percent(configuration.theoretical_occupancy)],
    ["Registers", count(configuration.registers)],
    ["Shared", bytes(configuration.shared_bytes)],
    ["Local", bytes(configuration.local_bytes)],
    ["DRAM, of peak", percent(configuration.dram_throughput)],
    ["Issue, of peak", percent(configuration.issue_rate)],
    ["Tensor, of peak", percent(configuration.tensor_throughput)],
  ];
  return html(
    "dl",
    { class: "tiles" },
    tiles.map(
      ([label, value]) => value !== UNKNOWN && html("div", {}, html("dt", {}, label), html("dd", {}, value)),
    ),
  );
}

/** @param {Configuration} times */
function durationsFigure(times) {
  const { histogram, min_ns: minNs, median_ns: medianNs, max_ns: maxNs } = times;
  if (!histogram || minNs === undefined || medianNs === undefined || maxNs === undefined) return undefined;
  const shown = histogram.counts.reduce((sum, number) => sum + number, 0);
  let caption = `${counted(shown, "launch", "launches")}.`;
  if (shown < times.launches)
    caption += " Those that were untimed, or slowed by reading counters, are left out.";
  if (times.timing !== "exact")
    caption = `From ${counted(times.timed_launches, "sample")}, each weighted by the launches it stands for.`;
  return durationPlot(histogram, { minNs, medianNs, maxNs }, caption);
}

/**
 * @param {Report} report
 * @param {Kernel} kernel
 * @param {Configuration} configuration
 */
function configurationView(report, kernel, configuration) {
  const { residency, waves, curves, findings, site, cluster, device, grid_range } = configuration;
  const search = report.plan?.searches.find(
    ({ mangledName, trials: [{ grid, blockText }] }) =>
      mangledName === kernel.mangled_name &&
      grid === extentText(configuration.grid) &&
      blockText === extentText(configuration.block),
  );
  const rules = search ? rulesOf(report.plan, search) : [];
  const demands = [
    threadsOf(configuration),
    configuration.registers,
    configuration.shared_bytes ?? configuration.static_shared_bytes,
  ];
  return [
    html(
      "h3",
      {},
      html("code", {}, shapeText(configuration)),
      cluster && ` in clusters of ${extentText(cluster)}`,
      device && html("small", {}, ` on ${device}`),
    ),
    aside(
      site ? ["Launched from ", html("code", {}, site)] : "No call site was recorded.",
      grid_range &&
        ` Its grids are folded into a range; the waves are of the costliest, ${extentText(configuration.grid)}.`,
    ),
    figureTiles(configuration),
    html(
      "p",
      { class: "bottleneck" },
      html("b", {}, `Bottleneck: ${configuration.bottleneckTitle ?? "unknown"}. `),
      configuration.bottleneck_reason ?? "It has no counters, and its shape and time do not decide.",
    ),
    configuration.achieved_source &&
      configuration.why_not_measured &&
      aside(sentence(`~ estimated, not measured: ${configuration.why_not_measured}`)),
    findings.length > 0 && html("h3", {}, "Advice ", html("small", {}, "estimated from a model")),
    findings.length > 0 &&
      adviceList(
        findings.map((finding) =>
          adviceItem(
            report,
            finding,
            finding.isAboutRun && html("b", {}, "Its part in a change to the whole run"),
          ),
        ),
      ),
    box(
      "figures",
      residency && limitsFigure(configuration, residency),
      waves && wavePlot(waves, configuration.blocks_per_sm ?? 0),
      durationsFigure(configuration),
    ),
    search && html("h3", {}, "What tune measured"),
    rules.length > 0 && adviceList(rules.map(ruleItem)),
    search && searchView(search, rules),
    curves && html("h3", {}, "Theoretical occupancy, if one thing changed"),
    curves &&
      residency &&
      box(
        "figures",
        SWEEP_AXES.map((axis, index) =>
          occupancyCurve(axis, report.curves[curves[index] ?? -1] ?? [], demands[index] ?? 0, residency),
        ),
      ),
  ];
}

/**
 * @param {Kernel} kernel
 * @param {(configuration: Configuration) => void} choose
 * @param {(configuration: Configuration) => boolean} isChosen
 */
function configurationTable({ configurations }, choose, isChosen) {
  return dataTable({
    label: "Configurations",
    rows: configurations,
    pageRows: 6,
    choose,
    isChosen,
    columns: [
      {
        title: "Configuration",
        kind: "name",
        key: shapeText,
        rises: true,
        cell: (row) => [
          html("button", { type: "button", class: "link" }, shapeText(row)),
          hasOwnAdvice(row) && tag("advice", "warn"),
        ],
      },
      { title: "Time", kind: "number", key: weightOf, cell: totalTime },
      numberColumn("Launches", "wide", (row) => row.launches, count),
      { title: "Median", kind: "number", key: (row) => row.median_ns, cell: medianTime },
      numberColumn("Shared", "wider", (row) => row.shared_bytes, bytes),
      {
        title: "Occupancy",
        kind: "occupancy wide",
        key: (row) => row.achieved_occupancy,
        rises: true,
        cell: (row) => occupancyGauge(occupanciesOf(row)),
      },
      { title: "Limit", kind: "muted wider", cell: limitText },
    ],
  }).element;
}

/**
 * @param {Report} report
 * @returns {{ element: HTMLElement, open: (kernel: number, configuration?: number) => void, followAddress: () => void }}
 */
export function kernelSheet(report) {
  const dialog = html("dialog", { class: "sheet", "aria-labelledby": "sheet-title" });
  dialog.addEventListener("close", () => {
    if (!dialog.open && history.state === "sheet") history.back();
  });
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

  /**
   * The sheet has one entry in the history, above the report's own, so that Back closes it and stays on the page.
   * @param {string} address
   */
  function setAddress(address) {
    if (history.state === "sheet") return history.replaceState("sheet", "", address);
    if (namesKernel(location.hash)) history.replaceState(null, "", location.href.split("#")[0]);
    history.pushState("sheet", "", address);
  }

  /**
   * @param {string} title
   * @param {string} subtitle
   * @param {...Child} content
   */
  function show(title, subtitle, ...content) {
    const header = html(
      "header",
      {},
      html("div", {}, html("h2", { id: "sheet-title" }, title), aside(subtitle)),
      html("button", { type: "button", click: () => dialog.close() }, "Close"),
    );
    refill(dialog, box("sheet-body", header, content));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  }

  /**
   * @param {number} index
   * @param {number} place -1 if a link asked for a configuration that is not there.
   */
  function open(index, place = 0) {
    const kernel = report.kernels[index];
    const first = kernel?.configurations[Math.max(place, 0)];
    if (!kernel || !first) return;
    let chosen = first;
    const view = box("configuration");
    /** @param {Configuration} configuration */
    const choose = (configuration) => {
      chosen = configuration;
      refill(view, configurationView(report, kernel, configuration));
      setAddress(addressOf(kernel, configuration));
    };
    choose(first);
    const { times } = kernelRow(kernel, index);
    const facts = [
      counted(times.launches, "launch", "launches"),
      counted(kernel.configurations.length, "configuration"),
    ];
    if (weightOf(times) > 0)
      facts.unshift(
        `${totalTime(times)}, ${shareText(report, weightOf(times) / report.weightNs)} of GPU time`,
      );
    if (kernel.library) facts.push(`a kernel of ${kernel.library}, so its shape is not yours to change`);
    show(
      kernel.short_name,
      facts.join(" · "),
      place < 0 &&
        html(
          "p",
          {},
          tag("note", "warn"),
          " The link’s launch configuration is not in this report, so the kernel opens at another.",
        ),
      kernel.name !== kernel.short_name &&
        html(
          "details",
          {},
          html("summary", {}, "Full name"),
          html("pre", {}, kernel.name),
          html("pre", {}, kernel.mangled_name),
        ),
      kernel.source &&
        box("source", html("h3", {}, kernel.source.title), ...sectionBlocks(kernel.source, 60)),
      kernel.configurations.length > 1 && configurationTable(kernel, choose, (row) => row === chosen),
      view,
    );
  }

  function followAddress() {
    if (!namesKernel(location.hash)) return dialog.close();
    const [kernel, place] = placesAt(report.kernels, location.hash);
    if (kernel >= 0) return open(kernel, place);
    setAddress(location.hash);
    show(
      "The link’s kernel is not in this report",
      "The link may be from another recording, or --kernel, --top, --from or --to left the kernel out.",
    );
  }
  return { element: dialog, open, followAddress };
}
