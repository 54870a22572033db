// The page stays readable and reachable.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bodies, goToStep, inView, layoutFaults, open, pageFrom, pageOf, phone, projector, queue, search, shot, text } from "./harness.js";

test("names and messages show at every width", async t => {
  const page = await open(t, pageOf("overflow"));
  await page.keyboard.press("End");
  for (const [width, height] of [[915, 412], [1100, 412], ...Array.from({ length: 27 }, (_, i) => [380 + i * 40, 800])]) {
    await page.setViewportSize({ width, height });
    await page.evaluate(() => new Promise(requestAnimationFrame));
    assert.deepEqual((await page.evaluate(layoutFaults)).filter(fault => !fault.endsWith("too tall")), [], `at ${width}`);
    assert.deepEqual(await bodies(page, "drop-head"), ["b", "c"], `at ${width}`);
    if (width === 940) await shot(page, "half");
  }
});

test("zooming enlarges the text", async t => {
  const page = await open(t, pageOf("ttl")), sizes = [];
  for (const zoom of [1, 1.25, 1.5, 2]) { // a zoomed window is a smaller one with larger pixels
    await page.setViewportSize({ width: 1920 / zoom, height: 1080 / zoom });
    sizes.push(zoom * await page.evaluate(() => parseFloat(getComputedStyle(document.body).fontSize)));
  }
  assert.ok(sizes.every((size, i) => !i || size > sizes[i - 1] * 1.05), sizes.join());
});

test("labels show where they differ", async t => {
  const page = await open(t, pageFrom("queue q\nqueue r\npublish r refund-1001\npublish q order-1001 order-1002"));
  await page.keyboard.press("End");
  assert.deepEqual(await bodies(page, "q"), ["…r-1001", "…r-1002"]);
});

test("an open panel leaves the narration and the controls, and focus is kept", async t => {
  for (const screen of [projector, phone]) {
    const page = await open(t, pageOf("retry"), screen);
    await goToStep(page, "worker: reject job");
    await page.locator(".queue .chip").press("Enter");
    assert.ok(await page.isVisible("#caption .note"));
    await page.click("#next", { trial: true });
    await shot(page, `panel-${screen.viewport.width}`);
    await page.locator(".story .event").last().press("Enter");
    assert.ok(await page.evaluate(() => document.activeElement.matches(".story .event:last-child")));
    await page.keyboard.press("Escape");
    assert.equal(await page.evaluate(() => document.activeElement.closest(".node").dataset.name), "delay");
  }
});

test("a flying message can be clicked", async t => {
  const page = await open(t, pageFrom("queue q\npublish q a"), { ...projector, reducedMotion: "no-preference" });
  await goToStep(page, "queue q");
  await page.evaluate(() => {
    document.getElementById("next").click();
    for (const animation of document.getAnimations()) {
      animation.pause();
      animation.currentTime = 300;
    }
  });
  await page.click(".flying");
  assert.equal(await text(page, "#inspector h2"), "Message a");
});

test("more queues take no more layouts to draw", async t => {
  const layouts = async count => {
    const steps = Array.from({ length: count }, (_, i) => `queue q${i}\nbind q${i} amq.direct k${i}\npublish q${i} m`);
    const page = await open(t, pageFrom(steps.join("\n"))), devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable");
    const read = async () => Object.fromEntries((await devtools.send("Performance.getMetrics")).metrics.map(m => [m.name, m.value]));
    const before = await read();
    await page.keyboard.press("End");
    const after = await read();
    t.diagnostic(`${count} queues: ${(after.ThreadTime - before.ThreadTime).toFixed(2)}s of processor time`);
    return after.LayoutCount - before.LayoutCount;
  };
  const [few, many] = [await layouts(100), await layouts(400)];
  assert.ok(many <= 2 * few, `${few} layouts for 100, ${many} for 400`);
});

test("a search finds a message by its id or body", async t => {
  const page = await open(t, pageFrom('queue q\npublish q "red apple" message-id=order-7\npublish q pear'));
  for (const wanted of ["order-7", "d app"]) {
    await page.locator("#search").clear();
    await page.locator("#search").pressSequentially(wanted);
    await page.keyboard.press("Enter");
    assert.equal(await text(page, "#inspector h2"), "Found: 1");
    await page.click(".found");
    assert.equal(await text(page, "#inspector pre"), "red apple");
    await page.keyboard.press("Escape");
  }
});

test("a search finds messages that are never drawn, a whole match first", async t => {
  const page = await open(t, pageOf("thousand"));
  await page.keyboard.press("End");
  assert.deepEqual((await search(page, "m70")).slice(0, 2), ["m70", "m700"]);
  await shot(page, "found");
  await page.locator(".found", { hasText: "m700" }).click();
  assert.match(await text(page, ".story"), /entered "backlog"/);
});

test("the messages behind a count can be listed and opened, in a queue and in each kind of tray", async t => {
  const page = await open(t, pageFrom(`plugins rabbitmq_delayed_message_exchange
exchange later x-delayed-message x-delayed-type=direct
queue q x-max-length=300
queue work
consume c work
publish q m{1..330}
publish work w{1..30}
ack w5
publish k d{1..30} exchange=later header.x-delay=1000
get q`));
  const listed = () => page.locator("#inspector .chip").evaluateAll(chips => chips.map(chip => chip.title));
  const range = (prefix, from, to) => Array.from({ length: to - from + 1 }, (_, i) => prefix + (from + i));
  await page.keyboard.press("End");
  for (const [node, want] of [[".lost", range("m", 1, 30)], ['[data-name="c"]', ["w5", ...range("w", 1, 4), ...range("w", 6, 30)]], [".held", range("d", 1, 30)]]) {
    await page.click(`${node} .rest`);
    assert.deepEqual(await listed(), want);
  }
  assert.equal(await text(page, ".held .label"), "d1");
  await queue(page, "q").locator(".rest").click();
  await shot(page, "listed");
  await page.getByRole("button", { name: "83 more" }).click();
  assert.deepEqual(await listed(), range("m", 32, 330));
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await listed(), range("m", 31, 330));
  await page.click('#inspector [title="m300"]');
  assert.match(await text(page, "#inspector"), /Message m300[^]*entered "q"/);
});

test("the drawing scrolls to where a message goes", async t => {
  const queues = Array.from({ length: 60 }, (_, i) => `queue q${i}\n`).join("");
  const source = `queue top x-message-ttl=1000 x-dead-letter-exchange="" x-dead-letter-routing-key=q59\n${queues}publish q40 a\npublish top b\nadvance 5s`;
  for (const screen of [projector, phone]) {
    const page = await open(t, pageFrom(source), screen);
    for (const [step, name] of [["publish q40", "q40"], ["advance", "q59"], ["publish top", "top"]]) {
      await goToStep(page, step);
      await page.evaluate(() => scrollTo(0, 0));
      assert.ok(await inView(queue(page, name)), `${name} at ${screen.viewport.width}`);
    }
  }
});

test("x-death and the latest line of the story are in view", async t => {
  const page = await open(t, pageOf("retry"));
  await page.keyboard.press("End");
  await page.locator(".consumer .chip").last().click();
  assert.ok(await inView(page.locator("#inspector dd", { hasText: "count=2" })));
  assert.ok(await inView(page.locator(".story .event").last()));
});

test("the keyboard does not reach what the panel covers", async t => {
  const page = await open(t, pageOf("retry"));
  await page.keyboard.press("End");
  await queue(page, "parking").locator(".chip").click();
  const reached = new Set();
  for (let i = 0; i < 60; i++) {
    await page.keyboard.press("Tab");
    reached.add(await page.evaluate(() => document.activeElement.closest("aside > *")?.id));
  }
  assert.deepEqual([...reached].filter(Boolean), ["inspector"]);
  await page.keyboard.press("Escape");
  assert.deepEqual(await search(page, "job"), ["job", "job"]);
});

test("a queue is found by its name, and its panel has its flags and consumers", async t => {
  const page = await open(t, pageFrom("queue other\nqueue jobs durable=false auto-delete=true\nprefetch 2\nconsume worker jobs\npublish jobs a b c"));
  await page.keyboard.press("End");
  await search(page, "job");
  await page.click(".found-queue");
  assert.match(await text(page, "#inspector"), /durable\s+false\s+auto-delete\s+true\s+exclusive\s+false\s+consumers\s+1\s+ready\s+1\s+unacknowledged\s+2/);
  await shot(page, "queue");
  await page.locator("#inspector").getByRole("button", { name: "worker" }).click();
  assert.deepEqual(await page.locator("#inspector .label").allTextContents(), ["a", "b"]);
});
