// The live page of `rabbitsim serve` follows the broker.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { bodies, call, declare, open, phone, pika, projector, publish, queue, search, serve, shot, text, tray, wires } from "./harness.js";

const python = async (...args) => (await promisify(execFile)(process.env.PYTHON, args)).stdout;
const overflow = amqp => python(fileURLToPath(new URL("pika_overflow.py", import.meta.url)), amqp);

// timeToStory runs in the browser. It opens the first loss that appears, and gives the times at which that and its story did.
const timeToStory = () => new Promise(done => {
  let loss;
  new MutationObserver(() => {
    if (document.querySelector(".story .loss")) return done([loss, Date.now()]);
    if (loss || !document.querySelector(".tray.lost .chip")) return;
    loss = Date.now();
    document.querySelector(".tray.lost .chip").click();
  }).observe(document.body, { subtree: true, childList: true });
});

test("pika loses a message, which appears with its story, and markup stays text", { timeout: 120_000 }, async t => {
  const { url, amqp } = await serve(), page = await open(t, url), name = "<i>q", body = "<img src=x>";
  await page.waitForSelector(".publisher");
  const [[loss, story], published] = await Promise.all([page.evaluate(timeToStory), overflow(amqp)]);
  t.diagnostic(`after the publish, the loss took ${loss - published} ms, and its story ${story - published} ms`);
  assert.deepEqual([await tray(page, name, "lost"), await bodies(page, name)], [[body], ["b"]]);
  assert.match(await text(page, "#inspector"), /published[^]*x-max-length=1[^]*<u>\s+<s>[^]*<img src=x>/);
  await shot(page, "live-story");
  assert.deepEqual(await search(page, "order-1"), [body]);
  assert.equal(await page.locator("img, u, s, .node i").count(), 0);
  await page.keyboard.press("Escape");
  assert.match(await text(page, "#script"), /unknown-argument[^]*Lost: 1[^]*x-max-length=1/);
  assert.equal(await page.locator("img, u, s").count(), 0);
  assert.ok(await page.isHidden("#advance"));
  await shot(page, "live");
});

// The page's clock is stopped here, so that a busy machine cannot fail it.
test("it asks within half a second, and not while it is hidden", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(3_600_000);
  await page.reload();
  await page.waitForSelector(".publisher");
  await overflow(amqp);
  await page.clock.runFor(500);
  await page.waitForSelector(".tray.lost .chip");
  await page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    window.fetch = () => window.asked = true;
  });
  await page.clock.runFor(5000);
  assert.equal(await page.evaluate(() => window.asked), undefined);
});

test("it draws the publisher's routes, and what a delivery added after it is settled", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await declare(url, "work", { "x-queue-type": "quorum" });
  await declare(url, "log", { "x-queue-type": "stream" });
  await pika(t, amqp, `channel.queue_bind("log", "amq.fanout")
channel.confirm_delivery()
channel.basic_publish("", "work", "job")
for body in "first", "second": channel.basic_publish("amq.fanout", "", body)
channel.basic_nack(channel.basic_get("work")[0].delivery_tag)
channel.basic_ack(channel.basic_get("work")[0].delivery_tag)
channel.basic_qos(prefetch_count=5)
channel.basic_ack(next(channel.consume("log", arguments={"x-stream-offset": 1}))[0].delivery_tag)`);
  for (const [body, want] of [["second", /x-stream-offset\s+1/], ["job", /x-delivery-count\s+1[^]*redelivered\s+true/]]) {
    await page.locator(".consumer .chip.done", { hasText: body }).click();
    await page.locator(".story", { hasText: "acknowledged in" }).waitFor();
    assert.match(await text(page, "#inspector"), want);
  }
  assert.deepEqual((await wires(page)).filter(wire => !/^(log|work)>/.test(wire)), ["(default)>work", "amq.fanout>log", "publisher>(default)", "publisher>amq.fanout"]);
});

test("a story folds its repeats, and a copy leads to its original", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await Promise.all([declare(url, "work"), declare(url, "parking")]);
  await pika(t, amqp, `channel.basic_publish("", "work", "job")
for _ in range(300): channel.basic_nack(channel.basic_get("work")[0].delivery_tag)
channel.basic_get("work")
channel.basic_publish("", "parking", "job")`);
  await queue(page, "parking").locator(".chip").click();
  await page.getByText("Open the original").click();
  await page.locator(".story", { hasText: /\d{3} times in all/ }).waitFor();
  assert.ok(await page.locator(".story .event").count() < 10);
});

test("messages that are not drawn can be listed and found, also once the trace has let them go", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await declare(url, "q");
  await pika(t, amqp, `channel.basic_publish("", "nowhere", "early loss")
for i in range(6000): channel.basic_publish("", "q", f"m{i}", pika.BasicProperties(message_id=f"id-{i}"))
for i in range(30): channel.basic_publish("", "nowhere", f"late loss {i}")`);
  await page.locator("#script", { hasText: "Lost: 31" }).waitFor();
  for (const [wanted, first, count] of [["id-100", "m100", 11], ["early", "early loss", 1], ["loss 3", "late loss 3", 1], ["nothing", undefined, 0]]) {
    const found = await search(page, wanted);
    assert.deepEqual([found[0], found.length], [first, count]);
  }
  await search(page, "early");
  await page.click(".found");
  await page.waitForSelector(".story .loss");
  await search(page, "id-100");
  await page.click(".found");
  await page.getByText("Its events are not here.").waitFor();
  await queue(page, "q").locator(".rest").click();
  await page.locator("#inspector .more", { hasText: "5,788 more" }).click();
  await page.locator("#inspector .chip", { hasText: /^m400$/ }).click();
  await page.locator("#inspector", { hasText: "id-400" }).waitFor();
  await page.click(".lost .rest");
  await page.locator('#inspector .chip[title="late loss 3"]').waitFor();
});

test("it advances a manual clock, and raises faults", async t => {
  const { url } = await serve("--clock", "manual"), page = await open(t, url, phone);
  await call(url, "PUT", "api/queues/%2F/q", { durable: true, arguments: { "x-message-ttl": 5000 } });
  await call(url, "PUT", "api/queues/%2F/kept", { durable: true });
  await publish(url, "q", "a");
  await publish(url, "kept", "transient");
  await queue(page, "kept").locator(".chip").waitFor();
  await page.click("#advance");
  await page.locator(".countdown", { hasText: "4s" }).waitFor();
  await queue(page, "q").locator(".chip").click();
  await page.waitForSelector(".story .event");
  const [panel, footer] = [await page.locator("#inspector").boundingBox(), await page.locator("footer").boundingBox()];
  assert.ok(panel.y + panel.height <= footer.y + 1, "the panel is in view above the controls");
  await shot(page, "live-phone");
  await page.click("#deadline");
  await queue(page, "q").locator(".chip").waitFor({ state: "detached" });
  assert.equal(await text(page, "#now"), "5s");
  await page.selectOption("#fault", "restart");
  await page.click("#raise");
  await queue(page, "kept").locator(".chip").waitFor({ state: "detached" });
});

test("it needs the API's credentials and origin", async t => {
  const { url } = await serve("--user", "ann:secret"), login = { Authorization: `Basic ${btoa("ann:secret")}` };
  for (const path of ["", "sim/picture"]) {
    const status = async headers => (await fetch(url + path, { headers })).status;
    assert.deepEqual([await status({}), await status({ ...login, "Sec-Fetch-Site": "cross-site" }), await status(login)], [401, 403, 200]);
  }
  const page = await open(t, url, { ...projector, httpCredentials: { username: "ann", password: "secret" } });
  await page.waitForSelector(".publisher");
});

test("bodies with one long start look different, and Persian is shown and found", async t => {
  const { url } = await serve(), page = await open(t, url), persian = "می\u200cروم";
  for (const name of ["q", persian]) await declare(url, name);
  for (const id of [17, 28]) await publish(url, "q", `{"type":"order.created","customer":{"id":${id}},"currency":"EUR"}`);
  await publish(url, persian, persian);
  await queue(page, persian).locator(".chip").waitFor();
  assert.deepEqual((await bodies(page, "q")).map(label => label.slice(0, 3)), ["…17", "…28"]);
  assert.deepEqual(await search(page, persian), [persian]);
  assert.equal(await text(page, ".found-queue bdi"), persian);
  assert.equal(await text(page, ".found .event"), `entered "${persian}"`);
});
