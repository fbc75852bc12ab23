// A table that sorts, filters and grows by pages, so that 10,000 rows cost no more to show than 50.

import { box, html, refill } from "./dom.js";
import { count } from "./format.js";

/** @import { Child } from "./dom.js" */

const MAX_PRINTED_ROWS = 1000;
/** @type {WeakMap<Element, (isPrinting: boolean) => void>} */
const tableFillers = new WeakMap();

/** @param {boolean} isPrinting Whether to show all rows, or again those that were on the screen. */
export function fillTables(isPrinting) {
  for (const table of document.querySelectorAll(".table")) tableFillers.get(table)?.(isPrinting);
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => number | string | undefined} [key] What it sorts by; unknown ones come last.
 * @property {boolean} [rises] Whether the first click puts the lowest first.
 * @property {string} [kind] Classes: "name", "number", and "wide" or "wider" where a narrow page puts it last.
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {number} [pageRows]
 * @property {string} [sortedBy] The title of the column by which the rows come sorted.
 * @property {(row: Row) => void} [choose] For a click anywhere in a row. A button in it serves the keyboard.
 * @property {(row: Row) => boolean} [isChosen]
 */

/**
 * @template Row
 * @param {string} title
 * @param {string} kind
 * @param {(row: Row) => number | undefined} key
 * @param {(value: number | undefined, row: Row) => Child | Child[]} cell
 * @returns {Column<Row>}
 */
export function numberColumn(title, kind, key, cell) {
  return { title, kind: `number ${kind}`, key, cell: (row) => cell(key(row), row) };
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => number | string | undefined} key
 * @param {boolean} rises
 */
function sortedRows(rows, key, rises) {
  const order = new Intl.Collator("en", { numeric: true });
  const keyed = rows.map((row) => ({ row, value: key(row) }));
  keyed.sort(({ value: a }, { value: b }) => {
    if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
    const difference =
      typeof a === "number" && typeof b === "number" ? a - b : order.compare(String(a), String(b));
    return rises ? difference : -difference;
  });
  return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {TableOptions<Row>} options
 * @returns {{ element: HTMLElement, filter: (keeps: (row: Row) => boolean) => number }}
 */
export function dataTable({ label, columns, rows, pageRows = 50, sortedBy, choose, isChosen }) {
  const body = html("tbody");
  const more = html("button", { type: "button", class: "more" });
  const omitted = html("p", { class: "aside on-paper" });
  let sorted = rows;
  let kept = rows;
  /** @type {(row: Row) => boolean} */
  let keeps = () => true;

  /** @param {Row} row */
  function line(row) {
    const element = html(
      "tr",
      { class: choose && "choosable", "aria-current": isChosen?.(row) },
      columns.map((column) =>
        html("td", { class: column.kind, "data-title": column.title }, column.cell(row)),
      ),
    );
    element.addEventListener("click", () => {
      choose?.(row);
      if (!isChosen) return;
      for (const other of body.rows) other.removeAttribute("aria-current");
      element.setAttribute("aria-current", "true");
    });
    return element;
  }

  /** @param {number} number */
  function showRows(number) {
    while (body.rows.length > number) body.deleteRow(-1);
    body.append(...kept.slice(body.rows.length, number).map(line));
    omitted.textContent =
      body.rows.length < rows.length
        ? `These are ${count(body.rows.length)} of ${count(rows.length)} rows.`
        : "";
    more.hidden = body.rows.length === kept.length;
    more.textContent = `Show more (${count(body.rows.length)} of ${count(kept.length)})`;
  }

  function redraw() {
    kept = sorted.filter(keeps);
    refill(body);
    showRows(Math.max(pageRows, isChosen ? Math.min(kept.findIndex(isChosen) + 1, 500) : 0));
    return kept.length;
  }

  const headings = columns.map(({ title, key, kind, rises = false }) => {
    const heading = html("th", {
      scope: "col",
      class: kind,
      "aria-sort": title === sortedBy && (rises ? "ascending" : "descending"),
    });
    const sort = () => {
      const before = heading.getAttribute("aria-sort");
      const risesNow = before ? before === "descending" : rises;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", risesNow ? "ascending" : "descending");
      if (key) sorted = sortedRows(rows, key, risesNow);
      redraw();
    };
    heading.append(key && rows.length > 1 ? html("button", { type: "button", click: sort }, title) : title);
    return heading;
  });

  more.addEventListener("click", () => showRows(body.rows.length + Math.max(pageRows, body.rows.length)));
  redraw();
  // On a narrow page such a table sets each row as a few lines, with the columns' titles before the values.
  const stacks = columns.length > 3 || columns.some(({ kind = "" }) => /wide|words/.test(kind));
  const element = box(
    stacks ? "table stacks" : "table",
    box(
      "scroller",
      html("table", { "aria-label": label }, html("thead", {}, html("tr", {}, headings)), body),
    ),
    more,
    omitted,
  );
  let screenRows = 0;
  tableFillers.set(element, (isPrinting) => {
    if (isPrinting) screenRows = body.rows.length;
    showRows(isPrinting ? Math.max(screenRows, MAX_PRINTED_ROWS) : screenRows);
  });
  return {
    element,
    filter(wanted) {
      keeps = wanted;
      return redraw();
    },
  };
}

/**
 * A search box and a check box for a table. Every word that is typed must be in a row's text.
 * @template Row
 * @param {{ filter: (keeps: (row: Row) => boolean) => number }} table
 * @param {(row: Row) => string} textOf
 * @param {{ label: string, holds: (row: Row) => boolean }} only
 */
export function filterBar(table, textOf, only) {
  const search = html("input", {
    id: "filter",
    type: "search",
    placeholder: "Filter by name  ( / )",
    "aria-label": "Filter by name",
  });
  const check = html("input", { type: "checkbox" });
  const status = html("output", { class: "aside" });
  const apply = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = table.filter((row) => {
      const text = words.length > 0 ? textOf(row).toLowerCase() : "";
      return (!check.checked || only.holds(row)) && words.every((word) => text.includes(word));
    });
    status.value = words.length > 0 || check.checked ? `${count(found)} found` : "";
  };
  search.addEventListener("input", apply);
  check.addEventListener("change", apply);
  return box("filters", status, html("label", {}, check, only.label), search);
}
