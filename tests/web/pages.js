// Makes reports with the real command, and opens them in Chromium, or in the Firefox that FIREFOX names.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium, firefox } from "playwright-core";

/** @import { BrowserContextOptions, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */

const folder = mkdtempSync(join(tmpdir(), "warpwise-web-"));
let pageCount = 0;
export const IS_FIREFOX = process.env.FIREFOX !== undefined;
const browser = await (IS_FIREFOX
  ? firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX })
  : chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    }));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @param {string} path From the project's root. */
export function source(path) {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export const NEEDS_EMULATION = { skip: IS_FIREFOX && "Playwright cannot set this in Firefox" };

/**
 * @param {string} name
 * @param {string | Buffer} content
 */
export function written(name, content) {
  writeFileSync(join(folder, name), content);
  return name;
}

/** @param {...string} words */
export function attempt(...words) {
  return spawnSync(process.env.WARPWISE, words, { cwd: folder, encoding: "utf8", maxBuffer: 1 << 28 });
}

/** @param {...string} words */
export function warpwise(...words) {
  const { status, stdout, stderr } = attempt(...words);
  assert.ok(status === 0 || (status === 1 && words[0] === "compare"), stderr);
  return stdout;
}

/**
 * A CUDA_PROFILE log of an H100, with one launch after the other.
 * @param {{ name: string, microseconds?: number, grid?: number, threads?: number, registers?: number, shared?: number }[]} launches
 */
export function profileLog(launches) {
  let startNs = 1_000_000;
  const rows = launches.map(
    ({ name, microseconds = 50, grid = 4096, threads = 32, registers = 32, shared = 0 }) => {
      startNs += 1000 * microseconds + 500;
      return [
        (startNs - 1000 * microseconds).toString(16),
        name,
        microseconds,
        1,
        grid,
        1,
        1,
        threads,
        1,
        1,
        shared,
        0,
        registers,
      ].join();
    },
  );
  return [
    "# CUDA_DEVICE 0 NVIDIA H100 80GB HBM3",
    "gpustarttimestamp,method,gputime,cputime,gridsizeX,gridsizeY,gridsizeZ," +
      "threadblocksizeX,threadblocksizeY,threadblocksizeZ,dynsmemperblock,stasmemperblock,regperthread",
    ...rows,
    "",
  ].join("\n");
}

/**
 * Opens what a command writes. The test fails if the page then logs, throws or asks for anything.
 * @param {TestContext} test
 * @param {string[]} words
 * @param {BrowserContextOptions} options
 * @returns {Promise<Page>}
 */
export async function opened(test, words, options = {}) {
  const name = `${test.name.replace(/\W+/g, "-")}-${++pageCount}.html`;
  warpwise(...words, "--format", "html", "-o", name);
  const address = pathToFileURL(join(folder, name)).href;
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, offline: true, ...options });
  page.setDefaultTimeout(20_000);
  /** @type {string[]} */
  const troubles = [];
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(String(error.stack)));
  page.on("request", (request) => request.url().split("#")[0] === address || troubles.push(request.url()));
  test.after(async () => {
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, name.replace(/html$/, "png")),
        fullPage: true,
      });
    await page.close();
    assert.deepEqual(troubles, []);
  });
  await page.goto(address);
  return page;
}

/**
 * @param {Page} page
 * @param {string} selector
 */
export const textOf = async (page, selector) =>
  (await page.locator(selector).innerText()).replace(/\s+/g, " ");

/**
 * What is wider than its box, and so is cut off or needs sideways scrolling.
 * @param {Page} page
 */
export const overflows = (page) =>
  page.evaluate(() =>
    [
      document.documentElement,
      ...document.querySelectorAll("dialog[open], h1, .card, .table .scroller, td, .link, .shares li > *"),
    ]
      .filter((element) => element.scrollWidth > element.clientWidth + 1)
      .map((element) => element.outerHTML.slice(0, 80)),
  );
