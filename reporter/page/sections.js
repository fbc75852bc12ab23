// Draws the sections of the report's view, which the terminal and Markdown show too.

import { box, html } from "./dom.js";
import { UNKNOWN, duration } from "./format.js";
import { dataTable } from "./table.js";
import { card, gauge, legendKey, meter, prose } from "./widgets.js";

/** @import { Block, Cell, Report, Row, Section, Table } from "./model.d.ts" */
/** @import { Column } from "./table.js" */

const CELL_CLASSES = { text: "words", name: "name", figure: "number", duration: "number", share: "share" };

/**
 * @param {Report} report
 * @param {string} id
 */
export function blocksOf({ sections }, id) {
  return sections.find((section) => section.id === id)?.blocks ?? [];
}

/**
 * @param {Cell} cell
 * @param {Row} row
 */
function cellView({ text, type, value, isSampled, detail }, { cells, colour = "kernels" }) {
  if (type === "name") return text && html("span", { title: detail }, text);
  if (value === undefined) return text === "-" ? UNKNOWN : text;
  if (type === "share")
    return gauge(meter([value, colour]), text, cells.some((cell) => cell.isSampled) && "*");
  return type === "duration" ? duration(value, isSampled) : text;
}

/**
 * A bar in which the values of the columns that have a colour are stacked.
 * @param {Table} table
 * @returns {Column<Row>}
 */
function barColumn({ columns, rows }) {
  /** @param {Row} row The end of each part, the last one first. */
  const parts = ({ cells }) => {
    let sum = 0;
    return columns
      .flatMap(({ colour }, at) => (colour ? [{ colour, end: (sum += cells[at]?.value ?? 0) }] : []))
      .reverse();
  };
  const longest = rows.reduce((most, row) => Math.max(most, parts(row)[0]?.end ?? 0), 1);
  return {
    title: "Cost",
    kind: "share wide",
    cell: (row) =>
      meter(
        ...parts(row).map(({ end, colour }) => /** @type {[number, string]} */ ([end / longest, colour])),
      ),
  };
}

/**
 * @param {string} label
 * @param {Table} table
 * @param {number} pageRows
 */
function tableView(label, table, pageRows) {
  const { rows } = table;
  // A column that is empty has no type, and is left out.
  const types = table.columns.map((_, at) => rows.find(({ cells }) => cells[at]?.text)?.cells[at]?.type);
  /** @type {Column<Row>[]} */
  const columns = table.columns.flatMap(({ title, room }, at) => {
    const type = types[at];
    if (!type) return [];
    const isText = type === "text" || type === "name";
    return {
      title: title || "Remark",
      kind: `${CELL_CLASSES[type]} ${title ? room : "untitled"}`,
      rises: isText,
      key: ({ cells }) => (isText ? cells[at]?.text : cells[at]?.value),
      cell: (row) => row.cells[at] && cellView(row.cells[at], row),
    };
  });
  const keys = table.columns.map(
    ({ title, colour }, at) => types[at] && colour && legendKey(colour, title.toLowerCase()),
  );
  const hasBar = keys.some(Boolean);
  if (hasBar)
    columns.splice(
      columns.findIndex(({ rises }) => !rises),
      0,
      barColumn(table),
    );
  return [dataTable({ label, columns, rows, pageRows }).element, hasBar && box("legend", keys)];
}

/** @param {Block} block */
export function sentenceView({ lead = "", text, isAside }) {
  return html(
    "p",
    { class: isAside && "aside" },
    lead.charAt(0).toUpperCase() + lead.slice(1),
    prose(text ?? ""),
  );
}

/** @param {Section} section */
export function sectionBlocks({ title, blocks }, pageRows = 10) {
  const filled = blocks.filter((block) => block.table ?? block.text);
  return filled.map((block) => (block.table ? tableView(title, block.table, pageRows) : sentenceView(block)));
}

/** @param {Section} section */
export function sectionCard(section) {
  return card(section.id, section.title, ...sectionBlocks(section));
}
