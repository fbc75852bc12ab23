// The page of `compare`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { opened, overflows, source, textOf } from "./pages.js";

test("a comparison shows what slowed the whole run, with its line", async (t) => {
  const sides = ["copy-overlap.fixed", "copy-overlap"].map((name) =>
    source(`tests/recordings/time/${name}.wwtrace`),
  );
  const page = await opened(t, ["compare", ...sides]);
  assert.match(await textOf(page, "#verdict"), /FAIL .*slow_runs.cu:\d+/);
  assert.match(await textOf(page, "#run"), /step/);
});

test("a comparison shows before and after", async (t) => {
  const sides = ["none", "spill"].map((name) => source(`tests/recordings/gate/gate_${name}.0.wwtrace`));
  const page = await opened(t, ["compare", ...sides]);
  assert.match(
    await textOf(page, "#verdict"),
    /FAIL 4 regressions a typical step 2.59× .* filter 6.67× Local bytes 0 to 72/,
  );
  assert.match(await textOf(page, "#total"), /2.62× .* base 30.9 ms new 81.1 ms/);
  await page.getByLabel("Changed or unsure").check();
  assert.deepEqual(await page.locator("#kernels summary").allTextContents(), ["filter", "copy", "edge"]);
  await page.locator("#kernels summary").first().click();
  assert.match(await textOf(page, "#kernels details table"), /local bytes ?changed 0 72/);
  await page.setViewportSize({ width: 380, height: 800 });
  assert.deepEqual(await overflows(page), []);
});

test("kernels with like names are told apart, and the filter keeps every unsure row", async (t) => {
  const sides = [0, 1].map((run) => source(`tests/recordings/gate/resnet50.${run}.wwtrace`));
  const page = await opened(t, ["compare", ...sides]);
  await page.locator("#kernels .more").click();
  const names = await page.locator("#kernels summary").allTextContents();
  assert.equal(new Set(names).size, names.length);
  const unsure = () => page.locator("#kernels .tag", { hasText: "unsure" }).count();
  const all = await unsure();
  assert.ok(all > 0);
  await page.getByLabel("Changed or unsure").check();
  assert.equal(await unsure(), all);
  assert.doesNotMatch(await textOf(page, "main"), /\ds?\*|sampled/);
});

test("a comparison marks sampled times", async (t) => {
  const twice = (name) =>
    opened(t, ["compare", ...Array(2).fill(source(`tests/recordings/format-1/${name}.wwtrace`))]);
  // Its only times are those of a whole graph.
  assert.match(await textOf(await twice("light"), "#total"), /1.00×\* .* base 10.4 ms\*/);
  const page = await twice("sampled-graphs");
  assert.match(await textOf(page, "#trust"), /Times are sampled \(\*\)/);
  for (const part of ["#total", "#kernels"]) {
    assert.match(await textOf(page, part), /\d [mun]?s\*/);
    assert.match(await textOf(page, part), /×\*/);
  }
});
