// The live page never looks healthier, or more up to date, than it is.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, declare, inView, open, phone, pika, projector, publish, queue, search, serve, serveAgain, shot, text } from "./harness.js";

const shaky = { ...projector, outages: true, patient: true };
const says = (page, selector, words) => page.locator(selector, { hasText: words }).waitFor();

// fill gives a broker a lost message and a waiting one, whose bodies start with a word.
async function fill(url, word, vhost) {
  await declare(url, "q", { "x-max-length": 1 }, vhost);
  for (const body of ["lost", "waiting"]) await publish(url, "q", `${word} ${body}`, {}, vhost);
}

// Each panel: how to open it, what it says before and after, and the message that it then lists.
const panels = {
  message: [page => queue(page, "q").locator(".chip").click(), /entered "q"/, /It is gone: the broker has been reset or started again/],
  loss: [page => page.click("#losses > button"), /x-max-length=1/, /It is gone: the broker has been reset or started again/],
  queue: [page => queue(page, "q").locator(".name").click(), /Messages: 1/i, /Messages: 1/i, "new waiting"],
  exchange: [page => page.click(".exchange .name"), /Goes to/i, /Goes to/i],
  publisher: [page => page.click(".publisher .name"), /Goes to/i, /Goes to/i],
  tray: [page => page.click(".tray.lost .name"), /Messages: 1/i, /Messages: 1/i, "new lost"],
  search: [page => search(page, "waiting"), /old waiting/, /new waiting/],
};

for (const [kind, [show, before, after, chip]] of Object.entries(panels)) {
  test(`with the ${kind} panel open, it follows a reset, a new server and the end of its vhost`, async t => {
    let broker = await serve();
    const { url } = broker, page = await open(t, url, shaky);
    const showOld = async vhost => {
      await page.keyboard.press("Escape");
      await fill(url, "old", vhost);
      await page.waitForSelector('.queue .chip[title="old waiting"]');
      await show(page);
      await says(page, "#inspector", before);
    };
    for (const end of [() => call(url, "POST", "sim/reset"), async () => broker = await serveAgain(broker)]) {
      for (const quickly of [false, true]) {
        await showOld();
        await page.evaluate(hidden => Object.defineProperty(document, "hidden", { value: hidden, configurable: true }), quickly);
        await end();
        if (!quickly) await says(page, "#lost", "Lost: 0");
        await fill(url, "new");
        await page.evaluate(() => delete document.hidden);
        await page.waitForSelector('.queue .chip[title="new waiting"]');
        await says(page, "#inspector", after);
        if (chip) await page.waitForSelector(`#inspector .chip[title="${chip}"]`);
        await says(page, "h1", "Live broker");
        assert.equal(await page.textContent("#lost"), "Lost: 1");
        if (/gone/.test(after.source)) assert.doesNotMatch(await text(page, "#inspector"), /new /);
        await call(url, "POST", "sim/reset");
      }
    }

    await call(url, "PUT", "api/vhosts/shop");
    await page.selectOption("#vhosts", "shop");
    await showOld("shop");
    await call(url, "DELETE", "api/vhosts/shop");
    await says(page, "#caption", 'The virtual host "shop" is gone. This is "/".');
    assert.ok(await page.isHidden("#inspector"));
    await fill(url, "new");
    await says(page, "#losses", "new lost");
  });
}

test("a server that hangs or has gone does not look live, until it answers again", async t => {
  const { url, server } = await serve(), page = await open(t, url, { ...shaky, ...phone });
  await fill(url, "a");
  await says(page, "#lost", "Lost: 1");
  server.kill("SIGSTOP");
  await says(page, ".stale h1", "Out of date: the server does not answer");
  await page.setViewportSize({ width: 375, height: 300 });
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  assert.ok(await inView(page.locator("h1")));
  server.kill("SIGCONT");
  await says(page, "body:not(.stale) h1", "Live broker");
  await call(url, "DELETE", "api/vhosts/%2F");
  await says(page, "h1", "Out of date: the broker has no virtual host");
  server.kill();
  await says(page, "h1", "Out of date: the server does not answer");
});

test("a picture that cannot be drawn is owned up to, and the next one is drawn", async t => {
  const { url } = await serve(), page = await open(t, url);
  await page.route("**/picture?*", route => route.fulfill({ json: {} }));
  await says(page, "h1", "Out of date");
  await page.unrouteAll();
  await fill(url, "a");
  await says(page, "#lost", "Lost: 1");
  await says(page, "h1", "Live broker");
});

test("faults that are on are shown, also after a reload, and a command's outcome does not outlive the server", async t => {
  const broker = await serve(), { url } = broker, page = await open(t, url, { ...shaky, ...phone });
  const raise = async label => {
    await page.selectOption("#fault", { label });
    await page.click("#raise");
    await says(page, "#caption", `Done: ${label}`);
  };
  for (const label of ["block publishers", "refuse connections", "nack the next publish"]) await raise(label);
  await call(url, "POST", "sim/faults", { kind: "cut", at: "confirm" });
  await page.reload();
  await says(page, "#faults", "New connections are refused. Publishers are blocked. The next publish will be nacked. Armed: cut at confirm.");
  assert.ok(await inView(page.locator("#faults")));
  await shot(page, "live-faults");
  for (const label of ["unblock publishers", "accept connections", "clear the faults in flight"]) await raise(label);
  await says(page, "#faults", /^The next publish will be nacked.$/);
  await serveAgain(broker);
  await page.waitForSelector("#faults", { state: "hidden" });
  assert.doesNotMatch(await page.textContent("#caption"), /Done/);
});

test("the memory alarm is shown", async t => {
  const { url } = await serve("--memory-limit", "1MiB"), page = await open(t, url);
  await declare(url, "q");
  await publish(url, "q", "x".repeat(2 << 20));
  await says(page, "#faults", "Publishers are blocked by the memory alarm.");
});

test("losses and warnings in another vhost are counted, and lead there", async t => {
  const { url } = await serve(), page = await open(t, url);
  await call(url, "PUT", "api/vhosts/shop");
  await fill(url, "a", "shop");
  await declare(url, "typo", { "x-max-lenght": 1 }, "shop");
  await says(page, "#script", /Warnings: 1\s*1 in the virtual host "shop"\s*Lost: 1\s*1 in the virtual host "shop"/);
  await page.click("#losses .link");
  await says(page, "#losses", "a lost");
  await call(url, "DELETE", "api/vhosts/shop");
  await says(page, "#losses", /\d in virtual hosts that are gone/);
});

test("the newest losses are listed, also once the trace has let them go", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await declare(url, "q");
  await pika(t, amqp, `for i in range(150): channel.basic_publish("", "nowhere", f"loss {i + 1}")
for i in range(6000): channel.basic_publish("", "q", "m")`);
  await says(page, ".queue .count", "6,000");
  assert.match(await text(page, "#losses"), /^These are the latest 100 of 150.\s+\S+\s+"loss 150"/);
  await page.locator("#losses > button").first().click();
  await says(page, ".story .loss", "names no queue");
  assert.deepEqual(await search(page, "loss 149"), ["loss 149"]);
});

test("a queue past the 200th is found by its name, and opens with its flags and consumers", async t => {
  const { url, amqp } = await serve(), page = await open(t, url);
  await pika(t, amqp, `for i in range(250): channel.queue_declare(f"q{i:03}", durable=True, auto_delete=i == 249)
for body in "a", "b", "c": channel.basic_publish("", "q249", body)
channel.basic_qos(prefetch_count=2)
channel.basic_consume("q249", lambda *_: None, consumer_tag="worker")`);
  await says(page, "#notice", "The first 200 of 250");
  await search(page, "q249");
  await page.click(".found-queue");
  await says(page, "#inspector", "prefetch 2, 2 unacked");
  assert.match(await text(page, "#inspector"), /durable\s+true\s+auto-delete\s+true[^]*consumers\s+1\s+ready\s+1\s+unacknowledged\s+2[^]*worker/);
  assert.ok(await inView(queue(page, "q249")));
  await page.click("#inspector .chip");
  await says(page, ".story", 'entered "q249"');
});
