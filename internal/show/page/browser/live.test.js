// The live page of `rabbitsim serve` follows the broker.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bodies, call, open, phone, projector, publish, queue, shot, start, text, tray } from "./harness.js";

const serve = (t, ...flags) => start(t, "serve", "--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0", ...flags);

test("a loss appears with its story, and markup stays text", async t => {
  const url = await serve(t), page = await open(t, url), name = "<i>q", body = "<img src=x>";
  await call(url, "PUT", `api/queues/%2F/${encodeURIComponent(name)}`, { durable: true, arguments: { "x-max-length": 1, "x-overflw": "<u>" } });
  await publish(url, name, body, { message_id: "order-1", headers: { "<u>": "<s>" } });
  await publish(url, name, "b");
  await page.locator(".tray.lost .chip").waitFor();
  assert.deepEqual([await tray(page, name, "lost"), await bodies(page, name)], [[body], ["b"]]);
  assert.match(await text(page, "#script"), /Lost: 1[^]*x-max-length=1[^]*unknown-argument/i);
  assert.ok(await page.isHidden("#advance"));
  await shot(page, "live");
  await page.click(".tray.lost .chip");
  await page.waitForSelector(".story .loss");
  assert.match(await text(page, "#inspector"), /published[^]*<u>\s+<s>/);
  assert.equal(await page.locator("img, u, s").count(), 0);
  for (const [wanted, shown] of [["b", "Message b"], ["nothing", "No message in the trace"], ["order-1", `Message ${body}`]]) {
    await page.fill("#search", wanted);
    await page.press("#search", "Enter");
    await page.locator("#inspector", { hasText: shown }).waitFor();
  }
});

test("it advances a manual clock, and raises faults", async t => {
  const url = await serve(t, "--clock", "manual"), page = await open(t, url, phone);
  await call(url, "PUT", "api/queues/%2F/q", { durable: true, arguments: { "x-message-ttl": 5000 } });
  await call(url, "PUT", "api/queues/%2F/kept", { durable: true });
  await publish(url, "q", "a");
  await publish(url, "kept", "transient");
  await queue(page, "kept").locator(".chip").waitFor();
  await page.click("#advance");
  await page.locator(".countdown", { hasText: "4s" }).waitFor();
  await shot(page, "live-phone");
  await page.click("#deadline");
  await queue(page, "q").locator(".chip").waitFor({ state: "detached" });
  assert.equal(await text(page, "#now"), "5s");
  await page.selectOption("#fault", "restart");
  await page.click("#raise");
  await queue(page, "kept").locator(".chip").waitFor({ state: "detached" });
});

test("it needs the API's credentials and origin", async t => {
  const url = await serve(t, "--user", "ann:secret"), login = { Authorization: `Basic ${btoa("ann:secret")}` };
  for (const path of ["", "sim/picture"]) {
    const status = async headers => (await fetch(url + path, { headers })).status;
    assert.deepEqual([await status({}), await status({ ...login, "Sec-Fetch-Site": "cross-site" }), await status(login)], [401, 403, 200]);
  }
  const page = await open(t, url, { ...projector, httpCredentials: { username: "ann", password: "secret" } });
  await page.waitForSelector(".publisher");
});
