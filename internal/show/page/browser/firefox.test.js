// The main flows in Firefox. Puppeteer drives it, as Playwright needs a build of its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";
import { call, layoutFaults, pageOf, play, playground, projector, publish, serve } from "./harness.js";

const browser = await puppeteer.launch({ browser: "firefox", executablePath: process.env.FIREFOX, defaultViewport: projector.viewport, timeout: 120_000 });
after(() => browser.close());

async function open(t, url) {
  const page = await browser.newPage(), errors = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", e => errors.push(e.message));
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(url);
  return page;
}

const text = async (page, selector) => (await page.waitForSelector(selector, { visible: true })).evaluate(e => e.innerText);

test("Firefox: a lesson plays to its end, and a message opens", async t => {
  const page = await open(t, pageOf("retry"));
  await page.keyboard.press("End");
  assert.deepEqual(await page.evaluate(layoutFaults), []);
  await page.click('.queue[data-name="parking"] .chip');
  assert.match(await text(page, "#inspector"), /x-death\s+• count=2/);
});

test("Firefox: the editor runs a scenario, and keeps it over a reload", async t => {
  const page = await open(t, `${await play()}#blank`);
  await page.waitForSelector("#source", { visible: true });
  await page.type("#source", "queue q\npublish q a");
  await page.click("#run");
  assert.equal(await text(page, ".queue .chip:not(.flying)"), "a");
  await page.reload();
  assert.equal(await text(page, ".queue .name"), "q");
});

test("Firefox: the playground runs a scenario, and opens it from a link", async t => {
  const page = await open(t, `${await playground()}#blank`);
  await page.waitForSelector("#source", { visible: true });
  await page.type("#source", "queue q\npublish q a");
  await page.click("#run");
  assert.equal(await text(page, ".queue .chip:not(.flying)"), "a");
  await page.click("#share");
  const address = await page.waitForSelector("#address", { visible: true });
  assert.equal(await text(await open(t, await address.evaluate(e => e.value)), ".queue .name"), "q");
});

test("Firefox: the live page shows a loss and its story", async t => {
  const { url } = await serve(), page = await open(t, url);
  await call(url, "PUT", "api/queues/%2F/full", { durable: true, arguments: { "x-max-length": 0 } });
  await publish(url, "full", "a");
  await page.locator("#script button").click();
  assert.match(await text(page, ".story .loss"), /x-max-length=0/);
});
