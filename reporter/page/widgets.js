// The small parts that every view uses.

import { box, html, svg } from "./dom.js";
import { UNKNOWN, duration, percent } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @import { Finding, Report } from "./model.d.ts" */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

// Each tone has a shape too, for those who cannot tell the colours apart.
const TONE_SIGNS = {
  good: "M4.5 8.3l2.4 2.4 4.6-5",
  warn: "M8 4.2v4.6M8 11.6v.1",
  bad: "M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4",
  plain: "M8 7.4v4.3M8 4.5v.1",
};

/** @param {Report} report */
export function isSampled({ mode, sampled_graphs }) {
  return mode === "light" || mode === "mixed" || sampled_graphs;
}

/**
 * Of all GPU time.
 * @param {Report} report
 * @param {number} fraction
 */
export function shareText(report, fraction) {
  return percent(fraction) + (isSampled(report) ? "*" : "");
}

/** @param {Tone} tone */
export function sign(tone) {
  return svg(
    "svg",
    { class: `sign ${tone}`, viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("circle", { cx: 8, cy: 8, r: 8 }),
    svg("path", { d: TONE_SIGNS[tone] }),
  );
}

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function tag(text, tone = "plain") {
  return html("span", { class: `tag ${tone}` }, text);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function card(id, title, ...children) {
  return html(
    "section",
    { id, class: "card", "aria-labelledby": `${id}-title` },
    html("h2", { id: `${id}-title` }, title),
    ...children,
  );
}

/**
 * One of the report's sentences, in which backticks stand around a command or a keyword.
 * @param {string} text
 * @returns {Child[]}
 */
export function prose(text) {
  return text.split(/\B`(\w[\w -]*)`\B/).map((part, at) => (at % 2 === 1 ? html("code", {}, part) : part));
}

/** @param {...(Child | Child[])} children */
export function aside(...children) {
  return html(
    "p",
    { class: "aside" },
    children.flat().flatMap((child) => (typeof child === "string" ? prose(child) : child)),
  );
}

/**
 * @param {string} swatch The class of the bars that it explains.
 * @param {string} text
 */
export function legendKey(swatch, text) {
  return html("span", { class: "key" }, html("i", { class: swatch }), text);
}

/** @param {...[number, string]} parts Each a fraction of the width and a class, the later ones on top. */
export function meter(...parts) {
  return html(
    "span",
    { class: "meter", "aria-hidden": "true" },
    parts.map(
      ([fraction, kind]) =>
        fraction > 0 &&
        html("i", { class: kind, style: `width:${(Math.min(fraction, 1) * 100).toFixed(1)}%` }),
    ),
  );
}

/**
 * @param {Child} bar
 * @param {...Child} label
 */
export function gauge(bar, ...label) {
  return html("span", { class: "gauge" }, bar, html("span", {}, label));
}

/** @typedef {{ achieved?: number, theoretical?: number, isMeasured: boolean }} Occupancies */

/** @param {Occupancies} figures */
export function achievedText({ achieved, isMeasured }) {
  return (achieved === undefined || isMeasured ? "" : "~") + percent(achieved);
}

/** @param {Occupancies} figures */
export function occupancyGauge(figures) {
  const { achieved, theoretical, isMeasured } = figures;
  if (achieved === undefined && theoretical === undefined) return UNKNOWN;
  return gauge(
    meter([theoretical ?? 0, "theoretical"], [achieved ?? 0, isMeasured ? "measured" : "estimated"]),
    html("b", {}, achievedText(figures)),
    html("small", {}, ` of ${percent(theoretical)}`),
  );
}

/** @param {[Tone, string, string][]} checks Each with its title and its text. */
export function checkList(checks) {
  return html(
    "ul",
    { class: "checks" },
    checks.map(([tone, title, text]) =>
      html("li", {}, sign(tone), html("div", {}, html("b", {}, title), aside(text))),
    ),
  );
}

/** @param {string} text */
export function copyLine(text) {
  const code = html("code", {}, text);
  const button = html("button", { type: "button", "aria-live": "polite" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  return box("copy", code, button);
}

/**
 * An item of an advice list.
 * @param {[string, string, string]} gain The figure, with the words above and below it.
 * @param {boolean} isGood
 * @param {...(Child | Child[])} children
 */
export function gainItem([above, figure, below], isGood, ...children) {
  const gain = [html("small", {}, above), html("b", {}, figure), html("small", {}, below)];
  return html(
    "li",
    { class: "advice" },
    box(isGood ? "gain good" : "gain", gain),
    html("div", {}, ...children),
  );
}

/** @type {(...items: (Child | Child[])[]) => HTMLElement} */
export const adviceList = (...items) => html("ol", { class: "advice-list" }, ...items);

/**
 * @param {Report} report
 * @param {Finding} finding
 * @param {Child | Child[]} subject
 */
export function adviceItem(report, finding, subject) {
  const timeNs = finding.max_saving_ns ?? finding.max_host_saving_ns;
  const [verb, whose] =
    finding.max_saving_ns === undefined ? ["may save", "of host time"] : ["saves at most", "of wall time"];
  return gainItem(
    timeNs === undefined
      ? [verb, shareText(report, finding.max_saving_of_run ?? 0), "of GPU time"]
      : [verb, duration(timeNs, isSampled(report)), whose],
    false,
    box("subject", subject, tag(finding.code, "warn")),
    html("p", {}, prose(`${finding.cause}. `), html("b", {}, prose(`${finding.change}.`))),
    finding.snippet && copyLine(finding.snippet),
    finding.caution && aside(`${finding.caution}.`),
  );
}
