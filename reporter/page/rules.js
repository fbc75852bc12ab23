// A plan's rules: what each gained in whole runs, and what it assumes.

import { box, html } from "./dom.js";
import { counted, duration, ratioText, sentence } from "./format.js";
import { adviceList, aside, card, copyLine, gainItem, tag } from "./widgets.js";

/** @import { Gain, Plan, Rule, Search } from "./model.d.ts" */

/** @param {Gain | undefined} gain */
export function ratioOf(gain) {
  return gain?.afterNs ? gain.beforeNs / gain.afterNs : undefined;
}

/**
 * In the order in which `apply` tries them on the search's launch. Those that are off come last.
 * @param {Plan | undefined} plan
 * @param {Search} search
 */
export function rulesOf(plan, search) {
  return search.rules.flatMap((place) => plan?.rules[place] ?? []);
}

/**
 * Where its gain was measured.
 * @param {Rule} rule
 */
export function gainSource({ gain, evidence }) {
  if (!gain) return "not measured";
  return evidence === "unchecked" ? "in trials" : "in whole runs";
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
export function ruleItem(rule) {
  const { name, evidence, isEnabled, change, scope, gain, source, assumptions } = rule;
  const status = isEnabled ? tag(evidence, "good") : tag(`${evidence}, off`);
  return gainItem(
    [gainSource(rule), ratioText(ratioOf(gain)), "on its launches"],
    isEnabled,
    box("subject", html("b", {}, name), status),
    html("p", {}, html("code", {}, change), gain && `: ${gainText(gain)}`, "."),
    html("p", {}, scope),
    aside(source && `Launched from ${source}. `, assumptions.join(" ")),
  );
}

/** @param {Plan | undefined} plan */
export function rulesCard(plan) {
  if (!plan) return undefined;
  /** @param {Rule["evidence"]} kind */
  const isOff = (kind) => plan.rules.some(({ evidence, isEnabled }) => evidence === kind && !isEnabled);
  const turnOn = () => ["set ", html("code", {}, "enabled = true"), " on that rule in the plan."];
  return card(
    "rules",
    "What tuning gained",
    plan.warning && html("p", {}, tag("warning", "warn"), ` ${sentence(plan.warning)}`),
    plan.rules.length === 0 && aside("The plan has no rules: nothing that was tried gained in whole runs."),
    isOff("checked") &&
      html(
        "p",
        {},
        "A checked rule is off, because nothing proves that the kernel gives the same results with it on other data. If you know that it does, ",
        turnOn(),
      ),
    isOff("unchecked") &&
      html(
        "p",
        {},
        "An unchecked rule is off, because its results could not be compared. To try it with your own tests, ",
        turnOn(),
      ),
    plan.rules.length > 0 && [
      aside("To run the program with the rules that are on:"),
      copyLine(plan.command),
    ],
    adviceList(plan.rules.map(ruleItem)),
  );
}
