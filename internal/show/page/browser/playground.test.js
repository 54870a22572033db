// The static playground is the command, in a worker. editor.test.js tests its editor.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { edit, idle, lessons, open, play, playground, projector, queue, rabbitsim, text } from "./harness.js";

const url = await playground();
const results = html => JSON.parse(html.match(/application\/json"[^>]*>(.*)<\/script>/)[1]).runs.map(run => [run.profile, run.frames.map(frame => frame.results)]);

test("every lesson gives the command's page and results, and nothing is sent", async t => {
  const page = await open(t, "about:blank", { ...projector, patient: true }), requests = [], served = await play();
  page.removeAllListeners("request");
  page.context().on("request", r => r.url().startsWith("blob:") || requests.push(`${r.method()} ${r.url().replace(url, "")}`));
  await page.goto(url);
  for (const name of lessons) {
    await page.selectOption("#lessons", name);
    await page.waitForFunction(title => document.querySelector("h1").textContent === title, rabbitsim("demo", name, "--source").match(/# (.*)/)[1]);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
    const html = readFileSync(await download.path(), "utf8").replace(' data-run="0"', "");
    assert.deepEqual(results(html), results(rabbitsim("demo", name, "--html", "-")), name);
    const response = await fetch(`${served}run?name=${name}`, { method: "POST", body: await page.inputValue("#source") });
    assert.ok(html === await response.text(), name);
  }
  assert.deepEqual(requests, ["GET ", "GET worker.js", "GET rabbitsim.wasm"]);
});

test("a run that does not end leaves the page alive, and is stopped at the limit", async t => {
  const page = await open(t, `${url}#blank`);
  await idle(page);
  await page.clock.install();
  await page.workers()[0].evaluate(() => {
    self.play = () => {
      for (;;);
    };
  });
  await page.fill("#source", "queue q");
  await page.click("#run");
  await page.locator("#source").pressSequentially(" ");
  while (await page.isHidden("#mistake")) await page.clock.runFor(5000);
  assert.equal(await text(page, "#mistake"), "a run may take at most 10s");
  await edit(page, () => "queue again");
  await queue(page, "again").waitFor();
});

test("it says that it is loading until the simulator has come", async t => {
  const page = await open(t, `${url}#ttl`, { ...projector, patient: true });
  const loading = () => page.locator("#caption").evaluate(e => getComputedStyle(e, "::before").content);
  await idle(page);
  let hold;
  const held = new Promise(resolve => hold = resolve);
  await page.context().route("**/rabbitsim.wasm", route => hold(route));
  await page.reload();
  const route = await held;
  assert.equal(await loading(), '"Loading…"');
  await route.continue();
  await queue(page, "quotes").waitFor();
  assert.equal(await loading(), "none");
});

test("a playground that cannot load says why", async t => {
  const page = await open(t, pathToFileURL(join(process.env.PLAYGROUND, "index.html")).href);
  assert.match(await text(page, "#mistake"), /only from a web server/);

  const broken = await open(t, `${url}#blank`, { ...projector, outages: true });
  await broken.context().route("**/rabbitsim.wasm", route => route.fulfill({ status: 404 }));
  await broken.reload();
  await broken.locator("#mistake", { hasText: "rabbitsim.wasm gave the status 404" }).waitFor();
});
