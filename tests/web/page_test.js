// The pages of `report` and `compare`, used as a reader would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { opened, profileLog, source, warpwise, written } from "./pages.js";

/** @import { Page } from "playwright-core" */

const VECTOR_ADD = source("examples/recorded/vector_add.wwtrace");
const RESNET = source("tests/recordings/resnet50_step.wwtrace");
const HOSTILE = "</script><img src=x onerror=alert(1)>";

/**
 * @param {Page} page
 * @param {string} selector
 */
const textOf = async (page, selector) => (await page.locator(selector).innerText()).replace(/\s+/g, " ");
/** @param {Page} page */
const kernelNames = (page) => page.locator("#kernels tbody button").allTextContents();
/** @param {Page} page */
const overflows = (page) =>
  page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll("dialog[open], .card, .table .scroller")]
      .filter((element) => element.scrollWidth > element.clientWidth + 1)
      .map((element) => element.outerHTML.slice(0, 80)),
  );

test("the first screen says where the time went, what to change and how far to trust it", async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD], {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  assert.match(await textOf(page, "#time"), /50.8 ms in 40 launches/);
  assert.match(await textOf(page, "#advice"), /may save 99% of GPU time add partial-warp/);
  assert.match(await textOf(page, "#trust"), /Complete .* Times are measured .* Occupancy is measured/);
  assert.match(await textOf(page, "#rejected"), /add<<<1, 4194304>>>: 4194304 threads a block/);
  const { y, height } = await page.locator(".overview").boundingBox();
  assert.ok(y + height <= page.viewportSize().height);

  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "<<<16384, 256>>>");
});

test("the kernel table sorts, filters and grows", async (t) => {
  const page = await opened(t, ["report", RESNET]);
  assert.deepEqual((await kernelNames(page)).slice(0, 2), [
    "bn_bw_1C11_kernel_new<__half, ...>",
    "nchwToNhwcKernel<__half, ...>",
  ]);
  const launches = async () => (await page.locator("#kernels td:nth-child(4)").allTextContents()).map(Number);
  const heading = page.locator("#kernels").getByRole("button", { name: "Launches" });
  await heading.click();
  await page.locator("#kernels .more").click();
  await page.locator("#kernels .more").click();
  const falling = await launches();
  assert.deepEqual([falling.length, falling.reduce((sum, number) => sum + number)], [79, 833]);
  assert.deepEqual(
    falling,
    [...falling].sort((a, b) => b - a),
  );
  await heading.click();
  assert.deepEqual(await launches(), falling.reverse().slice(0, 25));
  assert.equal(await textOf(page, "#kernels [aria-sort=ascending]"), "Launches");

  await page.locator("#filter").fill("CUDNN nhwcToNchw");
  assert.deepEqual(new Set(await kernelNames(page)), new Set(["nhwcToNchwKernel<__half, ...>"]));
  await page.locator("#filter").fill("no such kernel");
  assert.equal(await textOf(page, "#kernels output"), "0 found");
});

test("a kernel opens by keyboard, with its limits, curves, waves and durations", async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD]);
  await page.keyboard.press("/");
  await page.keyboard.type("add");
  await page.keyboard.press("Tab");
  assert.equal(await textOf(page, ":focus"), "add");
  await page.keyboard.press("Enter");
  const first = await textOf(page, ".configuration");
  for (const expected of [
    /<<<4194304, 1>>>/,
    /main \(vector_add.cu:18\)/,
    /Achieved, measured 10%/,
    /blocks ?limit 32/,
    /1: 50%/,
    /waves of 4,224 blocks/,
    /median 2.52 ms/,
  ])
    assert.match(first, expected);

  await page.locator("dialog").getByRole("button", { name: "<<<16384, 256>>>" }).press("Enter");
  assert.match(await textOf(page, ".configuration"), /15.52 waves of 1,056 blocks. The last has 544 blocks/);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator("dialog").isVisible(), false);
  assert.equal(await textOf(page, ":focus"), "add");

  await page.goto(`${page.url().split("#")[0]}#kernel-1.2`);
  await page.reload();
  assert.match(await textOf(page, ".configuration"), /^<<<16384, 256>>>/);
});

test("every configuration of real recordings draws with real numbers", async (t) => {
  const page = await opened(t, [
    "report",
    source("tests/recordings/format-1/full.wwtrace"),
    source("tests/recordings/format-1/light.wwtrace"),
    written("bare.log", "method,gputime,cputime,occupancy\nbare,5.5,1,0.25\n"),
  ]);
  const { drawn, wrong } = await page.evaluate(() => {
    const result = { drawn: 0, wrong: [] };
    for (const [kernel, { configurations }] of JSON.parse(
      document.getElementById("data").textContent,
    ).kernels.entries()) {
      for (const place of configurations.keys()) {
        history.replaceState(null, "", `#kernel-${kernel + 1}.${place + 1}`);
        dispatchEvent(new Event("hashchange"));
        result.drawn += document.querySelectorAll("dialog[open] .tiles").length;
        if (/NaN|undefined|Infinity/.test(document.querySelector("dialog").outerHTML))
          result.wrong.push(location.hash);
      }
    }
    return result;
  });
  assert.deepEqual(wrong, []);
  assert.ok(drawn > 10, drawn);
});

test("names, commands and paths are shown as text", async (t) => {
  const log = written("<b>.log", profileLog([{ name: HOSTILE }]));
  warpwise("run", "-q", "-o", "hostile.wwtrace", "--", "true", `</title>${HOSTILE}`);
  const page = await opened(t, ["report", log, "hostile.wwtrace"]);
  assert.deepEqual(await kernelNames(page), [HOSTILE]);
  assert.equal(await textOf(page, "h1"), `true </title>${HOSTILE}`);
  await page.locator("#kernels tbody tr").click();
  assert.equal(await textOf(page, "#sheet-title"), HOSTILE);
  assert.equal(await page.locator("img").count(), 0);

  const comparison = await opened(t, ["compare", log, log]);
  assert.equal(await textOf(comparison, "h1"), log);
  await comparison.locator("summary").click();
  assert.equal(await textOf(comparison, "#kernels pre"), HOSTILE);
  assert.equal(await comparison.locator("img").count(), 0);
});

test("an empty trace says so, with the likely causes", async (t) => {
  warpwise("run", "-q", "-o", "empty.wwtrace", "--", "true");
  const page = await opened(t, ["report", "empty.wwtrace"]);
  assert.match(await textOf(page, "#time"), /No kernel was launched Likely causes No process started CUDA/);
  assert.equal(await page.locator("#kernels, #activity, #advice").count(), 0);
});

test("what is cut, sampled or estimated is marked so", async (t) => {
  const light = readFileSync(source("tests/recordings/format-1/light.wwtrace"));
  const page = await opened(t, ["report", written("cut.wwtrace", light.subarray(0, -5))]);
  assert.match(
    await textOf(page, "#trust"),
    /incomplete cut.wwtrace is cut short.* Times are sampled .* Occupancy is estimated/,
  );
  assert.match(await textOf(page, "#kernels tbody tr:first-child"), /^scale – – 200 .* ~\d+% of/);
  assert.equal(await page.locator("#kernels tbody .measured, #activity path.kernels").count(), 0);
  assert.match(await textOf(page, "#activity"), /counted and not timed/);
});

test("each process has its track and its row, and the straggler is named", async (t) => {
  const logs = [40, 40, 60].map((microseconds, rank) =>
    written(`rank${rank}.log`, profileLog(Array(100).fill({ name: "solve", microseconds }))),
  );
  const page = await opened(t, ["report", ...logs, "--by", "rank"]);
  assert.match(
    await textOf(page, "#ranks"),
    /1 straggler: rank2.log .* 6.00 ms 1.50× .*straggler, \+2.00 ms in solve/,
  );
  const readouts = await page.locator(".readout").allTextContents();
  assert.deepEqual(
    readouts.map((text) => /\d+%/.exec(text)[0]),
    ["66%", "66%", "99%"],
  );
  await page.locator(".track svg").last().press("Shift+ArrowRight");
  assert.match(await page.locator(".readout").last().textContent(), /^at .* kernels \d+%, copies 0%/);
});

test("a plan shows where time and occupancy part ways", async (t) => {
  const kernel = 'kernel = "_Z3addPKfS0_Pfi"\ngpu = "NVIDIA H100 80GB HBM3"\ngrid = 16384\nblock = 256';
  const plan = written(
    "it's.toml",
    `format = 1
gpu_gain = { before_ns = 3000, after_ns = 2000 }
[[rule]]
${kernel.replace("grid = 16384", "grids = [[16384, 1, 1]]")}
code = "0123456789abcdef"
evidence = "checked"
enabled = true
new_block = 768
new_grid = 5462
[[search]]
${kernel}
trials = [
  { grid = 16384, block = 256, ns = 30000, occupancy = 1.0 },
  { grid = 131072, block = 32, ns = 90000, occupancy = 0.5 },
  { grid = 32768, block = 128, ns = 36000, occupancy = 1.0 },
  { grid = 5462, block = 768, ns = 20000, occupancy = 0.75 },
  { grid = 4096, block = 1024, occupancy = 1.0, failure = "differs" },
]
[[search]]
kernel = "other"
grid = [8, 8]
block = [4, 4]
trials = [
  { grid = [8, 8], block = [4, 4], ns = 9000, occupancy = 0.5 },
  { grid = [1, 4], block = [32, 8], ns = 3000, occupancy = 1.0 },
  { grid = [1, 8], block = [32, 4], failure = "hung" },
]
`,
  );
  const page = await opened(t, ["report", VECTOR_ADD, "--plan", plan]);
  assert.match(
    await textOf(page, "#advice li >> nth=0"),
    /^measured 1.50× .* warpwise apply 'it'\\''s.toml' -- build/,
  );
  const parting =
    /fastest block is 768, with 20.0 µs at 75% occupancy. The best with 100% is 256, and takes 30.0 µs/;
  assert.match(await textOf(page, "#tuning"), parting);
  assert.match(await textOf(page, "#tuning [aria-current]"), /1.50× 768, checked/);
  assert.deepEqual(
    [await page.locator("#tuning .dot.time").count(), await page.locator("#tuning .failed").count()],
    [4, 1],
  );

  await page.getByRole("button", { name: "other" }).click();
  assert.match(await textOf(page, "#tuning [aria-current]"), /not in this report/);
  assert.deepEqual(await page.locator(".heat td.time").allTextContents(), [
    "9.00\u00a0µs",
    "×",
    "3.00\u00a0µs",
  ]);
  assert.deepEqual(await page.locator(".heat .fastest").allTextContents(), ["3.00\u00a0µs", "100%"]);
  await page.locator("#kernels tbody tr").click();
  await page.locator("dialog").getByRole("button", { name: "<<<16384, 256>>>" }).click();
  assert.match(await textOf(page, "dialog .search"), parting);
});

test("a comparison shows before and after", async (t) => {
  const sides = ["none", "spill"].map((name) => source(`tests/recordings/gate/gate_${name}.0.wwtrace`));
  const page = await opened(t, ["compare", ...sides]);
  assert.match(await textOf(page, "#verdict"), /FAIL 3 regressions .* filter 6.67× Local bytes 0 to 72/);
  assert.match(await textOf(page, "#total"), /2.62× .* base 30.9 ms new 81.1 ms/);
  await page.getByLabel("Changed or unsure").check();
  assert.deepEqual(await page.locator("#kernels summary").allTextContents(), ["filter", "copy"]);
  await page.locator("#kernels summary").first().click();
  assert.match(await textOf(page, "#kernels details table"), /local bytes ?changed 0 72/);
  await page.setViewportSize({ width: 380, height: 800 });
  assert.deepEqual(await overflows(page), []);
});

test("the theme follows the system and the button, and a narrow page needs no sideways scrolling", async (t) => {
  const page = await opened(t, ["report", RESNET], {
    colorScheme: "dark",
    viewport: { width: 380, height: 800 },
  });
  const red = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]));
  assert.ok((await red()) < 64);
  await page.getByRole("button", { name: "Light theme" }).click();
  assert.ok((await red()) > 192);
  assert.deepEqual(await overflows(page), []);
  await page.locator("#kernels tbody tr").first().click();
  assert.deepEqual(await overflows(page), []);
});

test("10,000 configurations are all there, and only a page of them is drawn", async (t) => {
  const launches = Array.from({ length: 10_000 }, (_, index) => ({
    name: `kernel_${index >> 1}_`,
    microseconds: 1 + index,
    grid: 1 + index,
    threads: 32 << (index % 5),
    registers: 16 + ((index >> 1) % 100),
    shared: index,
  }));
  const page = await opened(t, ["report", written("many.log", profileLog(launches))]);
  assert.equal(await textOf(page, "#kernels-title"), "Kernels (5,000)");
  assert.ok((await page.locator("*").count()) < 2000);
  await page.locator("#filter").fill("kernel_17_");
  assert.deepEqual(await kernelNames(page), ["kernel_17_"]);
});

test("the table can keep just the kernels that have advice", async (t) => {
  const page = await opened(t, [
    "report",
    written(
      "two.log",
      profileLog([
        { name: "good", threads: 256, grid: 100_000 },
        { name: "poor", threads: 8 },
      ]),
    ),
  ]);
  assert.deepEqual(await kernelNames(page), ["good", "poor"]);
  await page.getByLabel("With advice").check();
  assert.deepEqual(await kernelNames(page), ["poor"]);
});

test("with scripts blocked, the text report is there", async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD], { javaScriptEnabled: false });
  assert.equal(await page.locator("#plain pre").textContent(), warpwise("report", VECTOR_ADD));
});
