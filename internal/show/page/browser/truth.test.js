// The page says nothing that the engine did not.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { bodies, folder, goToStep, layoutFaults, lessons, open, pageFrom, pageOf, queue, search, shot, text, wires } from "./harness.js";

const litRoute = page => wires(page, ".active");

// disagreements runs in the browser. It compares the page with its frames, which TestPagesAgreeWithTheEngine compares with the engine.
function disagreements() {
  const run = JSON.parse(document.getElementById("data").textContent).runs[0], faults = [], states = [];
  const all = selector => [...document.querySelectorAll(selector)], press = id => document.getElementById(id).click();
  let compared = 0;
  run.frames.forEach((frame, index) => {
    for (const s of frame.states ?? []) states[s.node] = s;
    const hops = (frame.events ?? []).flatMap(({ path = [] }) => path.slice(1).map((to, i) => `${path[i]}>${to}`));
    for (const wire of all(".wire")) if (wire.matches(".active") !== hops.includes(wire.dataset.ends)) faults.push(`${index}: wire ${wire.dataset.ends}`);
    for (const { node, head = [], tail = [] } of states.filter(s => ["queue", "consumer"].includes(run.nodes[s.node].kind))) {
      for (const m of [...head, ...tail].filter(c => !c.done).map(c => run.messages[c.m])) {
        const check = when => {
          const shown = all("#inspector dt").map(dt => `${dt.textContent}=${dt.nextSibling.textContent}`).join();
          if (shown !== [...m.headers ?? [], ...m.properties].map(f => `${f.name}=${f.value}`).join()) faults.push(`${index}: ${m.label} ${when}: ${shown}`);
          compared++;
        };
        const chip = () => all(`[data-node="${node}"] .chip[data-number="${m.number}"]`).at(-1);
        if (!chip()) continue;
        chip().click();
        check("clicked now");
        press("back");
        const earlier = chip();
        earlier?.click();
        press("next");
        if (earlier) check("clicked a step before");
      }
    }
    press("next");
  });
  return compared ? faults : ["nothing was compared"];
}

for (const name of lessons) {
  test(`${name}: at every step the panel and the lit route are those of the frame`, async t => {
    assert.deepEqual(await (await open(t, pageOf(name))).evaluate(disagreements), []);
  });
}

test("an open message has the headers of the moment", async t => {
  const page = await open(t, pageOf("retry"));
  await goToStep(page, "publish work job");
  await page.locator(".consumer .chip").click();
  assert.match(await text(page, "#inspector"), /Headers\s+none/i);
  await page.keyboard.press("End");
  assert.match(await text(page, "#inspector"), /x-death\s+• count=2/);
  await shot(page, "panel");
  await page.locator(".consumer .chip").last().click();
  await page.locator(".story .event").first().click();
  assert.match(await text(page, "#inspector"), /Headers\s+none/i);
  await page.keyboard.press("Home");
  assert.match(await text(page, "#inspector"), /not yet published/);
});

test("the parked message leads to its past", async t => {
  const page = await open(t, pageOf("retry"));
  await page.keyboard.press("End");
  await queue(page, "parking").locator(".chip").click();
  assert.doesNotMatch(await text(page, ".story"), /not here/);
  await shot(page, "parked");
  await page.getByText("Open the original").press("Enter");
  assert.match(await text(page, ".story"), /rejected[^]*expired[^]*rejected[^]*acknowledged in "work"/);
});

test("a story folds its repeats", async t => {
  const page = await open(t, pageFrom(`queue q\nconsume c q\npublish q a\n${"nack a requeue=true\n".repeat(150)}ack a`));
  await page.keyboard.press("End");
  await page.click(".consumer .chip");
  const lines = await page.locator(".story .event").allInnerTexts();
  assert.equal(lines.length, 7, lines.join("\n"));
  assert.match(lines.slice(-2).join(), /150 times in all[^]*acknowledged/);
});

test("a delivered message has what its queue added", async t => {
  for (const [steps, want] of [
    ["queue q x-queue-type=quorum\npublish q a\nconsume c q\nnack a requeue=true", /x-delivery-count\s+1[^]*redelivered\s+true/],
    ["queue q x-queue-type=stream\npublish q a b\nprefetch 5\nconsume c q x-stream-offset=1", /x-stream-offset\s+1/],
  ]) {
    const page = await open(t, pageFrom(steps));
    await page.keyboard.press("End");
    await page.locator(".consumer .chip").click();
    assert.match(await text(page, "#inspector"), want);
  }
});

test("only the route taken lights up", async t => {
  const page = await open(t, pageFrom(`exchange ae fanout
exchange main direct alternate-exchange=ae
exchange inner fanout
queue q
bind q main known
bind q ae ""
bind q inner ""
bind-exchange inner main onward
publish other a exchange=main
publish onward b exchange=main
publish known c exchange=main`));
  await goToStep(page, "publish other");
  assert.deepEqual(await litRoute(page), ["ae>q", "main>ae", "publisher>main"]);
  await goToStep(page, "publish onward");
  assert.deepEqual(await litRoute(page), ["inner>q", "main>inner", "publisher>main"]);
  await goToStep(page, "publish known");
  assert.deepEqual(await litRoute(page), ["main>q", "publisher>main"]);
});

test("built-in exchanges exist before their first use", async t => {
  const page = await open(t, pageFrom("queue q\nbind q amq.topic k\npublish q a"));
  for (const [name, want] of [["(default)", /It exists/], ["amq.topic", /It exists/], ["q", /does not exist/]]) {
    await page.click(`[data-name="${name}"] .name`);
    assert.match(await text(page, "#inspector"), want);
  }
});

test("warnings and wrong results show at their lines", async t => {
  const definitions = join(folder, "definitions.json");
  writeFileSync(definitions, JSON.stringify({ queues: [{ name: "old", vhost: "/", durable: true, auto_delete: false, arguments: { "x-max-lenght": 1 } }] }));
  const page = await open(t, pageFrom(`queue q x-overflw=reject-publish
queue early x-dead-letter-exchange=amq.fanout
bind q amq.fanout ""
publish q a
> nack
publish q b
> ack`, "--definitions", definitions));
  assert.match(await text(page, "#caption .warning"), /unknown-argument.*x-max-lenght/);
  const remarks = await page.locator(".step:has(.remark)").allInnerTexts();
  assert.equal(remarks.length, 2, remarks.join());
  assert.match(remarks[0], /^1\s+queue q[^]*warning: unknown-argument/);
  await goToStep(page, "publish q a");
  assert.match(await text(page, "#caption"), /ack\s+expected: nack/);
  await shot(page, "remarks");
});

test("a nack stands out, and an advance tells of its expiry", async t => {
  const page = await open(t, pageFrom("queue q x-max-length=2 x-overflow=reject-publish x-message-ttl=1000\npublish q a b c\nadvance 5s"));
  await goToStep(page, "publish q");
  assert.deepEqual(await page.locator("#caption mark").allTextContents(), ["nack"]);
  await goToStep(page, "advance");
  assert.match(await text(page, "#caption"), /"a" expired/);
  assert.doesNotMatch(await text(page, "#caption"), /Nothing else/);
});

test("profiles are told apart only where they differ", async t => {
  assert.ok(await (await open(t, pageOf("ttl"))).isHidden("#profiles"));
  const page = await open(t, pageOf("delayed-retry"));
  await goToStep(page, "reject job");
  assert.match(await text(page, "#caption .difference"), /^profile 4.2, .*, 3.13: worker <- job/);
  assert.equal(await text(page, ".held .countdown"), "2s");
});

test("no route leads to a deleted queue", async t => {
  const page = await open(t, pageFrom("queue q\npublish q a\ndelete-queue q"));
  await page.keyboard.press("End");
  assert.deepEqual(await wires(page), ["publisher>(default)"]);
});

test("two clients' consumers of one name are two", async t => {
  const page = await open(t, pageFrom("queue q\none: consume c q\ntwo: consume c q\npublish q a b"));
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator(".row", { has: queue(page, "q") }).locator(".consumer .slots").allTextContents(), ["a", "b"]);
});

test("a run that explore broke is a page, with the fault marked", async t => {
  const { PYTHON, RABBITSIM } = process.env, file = join(folder, "failure.html");
  const program = fileURLToPath(new URL("../../../../.ci/clients/pika_orders.py", import.meta.url));
  const { status, stderr } = spawnSync(RABBITSIM, ["explore", "--fault", "cut_before_confirm_1_to_orders", "--html", file, "--", PYTHON, program]);
  assert.equal(status, 1, String(stderr));
  const page = await open(t, pathToFileURL(file).href);
  await goToStep(page, "the fault strikes");
  assert.match(await text(page, "#caption .fault"), /cut.*confirm/);
  await shot(page, "fault");
});

test("--vhost takes the name that an export of one vhost gives as its own", async t => {
  const definitions = join(folder, "shop.json");
  writeFileSync(definitions, JSON.stringify({ original_vhost_name: "shop", queues: [{ name: "orders", durable: true, auto_delete: false, arguments: {} }] }));
  for (const vhost of ["shop", "/"]) {
    const page = await open(t, pageFrom("publish orders a", "--definitions", definitions, "--vhost", vhost));
    await page.keyboard.press("End");
    assert.equal(await queue(page, "orders").locator(".chip").innerText(), "a");
  }
});

test("another profile's results are not wrong, and the narration says whose it is", async t => {
  const page = await open(t, pageOf("upgrade"));
  assert.equal(await page.locator(".written-for").count(), 0);
  await page.getByRole("button", { name: "4.3", exact: true }).click();
  await goToStep(page, "inspect parked");
  assert.equal(await page.locator(".unexpected, .remark").count(), 0);
  assert.match(await text(page, "#caption .answer"), /ready=0[^]*profile 3.13.*: ready=1/);
  assert.match(await text(page, ".section.current .note"), /^Written for 3.13, not for 4.3: So the second nack/);
  await shot(page, "other-profile");

  const policy = await open(t, pageOf("policy", "--profile", "textbook"));
  assert.equal(await policy.locator(".unexpected, .remark.expected").count(), 0);
  assert.match(await text(policy, "#caption .note"), /^Written for 4.2, not for textbook/);

  const alone = await open(t, pageFrom("profile 3.13\nqueue q x-queue-type=quorum\npublish q a b\nget q\nreject requeue=true\nget q\n> b", "--profile", "4.2"));
  await alone.keyboard.press("End");
  assert.match(await text(alone, "#caption .remark"), /^written: for profile 3.13, b/);
  assert.equal(await alone.locator(".unexpected").count(), 0);
});

test("a countdown has two units, and room for them", async t => {
  const page = await open(t, pageFrom("queue q x-max-priority=5 x-expires=172740000\npublish q a expiration=7140000\npublish q b expiration=3599000 priority=5"));
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator(".countdown").allTextContents(), ["1d23h", "59m59s", "1h59m"]);
  assert.deepEqual(await page.evaluate(layoutFaults), []);
});

test("the caption of a fanout names every queue, or counts them", async t => {
  const fanout = count => Array.from({ length: count }, (_, i) => `queue q${i} ${i ? "" : "x-message-ttl=1000"}\nbind q${i} amq.fanout k\n`).join("");
  for (const [count, sent, want] of [
    [8, "a", /"a" entered 8 queues: "q0", "q1", "q2", "q3", "q4", "q5", "q6", "q7"\s[^]*"q0", to expire/],
    [8, "m{1..50}", /"m4" entered 8 queues: .*"q7" … and 46 more like it/], [50, "a", /entered 50 queues: .* and 30 more/],
  ]) {
    const page = await open(t, pageFrom(`${fanout(count)}publish k ${sent} exchange=amq.fanout`));
    await page.keyboard.press("End");
    assert.match(await text(page, "#caption"), want);
    if (sent === "a") assert.ok(await page.locator("#caption").evaluate(e => e.scrollHeight <= e.clientHeight));
  }
});

test("bodies with one long start look different, in the drawing, the caption and the search", async t => {
  const body = id => JSON.stringify(`{"type":"order.created","customer":{"id":${id}},"currency":"EUR","version":1}`);
  const page = await open(t, pageFrom(`queue q\npublish q ${body(17)}\npublish q ${body(28)} ${body(39)}`));
  await goToStep(page, "publish q");
  assert.match(await text(page, "#caption .event >> nth=0"), /"id":17/);
  await page.keyboard.press("End");
  assert.deepEqual((await bodies(page, "q")).map(label => label.slice(0, 3)), ["…17", "…28", "…39"]);
  assert.deepEqual((await search(page, "order")).map(label => label.match(/\d\d/)[0]), ["17", "28", "39"]);
});
