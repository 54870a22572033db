// Drives the page and `rabbitsim play` in Chromium. Run it with .ci/browser.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { CHROMIUM, RABBITSIM, SCREENSHOTS } = process.env;
const projector = { viewport: { width: 1280, height: 720 } };
const phone = { viewport: { width: 375, height: 740 } };

const folder = mkdtempSync(join(tmpdir(), "rabbitsim-"));
const browser = await chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const rabbitsim = (...args) => execFileSync(RABBITSIM, args, { encoding: "utf8" });
const lessons = rabbitsim("demo").split("\n\n")[0].split("\n").map(line => line.split(" ")[0]);

// pageOf writes the page of a lesson, or of a scenario in this folder.
function pageOf(name) {
  const file = join(folder, `${name}.html`);
  const source = lessons.includes(name) ? ["demo", name] : ["run", fileURLToPath(new URL(`${name}.scenario`, import.meta.url))];
  rabbitsim(...source, "--html", file);
  return pathToFileURL(file).href;
}

// open loads a page, and fails the test on any error in the console or request to elsewhere.
async function open(t, url, options = projector) {
  const page = await browser.newPage({ reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(20_000);
  const problems = [];
  page.on("console", m => ["error", "warning"].includes(m.type()) && problems.push(m.text()));
  page.on("pageerror", e => problems.push(e.stack));
  page.on("request", r => r.url().startsWith(url) || /^(data|blob):/.test(r.url()) || problems.push(`requested ${r.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

const queue = (page, name) => page.locator(`.queue[data-name="${name}"]`);
const bodies = (page, name) => queue(page, name).locator(".chip .label").allTextContents();
const tray = (page, name, kind) => page.locator(".row", { has: queue(page, name) }).locator(`.tray.${kind}:not(.future) .label`).allTextContents();
const text = (page, selector) => page.locator(selector).innerText();
const goToStep = (page, step) => page.locator(".step", { hasText: step }).first().click();

// layoutFaults runs in the browser, and lists what overlaps or is cut off.
function layoutFaults() {
  const faults = [], rect = e => e.getBoundingClientRect(), say = e => e.dataset.name ?? e.textContent;
  const shown = selector => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility({ visibilityProperty: true }));
  const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const boxes = shown(".node, #wires text");
  boxes.forEach((a, i) => boxes.slice(i + 1).forEach(b => {
    const [r, s] = [rect(a), rect(b)];
    if (Math.min(r.right, s.right) - Math.max(r.left, s.left) > 1 && Math.min(r.bottom, s.bottom) - Math.max(r.top, s.top) > 1) faults.push(`${say(a)} overlaps ${say(b)}`);
  }));
  for (const e of shown(".node .chip, .node .slot, .node .rest, .node .gauge > *")) {
    if (!inside(rect(e), rect(e.closest(".node")))) faults.push(`${say(e)} sticks out of ${say(e.closest(".node"))}`);
  }
  for (const e of shown(".queue .gauge > *")) {
    if (!inside(rect(e), rect(e.parentElement))) faults.push(`${say(e)} does not fit`);
  }
  for (const e of shown("html, h1, #stage, .node .name, .node .label, .node small")) {
    if (e.scrollWidth > e.clientWidth + 1) faults.push(`${e.id || e.tagName + " " + say(e).slice(0, 30)} is too wide`);
  }
  const stage = document.getElementById("stage"), caption = document.getElementById("caption");
  if (stage.scrollHeight > stage.clientHeight + 1) faults.push("the drawing is too tall");
  if (!document.querySelector(".compact") && caption.scrollHeight > caption.clientHeight + 1) faults.push("the caption is too tall");
  return faults;
}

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
