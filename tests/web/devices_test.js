// The page on a phone, under a finger and on paper.

import assert from "node:assert/strict";
import { test } from "node:test";

import { NEEDS_EMULATION, opened, overflows, source, textOf } from "./pages.js";

/** @import { Page } from "playwright-core" */

const PHONE = { width: 380, height: 800 };
/** @param {string} name */
const recorded = (name) => ["report", source(`tests/recordings/${name}.wwtrace`)];

/** @param {Page} page */
const hiddenValues = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("td")]
      .filter(
        (cell) => cell.textContent && cell.closest("table").checkVisibility() && !cell.checkVisibility(),
      )
      .map((cell) => cell.outerHTML),
  );

test("no section cuts text off or drops a column, on a laptop or a phone", async (t) => {
  for (const name of ["resnet50_step", "memory/torch_leak", "samples/radar", "servers/nccl_eager"]) {
    const page = await opened(t, recorded(name));
    for (const viewport of [{ width: 1280, height: 800 }, { width: 980, height: 800 }, PHONE]) {
      await page.setViewportSize(viewport);
      await page.evaluate(() => document.querySelector("#kernels tbody tr").click());
      assert.deepEqual(
        [await overflows(page), await hiddenValues(page)],
        [[], []],
        `${name} at ${viewport.width}`,
      );
    }
  }
});

test("a tap gives a gap's cause, and a zoomed step follows the finger", NEEDS_EMULATION, async (t) => {
  const page = await opened(t, recorded("time/copy-in-loop"), { viewport: PHONE, hasTouch: true });
  const [gpu, idle] = await page.locator(".step-rows svg").all();
  await idle.scrollIntoViewIfNeeded();
  const gap = await idle.locator(".idle-copy").evaluate((path) => {
    // It may hold several gaps, and ends with the last.
    const { x, y } = path.getPointAtLength(path.getTotalLength()).matrixTransform(path.getScreenCTM());
    return { x: x + 1, y: y + 10 };
  });
  const row = await gpu.boundingBox();
  await page.touchscreen.tap(gap.x, row.y + 10);
  assert.match(await textOf(page, "#step .slice-text"), /^idle in copy calls at slow_runs.cu:80/);

  await page.getByRole("button", { name: "Zoom in" }).tap();
  const edge = async () => (await gpu.locator(".copies").boundingBox()).x;
  const [before, y] = [await edge(), (await gpu.boundingBox()).y + 10];
  const session = await page.context().newCDPSession(page);
  for (const [type, x] of [["touchStart", 200], ["touchMove", 220], ["touchMove", 240], ["touchEnd"]])
    await session.send("Input.dispatchTouchEvent", { type, touchPoints: x ? [{ x, y }] : [] });
  assert.equal(Math.round((await edge()) - before), 40);
});

test("a tap reads out memory, activity and a call", NEEDS_EMULATION, async (t) => {
  const page = await opened(t, recorded("memory/torch_leak"), { viewport: PHONE, hasTouch: true });
  for (const card of ["#memory", "#activity"]) {
    await page.locator(`${card} .track svg`).tap();
    assert.match(await textOf(page, `${card} .readout`), /^at \d/);
  }
  await page.locator(".flame button").first().tap();
  assert.match(await textOf(page, "#flame .slice-text"), /\d+%, [\d,]+ launches/);
});

test("paper gets every row in dark ink, or the open kernel alone", NEEDS_EMULATION, async (t) => {
  const page = await opened(t, recorded("resnet50_step"), { colorScheme: "dark" });
  const rows = () => page.locator("#kernels tbody tr").count();
  await page.emulateMedia({ media: "print" });
  // The width of A4 between the margins.
  await page.setViewportSize({ width: 718, height: 1030 });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  assert.deepEqual([await rows(), await overflows(page), await hiddenValues(page)], [79, [], []]);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).color), "rgb(23, 26, 33)");
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));
  assert.equal(await rows(), 25);

  await page.locator("#filter").evaluate((filter) => {
    filter.value = "bn_bw";
    filter.dispatchEvent(new Event("input"));
  });
  assert.match(await textOf(page, "#kernels"), /These are \d of 79 rows/);

  await page.locator("#kernels tbody tr").first().click();
  assert.equal(await page.locator(".card:visible").count(), 0);
  const sheet = await page
    .locator("dialog")
    .evaluate((dialog) => [getComputedStyle(dialog).position, dialog.scrollHeight - dialog.clientHeight]);
  assert.deepEqual(sheet, ["absolute", 0]);
});
