// The flame graph, used as a reader would.

import assert from "node:assert/strict";
import { test } from "node:test";

import { opened, overflows, profileLog, source, textOf, written } from "./pages.js";

/** @import { Page } from "playwright-core" */

const MODULES = source("tests/fuzz/inputs/import/torch_modules.json");

/**
 * @param {Page} page
 * @param {string} name
 */
const bar = (page, name) => page.locator(".flame button", { hasText: name }).first();

/**
 * In percent of the graph's.
 * @param {Page} page
 * @param {string} name
 */
async function widthOf(page, name) {
  const [own, whole] = [
    await bar(page, name).boundingBox(),
    await page.locator(".flame > div").boundingBox(),
  ];
  return Math.round((100 * own.width) / whole.width);
}

test("the flame graph zooms in and out, by mouse and by keyboard", async (t) => {
  const page = await opened(t, ["report", MODULES]);
  assert.equal(await widthOf(page, "Linear.forward"), 53);
  await bar(page, "Block.forward").click();
  assert.equal(await widthOf(page, "Linear.forward"), 91);
  assert.equal(await bar(page, "AddmmBackward0").count(), 0);
  assert.match(
    await textOf(page, "#flame .slice-text"),
    /Block.forward \(block.py:30\): 220 us, 58%, 3 launches/,
  );
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.equal(await widthOf(page, "Linear.forward"), 100);
  await page.getByRole("button", { name: "Whole graph" }).click();
  assert.equal(await widthOf(page, "AddmmBackward0"), 39);
});

test("the flame graph searches, and shows idle time", async (t) => {
  const page = await opened(t, ["report", MODULES]);
  await page.getByLabel("Search the calls").fill("FORWARD");
  assert.equal(await textOf(page, "#flame output"), "58% matches");
  assert.equal(await page.locator(".flame button:not(.dimmed)").count(), 2);
  await page.getByLabel("Width").selectOption("idle_ns");
  assert.equal(await widthOf(page, "AddmmBackward0"), 74);
  assert.equal(await bar(page, "gemm").count(), 0);
  await page.setViewportSize({ width: 390, height: 800 });
  assert.deepEqual(await overflows(page), []);
});

test("a recording with no call paths has no flame graph", async (t) => {
  const page = await opened(t, ["report", written("bare.log", profileLog([{ name: "solve" }]))]);
  assert.equal(await page.locator("#kernels").count(), 1);
  assert.equal(await page.locator("#flame").count(), 0);
});
