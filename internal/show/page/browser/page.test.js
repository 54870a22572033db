// Drives the page and `rabbitsim play`. Run it with .ci/browser.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { bodies, goToStep, layoutFaults, lessons, open, pageOf, phone, projector, queue, text, tray } from "./harness.js";

const { RABBITSIM, SCREENSHOTS } = process.env;

describe("at every step nothing overlaps or is cut off", () => {
  const cases = [
    ...[...lessons, "fifteen", "thousand"].map(name => [name, "projector", projector]),
    ...["overflow", "priority", "dead-letter"].map(name => [name, "phone", phone]),
    ["retry", "dark", { ...projector, colorScheme: "dark" }],
  ];
  for (const [name, screen, options] of cases) {
    test(`${name}, ${screen}`, async t => {
      const page = await open(t, pageOf(name), options), faults = new Set();
      for (let step = 0; ; step++) {
        if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${screen}-${String(step).padStart(2, "0")}.png`) });
        for (const fault of await page.evaluate(layoutFaults)) faults.add(`${step}: ${fault}`);
        if (await page.getAttribute("#next", "aria-disabled") === "true") {
          assert.ok(step > 5, `only ${step} steps`);
          break;
        }
        await page.keyboard.press("ArrowRight");
      }
      assert.deepEqual([...faults], []);
    });
  }
});

test("steps back and forth by mouse and keyboard, with the step and its note highlighted", async t => {
  const page = await open(t, pageOf("overflow"));
  for (let i = 0; i < 6; i++) await page.click("#next");
  assert.deepEqual(await bodies(page, "drop-head"), ["a", "b"]);

  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await bodies(page, "drop-head"), ["b", "c"]);
  assert.deepEqual(await tray(page, "drop-head", "lost"), ["a"]);
  assert.match(await text(page, ".step[aria-current]"), /publish drop-head a b c\s+ack ack ack/);
  assert.match(await text(page, ".section.current .note"), /^drop-head, the default/);
  assert.match(await text(page, "#caption .loss"), /"a" .*x-max-length=2/);

  await page.click("#back");
  assert.deepEqual(await bodies(page, "drop-head"), ["a", "b"]);
  assert.deepEqual(await tray(page, "drop-head", "lost"), []);
  await page.keyboard.press("End");
  assert.deepEqual(await tray(page, "reject-publish", "refused"), ["c"]);
  await page.keyboard.press("Home");
  assert.deepEqual(await bodies(page, "drop-head"), []);
});

test("plays and pauses", async t => {
  const page = await open(t, pageOf("ttl"));
  await page.clock.install();
  await page.keyboard.press("Space");
  await page.clock.runFor(5000);
  await page.click("#play");
  const paused = await page.inputValue("#slider");
  assert.notEqual(paused, "0");
  await page.clock.runFor(5000);
  assert.equal(await page.inputValue("#slider"), paused);

  await page.click("#play");
  await page.clock.runFor(120_000);
  assert.equal(await text(page, "#now"), "12s");
  assert.equal(await text(page, "#play"), "Play");
});

test("the slider moves the clock and the countdowns", async t => {
  const page = await open(t, pageOf("ttl"));
  const left = () => queue(page, "quotes").locator(".countdown").allTextContents();
  await goToStep(page, "publish quotes stuck");
  assert.deepEqual(await left(), ["2s", "10s", "2s"]);

  await page.focus("#slider");
  await page.keyboard.press("ArrowRight");
  assert.equal(await text(page, "#now"), "250ms");
  assert.deepEqual(await left(), ["1.7s", "9.7s", "1.7s"]);

  await goToStep(page, "advance 5s");
  assert.deepEqual(await left(), ["5s", "overdue"]);
  const slider = await page.locator("#slider").boundingBox();
  await page.mouse.click(slider.x + slider.width - 2, slider.y + slider.height / 2);
  assert.equal(await text(page, "#now"), "12s");
});

test("a message flies along its route, and a click tells its story", async t => {
  const page = await open(t, pageOf("dead-letter"), { ...projector, reducedMotion: "no-preference" });
  await goToStep(page, "get orders");
  const flying = await page.evaluate(() => {
    document.getElementById("next").click();
    return [...document.querySelectorAll(".flying")].map(chip => chip.textContent);
  });
  assert.deepEqual(flying, ["b"]);
  assert.equal(await page.locator(".wire.dead.active").count(), 1);
  await page.locator(".flying").waitFor({ state: "detached" });

  await queue(page, "dead").locator(".chip", { hasText: "b" }).click();
  const story = await page.locator(".story .event:not(.later)").allInnerTexts();
  assert.match(story.join("\n"), /published[^]*"orders"[^]*rejected[^]*"dead"/);
  assert.match(await text(page, "#inspector"), /x-first-death-reason\s+rejected/);
  if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, "story.png") });
  await page.keyboard.press("Escape");
  assert.ok(await page.isHidden("#inspector"));
});

test("the policy lesson switches between profiles", async t => {
  const page = await open(t, pageOf("policy"));
  await goToStep(page, "inspect declared");
  assert.deepEqual(await bodies(page, "declared"), ["c", "d"]);
  assert.match(await text(page, "#caption .difference"), /textbook: ready=4/);
  await page.getByRole("button", { name: "textbook", exact: true }).click();
  assert.deepEqual(await bodies(page, "declared"), ["a", "b", "c", "d"]);
});

test("a long queue shows both ends and its count", async t => {
  const page = await open(t, pageOf("thousand"));
  await page.keyboard.press("End");
  const shown = await bodies(page, "backlog");
  assert.deepEqual([shown[0], shown.at(-1)], ["m201", "m1200"]);
  assert.equal(await queue(page, "backlog").locator(".rest").innerText(), `+${1000 - shown.length}`);
  assert.equal(await queue(page, "backlog").locator(".count").innerText(), "1,000 / 1,000");
});

test("names and bodies that look like markup stay text", async t => {
  const page = await open(t, pageOf("markup"));
  await page.keyboard.press("End");
  assert.equal(await text(page, "h1"), "</title><script>window.injected = 1</script>");
  assert.equal(await text(page, ".queue .name"), "<i>q</i>");
  assert.deepEqual((await bodies(page, "<i>q</i>")).slice(1), ["\\x1b[31m", "消息"]);
  await page.locator(".queue .chip").first().click();
  assert.equal(await text(page, "#inspector pre"), "</script><img src=x onerror=window.injected=1>");
  assert.match(await text(page, "#inspector"), /<u>\s+<!--/);
  assert.equal(await page.locator("img, u").count(), 0);
  assert.equal(await page.evaluate(() => window.injected), undefined);
});

test("play: edit a lesson, run it, and see the difference or the mistake", async t => {
  const server = spawn(RABBITSIM, ["play"], { stdio: ["ignore", "pipe", "inherit"] });
  const exit = once(server, "exit");
  t.after(() => server.kill());
  const [url] = String(await once(server.stdout, "data")).match(/http:\S+/);
  const page = await open(t, url);
  const edit = async change => {
    await page.click("#view-editor");
    await page.fill("#source", change(await page.inputValue("#source")));
  };
  await goToStep(page, "publish drop-head");
  assert.deepEqual(await bodies(page, "drop-head"), ["b", "c"]);

  await edit(source => source.replace("queue drop-head x-max-length=2", "$& x-overflow=reject-publish"));
  await page.click("#run");
  await page.waitForSelector("#caption .difference");
  assert.deepEqual(await bodies(page, "drop-head"), ["a", "b"]);
  assert.match(await text(page, "#caption .answer"), /ack ack nack\s+before: ack ack ack/);
  if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, "play.png") });

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  assert.match(readFileSync(await download.path(), "utf8"), /queue drop-head x-max-length=2 x-overflow=reject-publish/);

  await edit(source => source.replace("queue dead", "qeue dead"));
  await page.keyboard.press("Control+Enter");
  await page.waitForSelector("#mistake");
  assert.match(await text(page, "#mistake"), /^Line 9: unknown verb "qeue"; did you mean "queue"/);
  assert.equal(await text(page, "#lines .wrong"), "qeue dead");
  if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, "mistake.png") });

  await edit(() => "queue q\npublish q m{1..20000}");
  await page.click("#run");
  await page.getByText("Line 2: a page holds at most 10,000 published messages").waitFor();

  await edit(() => 'queue q\npublish q "<b>bold</b>"');
  await page.click("#run");
  await queue(page, "q").waitFor();
  assert.deepEqual(await bodies(page, "q"), ["<b>bold</b>"]);

  await edit(() => "queue long\npublish long invoice-number-{8..9}");
  await page.click("#run");
  await queue(page, "long").waitFor();
  assert.deepEqual(await bodies(page, "long"), ["…mber-8", "…mber-9"]);

  await edit(() => "");
  await page.click("#run");
  await queue(page, "long").waitFor({ state: "detached" });

  await page.selectOption("#lessons", "retry");
  await queue(page, "parking").waitFor();
  server.kill("SIGINT");
  assert.deepEqual(await exit, [0, null]);
});
