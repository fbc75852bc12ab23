// What each of the user's lines costs.

import { html } from "./dom.js";
import { count, duration } from "./format.js";
import { dataTable } from "./table.js";
import { aside, card, isSampled, legendKey, meter } from "./widgets.js";

/** @import { Line, Report } from "./model.d.ts" */
/** @import { Column } from "./table.js" */

/** @param {Report} report */
export function linesCard(report) {
  if (!report.lines) return undefined;
  const { rows, count: total, remarks } = report.lines;
  /** @param {Line} line */
  const sum = ({ kernelNs = 0, copyNs = 0, idleNs = 0 }) => kernelNs + copyNs + idleNs;
  const longestNs = Math.max(...rows.map(sum), 1);
  /**
   * @param {string} title
   * @param {"kernelNs" | "copyNs" | "idleNs" | "idleAfterNs"} figure
   * @param {string} kind
   * @returns {Column<Line>}
   */
  const time = (title, figure, kind) => ({
    title,
    kind: `number ${kind}`,
    key: (row) => row[figure],
    cell: (row) => row[figure] !== 0 && duration(row[figure], isSampled(report)),
  });
  return card(
    "lines",
    "Your lines",
    dataTable({
      label: "Lines",
      rows,
      pageRows: 8,
      columns: [
        {
          title: "Line",
          kind: "name",
          key: (row) => row.text,
          rises: true,
          cell: ({ text, called, site }) =>
            html("span", { title: site }, text, called && html("small", {}, ` calls ${called}`)),
        },
        {
          title: "Cost",
          kind: "share wide",
          cell: (row) =>
            meter(
              [sum(row) / longestNs, "idle-host_code"],
              [(sum(row) - (row.idleNs ?? 0)) / longestNs, "copies"],
              [(row.kernelNs ?? 0) / longestNs, "kernels"],
            ),
        },
        time("Kernels", "kernelNs", ""),
        {
          title: "Launches",
          kind: "number wider",
          key: (row) => row.launches,
          cell: (row) => row.launches > 0 && count(row.launches),
        },
        time("Copies", "copyNs", "wide"),
        time("Idle caused", "idleNs", ""),
        time("Idle after", "idleAfterNs", "wider"),
      ],
    }).element,
    html(
      "div",
      { class: "legend" },
      legendKey("kernels", "kernels"),
      legendKey("copies", "copies"),
      legendKey("idle-host_code", "idle caused"),
    ),
    remarks.map((remark) => aside(`${remark}.`)),
    total > rows.length &&
      aside(`${count(total - rows.length)} smaller ones are in --by line --format json.`),
  );
}
