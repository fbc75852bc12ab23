// The page of `report`, used as a reader would.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import {
  IS_FIREFOX,
  NEEDS_EMULATION,
  opened,
  profileLog,
  source,
  textOf,
  warpwise,
  written,
} from "./pages.js";

/** @import { Page } from "playwright-core" */

const VECTOR_ADD = source("examples/recorded/vector_add.wwtrace");
const RESNET = source("tests/recordings/resnet50_step.wwtrace");
const COPY_IN_LOOP = source("tests/recordings/time/copy-in-loop.wwtrace");
const HOSTILE = "</script><img src=x onerror=alert(1)>";

/** @param {Page} page */
const kernelNames = (page) => page.locator("#kernels tbody button").allTextContents();

test("a saving stays on one line, with its unit", async (t) => {
  const page = await opened(t, ["report", source("tests/recordings/time/copy-overlap.wwtrace")]);
  const figure = page.locator("#advice .gain b").first();
  assert.match(await figure.textContent(), /78.8\sms/);
  assert.ok((await figure.boundingBox()).height < 2 * 21);
});

test("the first screen says where the time went, what to change and how far to trust it", async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD], {
    permissions: IS_FIREFOX ? [] : ["clipboard-read", "clipboard-write"],
  });
  assert.match(
    await textOf(page, "#time"),
    /1.23 s in all Start-up .* Kernels 99% at vector_add.cu:18 50.8 ms 4%/,
  );
  assert.match(
    await textOf(page, "#advice"),
    /may save 95% of GPU time add at vector_add.cu:18 partial-warp/,
  );
  assert.match(await textOf(page, "#trust"), /Complete .* Times are measured .* Occupancy is measured/);
  assert.match(await textOf(page, "#rejected"), /add<<<1, 4194304>>>: 4194304 threads a block/);
  const { y, height } = await page.locator(".overview").boundingBox();
  assert.ok(y + height <= page.viewportSize().height);

  await page.getByRole("button", { name: "Copy" }).first().click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  // Firefox lets no page read the clipboard without asking.
  if (!IS_FIREFOX)
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^warpwise tune -- /);
});

test("the kernel table sorts, filters and grows", async (t) => {
  const page = await opened(t, ["report", RESNET]);
  assert.deepEqual((await kernelNames(page)).slice(0, 2), [
    "bn_bw_1C11_kernel_new<__half, ...> [128]",
    "nchwToNhwcKernel<__half, ...>",
  ]);
  const launches = async () => (await page.locator("#kernels td:nth-child(4)").allTextContents()).map(Number);
  const heading = page.locator("#kernels").getByRole("button", { name: "Launches" });
  await heading.click();
  await page.locator("#kernels .more").click();
  await page.locator("#kernels .more").click();
  const falling = await launches();
  assert.equal(new Set(await kernelNames(page)).size, 79);
  assert.ok((await kernelNames(page)).includes("sm90_xmma_fprop.. [128x128x64]"));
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
});

test("Back closes a kernel and leaves the table as it was", async (t) => {
  const page = await opened(t, ["report", RESNET]);
  await page.locator("#filter").fill("bn_bw");
  const names = await kernelNames(page);
  const address = page.url();
  await page.locator("#kernels tbody button").first().click();
  await page.locator("dialog tbody button").last().click();
  await page.evaluate(() => history.back());
  await page.locator("dialog").waitFor({ state: "hidden" });
  assert.deepEqual([await page.evaluate(() => location.href), await kernelNames(page)], [address, names]);
  await page.evaluate(() => history.forward());
  await page.locator("dialog").waitFor();
  assert.equal(await textOf(page, "#sheet-title"), names[0]);
});

test("a link names the same configuration in a report that is sorted otherwise", async (t) => {
  const page = await opened(t, ["report", RESNET]);
  await page.locator("#kernels tbody button").nth(1).click();
  await page.locator("dialog tbody button").nth(2).click();
  const other = await opened(t, ["report", RESNET, "--sort", "name"]);
  await other.goto(other.url() + (await page.evaluate(() => location.hash)));
  // The page rewrites its history as it follows the link, and a reload in mid-rewrite would lose the link.
  await other.locator("dialog").waitFor();
  await other.reload();
  for (const selector of ["#sheet-title", ".configuration"])
    assert.equal(await textOf(other, selector), await textOf(page, selector));
});

test("a link to what the report lacks says so, and Back stays on the page", async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD]);
  const address = page.url();
  const back = async () => {
    await page.evaluate(() => history.back());
    await page.locator("dialog").waitFor({ state: "hidden" });
    assert.equal(await page.evaluate(() => location.href), address);
  };
  await page.goto("about:blank");
  await page.goto(`${address}#kernel-12345678.9abcdef0`);
  assert.match(await textOf(page, "dialog"), /kernel is not in this report/);
  await back();
  await page.locator("#kernels tbody button").click();
  const link = await page.evaluate(() => location.href);
  await back();
  await page.goto(link.replace(/\w+$/, "00000000"));
  assert.match(await textOf(page, "dialog"), /^add .* configuration is not in this report/);
});

test("a report of a window names it, and is not called complete", async (t) => {
  const page = await opened(t, ["report", COPY_IN_LOOP, "--from", "5ms", "--to", "20ms"]);
  for (const part of [".masthead", "#trust"])
    assert.match(await textOf(page, part), /only what starts from 5.00 ms until 20.0 ms/);
  assert.doesNotMatch(await textOf(page, "#trust"), /Complete|Nothing was cut/);
});

test("--top keeps each kernel's whole total", async (t) => {
  /** @param {Page} page */
  const rows = async (page) =>
    (await page.locator("#kernels tbody tr").allInnerTexts()).map((row) => row.replace(/ \[\d+]/, ""));
  const whole = await rows(await opened(t, ["report", RESNET]));
  assert.deepEqual(await rows(await opened(t, ["report", RESNET, "--top", "5"])), whole.slice(0, 5));
});

test("a typical step shows host and GPU, zooms, and gives each gap's cause", async (t) => {
  const page = await opened(t, ["report", COPY_IN_LOOP]);
  assert.match(
    await textOf(page, "#advice li >> nth=0"),
    /^saves at most 132 ms of wall time slow_runs.cu:80 copy-in-loop/,
  );
  assert.match(await textOf(page, "#step"), /Steps: 200.* GPU Idle Thread \d+ .* idle in copy calls, \d+ us/);
  const [gpu, idle] = await page.locator(".step-rows svg").all();
  await gpu.press("ArrowRight");
  assert.match(await textOf(page, "#step .slice-text"), /^work.*: 35\d us/);
  await idle.press("ArrowRight");
  assert.match(await textOf(page, "#step .slice-text"), /slow_runs.cu:(79|80)/);
  const axis = () => textOf(page, ".step-rows .axis");
  const whole = await axis();
  await page.getByRole("button", { name: "Zoom in" }).click();
  assert.notEqual(await axis(), whole);
  for (let zooms = 0; zooms < 12; ++zooms) await gpu.press("+");
  const labels = await page.locator(".step-rows .axis span").allTextContents();
  assert.ok(labels.length > 1);
  assert.equal(new Set(labels).size, labels.length);
  await page.getByRole("button", { name: "Whole step" }).click();
  assert.equal(await axis(), whole);
});

test("under each gap that a call caused, a thread's row has that call", async (t) => {
  const causes = ["launch", "copy", "allocation", "module_load", "wait"];
  for (const name of ["time/allocation-in-loop", "gate/idle_wait.0"]) {
    const page = await opened(t, ["report", source(`tests/recordings/${name}.wwtrace`)]);
    const { rows, parts } = JSON.parse(await page.locator("#data").textContent()).timeline;
    const calls = rows.slice(2).flatMap(({ slices }) => slices);
    const gaps = rows[1].slices.filter(([, , , part]) => causes.includes(parts[part].name));
    assert.ok(gaps.length > 0);
    const hasCall = ([from, length, , part]) =>
      calls.some((call) => call[3] === part && call[0] < from + length && from < call[0] + call[1]);
    assert.deepEqual(
      gaps.filter((gap) => !hasCall(gap)),
      [],
    );
  }
});

test("the user's lines are listed with what they called", async (t) => {
  const page = await opened(t, ["report", source("tests/recordings/time/cupy.wwtrace")]);
  assert.equal(
    await textOf(page, "#lines tbody tr:first-child"),
    "cupy_compiles.py:10 _compile_module_with_cache 75.0 us 12 1.14 s ",
  );
});

test("advice shows its line of code, and keeps the names of tools", async (t) => {
  const page = await opened(t, ["report", source("tests/recordings/advice/register-limit.wwtrace")]);
  assert.ok((await page.locator("#advice code").allTextContents()).includes("__launch_bounds__(256, 4)"));
  const spills = await opened(t, ["report", source("tests/recordings/advice/local-memory.wwtrace")]);
  assert.match(await textOf(spills, "#advice"), / nvcc -Xptxas -v /);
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
    const check = () => {
      result.drawn += document.querySelectorAll("dialog[open] .tiles").length;
      if (/NaN|undefined|Infinity/.test(document.querySelector("dialog").outerHTML))
        result.wrong.push(location.hash);
    };
    for (const kernel of document.querySelectorAll("#kernels tbody button")) {
      kernel.click();
      check();
      while (document.querySelector("dialog .more:not([hidden])"))
        document.querySelector("dialog .more").click();
      for (let place = 1; place < document.querySelectorAll("dialog tbody button").length; ++place) {
        document.querySelectorAll("dialog tbody button")[place].click();
        check();
      }
    }
    return result;
  });
  assert.deepEqual(wrong, []);
  const { kernels } = JSON.parse(await page.locator("#data").textContent());
  assert.equal(drawn, kernels.flatMap(({ configurations }) => configurations).length);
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
  assert.match(await textOf(page, "#time"), /No kernel was launched. Likely causes: No process started CUDA/);
  assert.equal(await page.locator("#kernels, #activity, #advice").count(), 0);
});

test("a command in a sentence is set as code, and microseconds have one spelling", async (t) => {
  const log = written(
    "idle.log",
    profileLog(Array(50).fill({ name: "tick", microseconds: 0.25, threads: 256 })),
  );
  const page = await opened(t, ["report", log]);
  assert.ok((await page.locator("#advice p code").allTextContents()).includes("warpwise run"));
  assert.match(await textOf(page, "main"), /\d us/);
  assert.doesNotMatch(await textOf(page, "main"), /[`µ]/);
});

test("a trace that is cut before its first launch is incomplete, and not empty", async (t) => {
  const page = await opened(t, [
    "report",
    written("start.wwtrace", readFileSync(VECTOR_ADD).subarray(0, 400)),
  ]);
  assert.match(await textOf(page, "#time"), /incomplete/);
  assert.doesNotMatch(await textOf(page, "#time"), /No kernel was launched/);
});

test("what is cut, sampled or estimated is marked so", async (t) => {
  const light = readFileSync(source("tests/recordings/format-1/light.wwtrace"));
  const page = await opened(t, ["report", written("cut.wwtrace", light.subarray(0, -5))]);
  assert.match(
    await textOf(page, "#trust"),
    /incomplete cut.wwtrace is cut short.* Times are sampled .* Occupancy is estimated/,
  );
  assert.match(await textOf(page, "#kernels tbody tr:first-child"), /^scale – – 200 .* ~\d+% of/);
  assert.match(await textOf(page, "#time"), /\* from samples of .* \d+%\*/);
  assert.doesNotMatch(await textOf(page, "#time"), /\d%(?!\*)/);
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
    /rank2.log 100 6.00 ms 1.50x .*straggler, \+2.00 ms in solve .*1 straggler: rank2.log/,
  );
  const readouts = await page.locator(".readout").allTextContents();
  assert.deepEqual(
    readouts.map((text) => /\d+%/.exec(text)[0]),
    ["66%", "66%", "99%"],
  );
  await page.locator(".track svg").last().press("Shift+ArrowRight");
  assert.match(await page.locator(".readout").last().textContent(), /^at .* kernels \d+%, copies 0%/);
});

test("the theme follows the system and the button", NEEDS_EMULATION, async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD], { colorScheme: "dark" });
  const red = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)[0]));
  assert.ok((await red()) < 64);
  await page.getByRole("button", { name: "Light theme" }).click();
  assert.ok((await red()) > 192);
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

test("with scripts blocked, the text report is there", NEEDS_EMULATION, async (t) => {
  const page = await opened(t, ["report", VECTOR_ADD], { javaScriptEnabled: false });
  assert.equal(await page.locator("#plain pre").textContent(), warpwise("report", VECTOR_ADD));
});
