// An open message keeps to one copy, and says which.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, declare, goToStep, open, pageFrom, pika, publish, queue, search, serve, shot, text } from "./harness.js";

const to = name => `x-dead-letter-exchange="" x-dead-letter-routing-key=${name}`;
const fanout = (queues, exchange = "amq.fanout") => Object.entries(queues).map(([name, args]) => `queue ${name} ${args}\nbind ${name} ${exchange} k\n`).join("");
const chip = (page, name) => queue(page, name).locator(".chip");

// shown returns the panel's copy, the queues that its story names, and those in its x-death.
const shown = page => page.locator("#inspector").evaluate(panel => {
  const texts = selector => [...panel.querySelectorAll(selector)].map(e => e.textContent).join("\n");
  const deaths = [...panel.querySelectorAll("dt")].find(dt => dt.textContent === "x-death")?.nextSibling.textContent ?? "";
  return {
    copy: texts(".copy b"),
    entered: [...texts(".story .event").matchAll(/entered "(.*?)"/g)].map(match => match[1]),
    died: [...deaths.matchAll(/queue=(\S+)/g)].map(match => match[1]),
  };
});

test("each copy of a fanout is followed to its own end, and back", async t => {
  const page = await open(t, pageFrom(`queue dead\n${fanout({ audit: "", jobs: to("dead"), brief: `x-message-ttl=1000 ${to("dead")}` })}
publish k a exchange=amq.fanout\nget jobs\nreject a\nadvance 2s`));
  for (const [copy, entered, died] of [["audit", ["audit"], []], ["jobs", ["jobs", "dead"], ["jobs"]], ["brief", ["brief", "dead"], ["brief"]]]) {
    await goToStep(page, "publish k");
    await chip(page, copy).click();
    assert.deepEqual(await shown(page), { copy, entered, died: [] });
    await page.keyboard.press("End");
    assert.deepEqual(await shown(page), { copy, entered, died });
    await shot(page, `copy-${copy}`);
    await page.locator(".story .event").nth(1).click();
    assert.deepEqual(await shown(page), { copy, entered, died: [] });
    await page.keyboard.press("Escape");
  }

  await page.keyboard.press("End");
  for (const [i, copy] of ["jobs", "brief"].entries()) {
    await chip(page, "dead").nth(i).click();
    assert.deepEqual(await shown(page), { copy, entered: [copy, "dead"], died: [copy] });
  }
  await page.locator(".copies .link", { hasText: "audit" }).click();
  assert.deepEqual(await shown(page), { copy: "audit", entered: ["audit"], died: [] });
  await page.keyboard.press("Escape");
  await search(page, "a");
  await page.click(".found");
  assert.deepEqual(await shown(page), { copy: "brief", entered: ["brief", "dead"], died: ["brief"] });
});

test("copies that meet in a queue leave it apart, in any order, and may multiply again", async t => {
  const page = await open(t, pageFrom(`exchange dlx fanout\n${fanout({ x: "", y: "" }, "dlx")}queue dead x-dead-letter-exchange=dlx
${fanout({ one: `x-message-ttl=1000 ${to("dead")}`, two: `x-message-ttl=2000 ${to("dead")}` })}
publish k a exchange=amq.fanout\nadvance 3s\nfirst: get dead\nsecond: get dead\nsecond: reject a`));
  await page.keyboard.press("End");
  await chip(page, "y").click();
  assert.deepEqual(await shown(page), { copy: "two → y", entered: ["two", "dead", "y"], died: ["dead", "two"] });
  assert.deepEqual(await page.locator(".copies .link").allTextContents(), ["one", "two → x"]);
  await page.click(".copies .link");
  assert.deepEqual(await shown(page), { copy: "one", entered: ["one", "dead"], died: ["one"] });
});

test("a copy's way leads through a delayed exchange, a stream, and a queue that passes it on at once", async t => {
  const queues = { none: `x-max-length=0 ${to("dead")}`, log: "x-queue-type=stream", jobs: "" };
  const page = await open(t, pageFrom(`plugins rabbitmq_delayed_message_exchange\nexchange later x-delayed-message x-delayed-type=fanout
queue dead\n${fanout(queues, "later")}publish k a exchange=later header.x-delay=1000\nadvance 2s`));
  await page.keyboard.press("End");
  await chip(page, "log").click();
  assert.deepEqual(await shown(page), { copy: "log", entered: ["log"], died: [] });
  assert.match(await text(page, ".story"), /held by exchange "later"/);
  await chip(page, "dead").click();
  assert.deepEqual(await shown(page), { copy: "none", entered: ["none", "dead"], died: ["none"] });
  assert.deepEqual(await page.locator(".copies .link").allTextContents(), ["log", "jobs"]);
});

test("the last copy of a wide fanout has its story, and a message in one queue has no copies", async t => {
  const queues = Object.fromEntries(Array.from({ length: 150 }, (_, i) => [`q${i}`, ""]));
  const page = await open(t, pageFrom(`${fanout(queues)}queue alone\npublish k a exchange=amq.fanout\npublish alone b`));
  await page.keyboard.press("End");
  await chip(page, "q149").click();
  assert.deepEqual(await shown(page), { copy: "q149", entered: ["q149"], died: [] });
  assert.match(await text(page, ".copies"), /q11 and 137 more/);
  await chip(page, "alone").click();
  assert.deepEqual(await shown(page), { copy: "", entered: ["alone"], died: [] });
});

test("the live page keeps to a copy too, also once the trace has let the publish go", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await declare(url, "dead");
  for (const name of ["audit", "jobs"]) {
    await declare(url, name, { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead" });
    await call(url, "POST", `api/bindings/%2F/e/amq.fanout/q/${name}`, {});
  }
  const fan = () => call(url, "POST", "api/exchanges/%2F/amq.fanout/publish", { routing_key: "", payload: "a", payload_encoding: "string", properties: {} });
  const reject = () => call(url, "POST", "api/queues/%2F/jobs/get", { count: 1, ackmode: "reject_requeue_false", encoding: "auto" });
  await fan();
  await chip(page, "jobs").click();
  await page.waitForSelector(".copy");
  await reject();
  await page.locator(".story", { hasText: 'entered "dead"' }).waitFor();
  assert.deepEqual(await shown(page), { copy: "jobs", entered: ["jobs", "dead"], died: ["jobs"] });

  await call(url, "DELETE", "api/queues/%2F/audit/contents");
  await fan();
  await declare(url, "busy");
  await pika(t, amqp, 'for i in range(6000): channel.basic_publish("", "busy", "m")');
  await reject();
  await publish(url, "busy", "last");
  await page.locator(".queue .count", { hasText: "6,001" }).waitFor();
  await chip(page, "audit").click();
  await page.locator(".story", { hasText: "Its events are not here" }).waitFor();
  const { entered, died } = await shown(page);
  assert.deepEqual([entered, died], [[], []]);
});
