// @ts-check
// Uses the support chat of examples/backend in headless Chromium: `support_chat.js SERVER DATABASE`.
// CHROMIUM names the browser if it is not `chromium` on the path, and SCREENSHOT a file for a picture of the page.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

const [program, database] = process.argv.slice(2);
const MESSAGE = 'A refund, please <img src=x onerror="document.title=1"> <b>now</b>';

/** @param {string} address */
async function startServer(address) {
  const options = ["--listen", address, "--database", database, "--tenants", "ann"];
  const child = spawn(program, options, { stdio: ["ignore", "pipe", "inherit"] });
  for await (const line of createInterface(child.stdout)) return { child, link: new URL(line.split(" ")[1]) };
  throw new Error("the server did not start");
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
let server = await startServer("127.0.0.1:0");
try {
  const page = await browser.newPage({ viewport: { width: 800, height: 1200 } });
  page.setDefaultTimeout(60_000);
  /** @type {Error[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  /** @param {string} text */
  async function say(text) {
    await page.getByLabel("Message").fill(text);
    await page.getByRole("button", { name: "Send" }).click();
  }
  /** @param {number} order */
  const card = (order) => page.getByRole("group", { name: `of order ${order}?` });

  await page.goto(server.link.href);
  await say("<i>Hello</i>");
  await page.locator(".assistant:not(.draft)", { hasText: "You wrote “<i>Hello</i>”" }).waitFor();
  await say(MESSAGE);
  await card(2).waitFor();
  assert.equal(await card(1).getByRole("listitem").textContent(), `reason: ${JSON.stringify(MESSAGE)}`);
  assert.equal(await page.locator("main :is(img, b, i)").count(), 0);

  await card(2).getByText("Edit the arguments").click();
  await card(2).getByLabel("Arguments").fill('{"order_id": 2,');
  await card(2).getByRole("button", { name: "Approve as edited" }).click();
  await page.getByText("The arguments are not valid JSON.").waitFor();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await page.reload();

  // A slow double click: by its second half, the other card's button is under the pointer.
  await card(1).getByRole("button", { name: "Approve" }).click();
  await card(1).waitFor({ state: "detached" });
  await card(2).locator(".approve:hover").waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.getByText("refund: answered").waitFor();

  server.child.kill("SIGKILL");
  await page.getByText("Reconnecting…").waitFor();
  server = await startServer(server.link.host);
  await page.getByText("Reconnecting…").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator("legend").allTextContents(), ["Refund 300 cents of order 2?"]);

  await card(2).getByText("Edit the arguments").click();
  await card(2).getByLabel("Arguments").fill('{"order_id": 2, "cents": 0, "reason": "chipped"}');
  await card(2).getByRole("button", { name: "Approve as edited" }).click();
  await card(2).getByText("cents must be at least 1").waitFor();
  assert.match(await card(2).getByLabel("Arguments").inputValue(), /chipped/);
  await card(2).getByLabel("Arguments").fill('{"order_id": 2, "cents": 150, "reason": "chipped"}');
  await card(2).getByRole("button", { name: "Approve as edited" }).dblclick();
  const answer = page.locator(".assistant:not(.draft)", { hasText: "2 of the 2 refunds went through." });
  await answer.waitFor();

  await page.reload();
  await answer.waitFor();
  assert.deepEqual(await page.locator(".user").allTextContents(), ["<i>Hello</i>", MESSAGE]);
  assert.deepEqual(await page.locator(".call summary").allTextContents(), [
    "list_orders: done",
    "refund: done",
    "refund: done, edited",
  ]);
  assert.equal(await page.locator("main :is(img, b, i, .card)").count(), 0);
  assert.deepEqual(errors, []);
} finally {
  server.child.kill("SIGKILL");
  await browser.close();
}
