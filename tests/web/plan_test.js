// The page of `report --plan`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { attempt, opened, profileLog, source, textOf, written } from "./pages.js";

const VECTOR_ADD = source("examples/recorded/vector_add.wwtrace");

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
    /^measured 1.50× .* warpwise apply 'it'\\''s.toml' -- \.\.\/build/,
  );
  const parting =
    /fastest shape is <<<5462, 768>>>, with 20.0 us at 75% occupancy. The best with 100% is <<<16384, 256>>>, and takes 30.0 us/;
  assert.match(await textOf(page, "#tuning"), parting);
  assert.match(await textOf(page, "#tuning [aria-current]"), /1.50× checked block 768/);
  assert.deepEqual(
    [await page.locator("#tuning .dot.time").count(), await page.locator("#tuning .failed").count()],
    [4, 1],
  );

  await page.getByRole("button", { name: "other" }).click();
  assert.match(await textOf(page, "#tuning [aria-current]"), /not in this report/);
  assert.deepEqual(await page.locator(".heat td.time").allTextContents(), [
    "9.00\u00a0us",
    "×",
    "3.00\u00a0us",
  ]);
  assert.deepEqual(await page.locator(".heat .fastest").allTextContents(), ["3.00\u00a0us", "100%"]);
  await page.locator("#kernels tbody tr").click();
  await page.locator("dialog").getByRole("button", { name: "<<<16384, 256>>>" }).click();
  assert.match(await textOf(page, "dialog .search"), parting);
});

function pageOfRealPlan(t, plan, launch) {
  const log = written("real.log", profileLog([launch]).replace("H100 80GB HBM3", "H200"));
  return opened(t, ["report", log, "--plan", source(`tests/recordings/${plan}`)]);
}

test("a real plan shows what whole runs gained, and what its code assumes", async (t) => {
  const page = await pageOfRealPlan(t, "format-3/recompiled.plan.toml", {
    name: "squares",
    grid: 2,
    threads: 128,
  });
  assert.match(await textOf(page, "#advice li >> nth=0"), /^measured 9.87×/);
  assert.match(
    await textOf(page, "#rules li >> nth=0"),
    /^in whole runs 9.87× on its launches squares recompiled .*__restrict__.* if that fails, the next rule or the original runs. It assumes no data race/,
  );
  assert.match(await textOf(page, "#tuning [aria-current]"), /9.87×/);
});

test("a recompiled rule of an earlier release is shown, and its gain is not promised", async (t) => {
  const page = await pageOfRealPlan(t, "format-2/recompiled.plan.toml", {
    name: "rows",
    grid: 8,
    threads: 256,
  });
  assert.match(await textOf(page, "#rules li >> nth=0"), /21.07× .* is not applied. Tune again/);
  assert.match(await textOf(page, "#advice li >> nth=0"), /^not measured .* Apply the plan 2 rules warpwise/);
});

test("another program's plan is refused, and one for other launches is not shown as measured", async (t) => {
  const plan = source("tests/recordings/format-3/recompiled.plan.toml");
  const { status, stderr } = attempt("report", VECTOR_ADD, "--plan", plan, "--format", "html");
  assert.deepEqual([status, /the plan is for another program/.test(stderr)], [2, true]);
  const page = await opened(t, [
    "report",
    written("other.log", profileLog([{ name: "squares" }])),
    "--plan",
    plan,
  ]);
  assert.match(await textOf(page, "#advice li >> nth=0"), /^elsewhere .* its gains may not hold here/);
});

test("a plan of checked rules says why they are off, and how to turn them on", async (t) => {
  const log = written("rare.log", profileLog([{ name: "rare_branch", grid: 2, threads: 256 }]));
  const page = await opened(t, [
    "report",
    log,
    "--plan",
    source("tests/recordings/format-1/checked.plan.toml"),
  ]);
  assert.match(
    await textOf(page, "#rules"),
    /is off, because nothing proves .* set enabled = true .* warpwise apply \S+checked.plan.toml -- .* checked, off/,
  );
  assert.doesNotMatch(await textOf(page, "#advice"), /Apply the plan/);
});

const RECOMPILED = readFileSync(source("tests/recordings/format-3/recompiled.plan.toml"), "utf8");
const SQUARES = 'kernel = "squares"\ngpu = "NVIDIA H200"\nblock = 128';
const RULE = `[[rule]]\n${SQUARES}\ncode = "faa600abddf3d4a2"\ngain = { before_ns = 3000, after_ns = 2000 }`;

function pageOfSquares(t, plan) {
  const launches = [{ name: "squares", grid: 2, threads: 128 }];
  const log = written("squares.log", profileLog(launches).replace("H100 80GB HBM3", "H200"));
  return opened(t, ["report", log, "--plan", written("squares.toml", plan)]);
}

test("a rule that changes only the grid or the carve-out shows that change", async (t) => {
  const checked = `${RULE}\nevidence = "checked"\nenabled = false\nnew_block = 128`;
  const page = await pageOfSquares(
    t,
    `format = 3
${checked}\ngrids = [[2, 1, 1]]\nnew_grid = 264
${checked}\ngrids = [[64, 1, 1]]\nnew_grid = 64\ncarve_out_percent = 50
[[search]]\n${SQUARES}\ngrid = 2
trials = [{ grid = 2, block = 128, ns = 3000 }, { grid = 264, block = 128, ns = 2000 }]
[[search]]\n${SQUARES}\ngrid = 64
trials = [{ grid = 64, block = 128, ns = 3000 }, { grid = 64, block = 128, carve_out_percent = 50, ns = 2000 }]
`,
  );
  assert.match(await textOf(page, "#rules"), /<<<264, 128>>>.* covers <<<2, 128>>> only.*Carveout to 50/);
  assert.match(
    await textOf(page, "#tuning tbody >> nth=0"),
    /<<<264, 128>>> 1.50× checked, off grid 264 .* carve-out 50% 1.50× checked, off carve-out 50%/,
  );
});

test("a recompiled and a proved rule each say when they apply, and the curve which code it is of", async (t) => {
  const proved = `${RULE}\nevidence = "proved"\nenabled = true\nnew_block = 16\ngrids = [[2, 1, 1]]\npairs = { x = "x" }\n`;
  const page = await pageOfSquares(t, RECOMPILED.replace("[[search]]", `${proved}[[search]]`));
  assert.match(
    await textOf(page, "#tuning"),
    /recompiled new code 9.87× in whole runs proved otherwise block 16 1.50× .* trials are of the kernel’s original code/,
  );
  assert.match(await textOf(page, "#rules li >> nth=1"), /where the recompiled rule's conditions fail/);
});

test("a rule for any block says which launches it covers", async (t) => {
  const log = written("wavefront.log", profileLog([{ name: "wavefront", grid: 34, threads: 34 }]));
  const page = await opened(t, ["report", log, "--plan", source("tests/recordings/any_block.plan.toml")]);
  assert.match(
    await textOf(page, "#rules"),
    /covers blocks of any shape with up to 200 threads.* tested for its block's size, those constants/,
  );
});

test("an unchecked rule's gain is not shown as that of whole runs", async (t) => {
  const page = await pageOfSquares(
    t,
    RECOMPILED.replace('"recompiled"', '"unchecked"').replace("enabled = true", "enabled = false"),
  );
  assert.match(await textOf(page, "#rules"), /An unchecked rule is off.* in trials 9.87× .* float atomics/);
  assert.match(await textOf(page, "#tuning [aria-current]"), /unchecked, off new code 9.87× in trials/);
});
