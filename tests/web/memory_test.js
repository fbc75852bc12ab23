// The page's account of memory, on real recordings.

import assert from "node:assert/strict";
import { test } from "node:test";

import { opened, overflows, source, textOf } from "./pages.js";

/** @param {string} name */
const recorded = (name) => ["report", source(`tests/recordings/memory/${name}.wwtrace`)];

test("memory is drawn by owner, read by keyboard, and a width of the flame graph", async (t) => {
  const page = await opened(t, recorded("torch_leak"));
  assert.match(await textOf(page, "#leak"), /memory_steps.py:35 .* keeps 4.00 MiB more in each step/);
  assert.equal(await page.locator("#memory svg path").count(), 3);
  await page.locator("#memory svg").first().press("Shift+ArrowRight");
  assert.match(await textOf(page, "#memory .readout"), /^at .*: allocations .*, tensors .*, cached /);
  const operator = page.locator("#memory td.name", { hasText: "AddmmBackward0" }).first();
  assert.ok(await operator.evaluate((cell) => cell.scrollWidth <= cell.clientWidth));
  await page.getByLabel("Width").selectOption("peak_bytes");
  assert.equal(await page.locator(".flame button", { hasText: "aten::repeat" }).count(), 1);
  await page.setViewportSize({ width: 390, height: 800 });
  assert.deepEqual(await overflows(page), []);
});

test("running out of memory is on the page with its cause", async (t) => {
  const page = await opened(t, recorded("torch_fragmentation"));
  assert.match(await textOf(page, "#out-of-memory"), /asked for 1.50 GiB.*Cause: fragmentation/s);
});
