// Starts the page: its theme, its heading, and the view that its data asks for.

import { comparisonView } from "./comparison.js";
import { html, svg } from "./dom.js";
import { reportView } from "./report.js";
import { fillTables } from "./table.js";

/** @import { Child } from "./dom.js" */
/** @import { Comparison, Report } from "./model.d.ts" */
/** @typedef {{ title: string, facts: (string | false)[], content: Child[], followAddress?: () => void }} View */

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = html("button", { type: "button", id: "theme" });
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    document.documentElement.dataset["theme"] = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light theme" : "Dark theme";
  };
  apply(system.matches);
  system.addEventListener("change", () => apply(system.matches));
  button.addEventListener("click", () => apply(document.documentElement.dataset["theme"] !== "dark"));
  return button;
}

function wordmark() {
  return html(
    "span",
    { class: "wordmark" },
    svg(
      "svg",
      { viewBox: "0 0 20 20", "aria-hidden": "true" },
      [18, 18, 9].map((width, row) => svg("rect", { x: 1, y: 2 + 6 * row, width, height: 4, rx: 1.5 })),
    ),
    "warpwise",
  );
}

// Paper cannot be clicked, so what is folded away on the screen is unfolded while the page is printed.
function unfoldForPrinting() {
  /** @type {HTMLDetailsElement[]} */
  let unfolded = [];
  addEventListener("beforeprint", () => {
    fillTables(true);
    unfolded = [...document.querySelectorAll("details")].filter(
      (details) => !details.open && !details.closest("td"),
    );
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    fillTables(false);
    for (const details of unfolded) details.open = false;
  });
}

function start() {
  /** @type {Report | Comparison} */
  const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
  const view = data.kind === "report" ? reportView(data) : comparisonView(data);
  document.getElementById("plain")?.remove();
  document.body.prepend(
    html(
      "header",
      { class: "masthead" },
      html(
        "div",
        {},
        wordmark(),
        html("h1", {}, view.title),
        html("p", { class: "muted" }, view.facts.filter(Boolean).join(" · ")),
      ),
      themeButton(),
    ),
    html("main", {}, view.content),
    html("footer", {}, `Made by warpwise ${data.version}. This file works offline and sends nothing.`),
  );
  if (view.followAddress) addEventListener("hashchange", view.followAddress);
  view.followAddress?.();
  unfoldForPrinting();
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    document.getElementById("filter")?.focus();
  });
}

start();
