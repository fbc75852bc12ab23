// A plan's rules: what each gained in whole runs, and what it assumes.

import { box, html } from "./dom.js";
import { counted, duration, ratioText, sentence } from "./format.js";
import { adviceList, aside, card, copyLine, gainItem, tag } from "./widgets.js";

/** @import { Gain, Plan, Rule } from "./model.d.ts" */

/** @param {Gain | undefined} gain */
export function ratioOf(gain) {
  return gain?.afterNs ? gain.beforeNs / gain.afterNs : undefined;
}

/** @param {Gain} gain */
const gainText = ({ beforeNs, afterNs }) => `${duration(beforeNs)} to ${duration(afterNs)}`;

/**
 * For the first screen, where a measured gain comes before any estimate.
 * @param {Plan | undefined} plan
 */
export function planItem(plan) {
  const enabled = plan?.rules.filter(({ isEnabled }) => isEnabled).length;
  if (!plan || !enabled) return undefined;
  const { gpuGain, wallGain, warning } = plan;
  const wallText = wallGain ? `, and wall time from ${gainText(wallGain)}` : "";
  return gainItem(
    [
      !gpuGain ? "not measured" : warning ? "elsewhere" : "measured",
      ratioText(ratioOf(gpuGain)),
      "on the GPU",
    ],
    !warning,
    box("subject", html("b", {}, "Apply the plan"), tag(counted(enabled, "rule"), "good")),
    gpuGain && html("p", {}, `In whole runs, GPU time went from ${gainText(gpuGain)}${wallText}.`),
    warning && html("p", {}, html("b", {}, sentence(warning))),
    copyLine(plan.command),
  );
}

/** @param {Rule} rule */
export function ruleItem({ name, evidence, isEnabled, change, gain, source, assumptions }) {
  const status = isEnabled ? tag(evidence, "good") : tag(`${evidence}, off`);
  return gainItem(
    [!gain ? "not measured" : evidence === "unchecked" ? "in trials" : "in whole runs", ratioText(ratioOf(gain)), "on its launches"],
    isEnabled,
    box("subject", html("b", {}, name), status),
    html("p", {}, html("code", {}, change), gain && `: ${gainText(gain)}`, "."),
    aside(source && `Launched from ${source}. `, assumptions.join(" ")),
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
    adviceList(plan.rules.map(ruleItem)),
  );
}
