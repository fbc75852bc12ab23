// A plan's rules: what each gained in whole runs, and what it assumes.

import { html } from "./dom.js";
import { counted, duration, ratioText, sentence } from "./format.js";
import { aside, card, copyLine, tag } from "./widgets.js";

/** @import { Gain, Plan, Rule } from "./model.d.ts" */

/** @param {Gain | undefined} gain */
export function ratioOf(gain) {
  return gain?.afterNs ? gain.beforeNs / gain.afterNs : undefined;
}

/**
 * For the first screen, where a measured gain comes before any estimate.
 * @param {Plan | undefined} plan
 */
export function planItem(plan) {
  const enabled = plan?.rules.filter(({ isEnabled }) => isEnabled).length;
  if (!plan || !enabled) return undefined;
  const { gpuGain, wallGain, warning } = plan;
  /** @param {Gain} gain */
  const change = ({ beforeNs, afterNs }) => `${duration(beforeNs)} to ${duration(afterNs)}`;
  return html(
    "li",
    { class: "advice" },
    html(
      "div",
      { class: warning ? "gain" : "gain good" },
      html("small", {}, !gpuGain ? "not measured" : warning ? "elsewhere" : "measured"),
      html("b", {}, ratioText(ratioOf(gpuGain))),
      html("small", {}, "on the GPU"),
    ),
    html(
      "div",
      {},
      html(
        "div",
        { class: "subject" },
        html("b", {}, "Apply the plan"),
        tag(counted(enabled, "rule"), "good"),
      ),
      gpuGain &&
        html(
          "p",
          {},
          `In whole runs, GPU time went from ${change(gpuGain)}`,
          wallGain && `, and wall time from ${change(wallGain)}`,
          ".",
        ),
      warning && html("p", {}, html("b", {}, sentence(warning))),
      copyLine(plan.command),
    ),
  );
}

/** @param {Rule} rule */
export function ruleItem({ name, evidence, isEnabled, change, gain, source, assumptions }) {
  return html(
    "li",
    { class: "advice" },
    html(
      "div",
      { class: isEnabled ? "gain good" : "gain" },
      html("small", {}, gain ? "in whole runs" : "not measured"),
      html("b", {}, ratioText(ratioOf(gain))),
      html("small", {}, "on its launches"),
    ),
    html(
      "div",
      {},
      html(
        "div",
        { class: "subject" },
        html("b", {}, name),
        tag(isEnabled ? evidence : `${evidence}, off`, isEnabled ? "good" : "plain"),
      ),
      html(
        "p",
        {},
        html("code", {}, change),
        gain && `: ${duration(gain.beforeNs)} to ${duration(gain.afterNs)}`,
        ".",
      ),
      aside(source && `Launched from ${source}. `, assumptions.join(" ")),
    ),
  );
}

/** @param {Plan | undefined} plan */
export function rulesCard(plan) {
  if (!plan) return undefined;
  const isOff = plan.rules.some(({ evidence, isEnabled }) => evidence === "checked" && !isEnabled);
  return card(
    "rules",
    "What tuning gained",
    plan.warning && html("p", {}, tag("warning", "warn"), ` ${sentence(plan.warning)}`),
    plan.rules.length === 0 && aside("The plan has no rules: nothing that was tried gained in whole runs."),
    isOff &&
      html(
        "p",
        {},
        "A checked rule is off, because nothing proves that the kernel gives the same results with it on other data. If you know that it does, set ",
        html("code", {}, "enabled = true"),
        " on that rule in the plan.",
      ),
    html("ol", { class: "advice-list" }, plan.rules.map(ruleItem)),
  );
}
