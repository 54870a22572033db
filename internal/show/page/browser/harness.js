// Starts Chromium and rabbitsim for the tests.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { CHROMIUM, PLAYGROUND, PYTHON, RABBITSIM } = process.env;
export const projector = { viewport: { width: 1280, height: 720 } };
export const phone = { viewport: { width: 375, height: 740 } };

export const folder = mkdtempSync(join(tmpdir(), "rabbitsim-"));
let browser;
const servers = []; // they outlast their tests, as a live page that outlived its server would log an error
const launch = () => chromium.launch({
  executablePath: CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(async () => {
  await browser?.close();
  for (const server of servers) server.kill("SIGKILL");
  rmSync(folder, { recursive: true });
});

export const rabbitsim = (...args) => execFileSync(RABBITSIM, args, { encoding: "utf8" });
export const lessons = rabbitsim("demo").split("\n\n")[0].split("\n").map(line => line.split(" ")[0]);

// pageOf writes the page of a lesson, or of a scenario in this folder.
export function pageOf(name, ...flags) {
  const file = join(folder, `${name}${flags.join("")}.html`);
  const source = lessons.includes(name) ? ["demo", name] : ["run", fileURLToPath(new URL(`${name}.scenario`, import.meta.url))];
  rabbitsim(...source, ...flags, "--html", file);
  return pathToFileURL(file).href;
}

// open loads a page, and fails the test on any error in the console or request to elsewhere.
// With `outages`, a request may fail. With `beside`, the page is another tab of that one's browser.
// With `patient`, its long timers never fire, so that a busy machine neither misses a notice nor passes a run's limit.
export async function open(t, url, { outages, beside, patient, ...options } = projector) {
  browser ??= await launch();
  const context = beside?.context() ?? await browser.newContext({ reducedMotion: "reduce", ...options }), page = await context.newPage();
  page.setDefaultTimeout(120_000);
  if (patient) await page.addInitScript(() => {
    const { setTimeout } = window;
    window.setTimeout = (action, delay, ...args) => delay >= 5000 ? -1 : setTimeout(action, delay, ...args);
  });
  const problems = [];
  page.on("console", m => ["error", "warning"].includes(m.type()) && !(outages && m.text().startsWith("Failed to load")) && problems.push(m.text()));
  page.on("pageerror", e => problems.push(e.stack));
  page.on("request", r => r.url().startsWith(url.split("#")[0]) || /^(data|blob):/.test(r.url()) || problems.push(`requested ${r.url()}`));
  t.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

export const queue = (page, name) => page.locator(`.queue[data-name="${name}"]`);
export const bodies = (page, name) => queue(page, name).locator(".chip .label").allTextContents();
export const tray = (page, name, kind) => page.locator(".row", { has: queue(page, name) }).locator(`.tray.${kind}:not(.future) .label`).allTextContents();
export const text = (page, selector) => page.locator(selector).innerText();
export const goToStep = (page, step) => page.locator(".step", { hasText: step }).first().click();

// wires lists the wires of a class, by the names at their ends.
export const wires = (page, className = "") => page.locator(`.wire${className}`).evaluateAll(all => all.map(wire =>
  wire.dataset.ends.split(">").map(id => document.querySelector(`[data-node="${id}"]`).dataset.name).join(">")).sort());

// layoutFaults runs in the browser, and lists what overlaps or is cut off.
export function layoutFaults() {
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

// pageFrom writes the page of a scenario's text.
export function pageFrom(source, ...flags) {
  const own = mkdtempSync(join(folder, "s")), [scenario, page] = [join(own, "s.scenario"), join(own, "s.html")];
  writeFileSync(scenario, source);
  rabbitsim("run", scenario, "--html", page, ...flags);
  return pathToFileURL(page).href;
}

// start runs a server, and returns it with the addresses that it prints, of which the HTTP one is the last.
async function start(program, ...args) {
  const server = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  servers.push(server);
  let amqp;
  for await (const line of createInterface(server.stdout)) {
    amqp ??= line.match(/amqp:\S+/)?.[0];
    if (line.includes("http:")) return { server, amqp, url: new URL(line.match(/http:[^\s)]+/)[0]).origin + "/" };
  }
}

export const play = async () => (await start(RABBITSIM, "play")).url;
export const serve = (...flags) => start(RABBITSIM, "serve", "--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0", ...flags);

// playground serves the static playground from a plain file server, below its root.
export async function playground() {
  const { url } = await start(PYTHON, "-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", dirname(PLAYGROUND), "0");
  return `${url}${basename(PLAYGROUND)}/`;
}

// serveAgain stops a server from `serve`, and starts a new one at its address.
export async function serveAgain({ server, url }, ...flags) {
  server.kill();
  await once(server, "exit");
  return serve("--http", new URL(url).host, ...flags);
}

// inView reports whether all of an element shows, in the window and in each pane that it scrolls in.
export const inView = locator => locator.evaluate(e => {
  const r = e.getBoundingClientRect();
  return [r.top + 2, r.bottom - 2].every(y => e.contains(document.elementFromPoint(r.left + r.width / 2, y)));
});

export async function search(page, wanted) {
  await page.fill("#search", wanted);
  await page.press("#search", "Enter");
  await page.locator("#inspector h2", { hasText: "Found" }).waitFor();
  return page.locator(".found bdi").allTextContents();
}

// shot saves a picture, if they are asked for.
export async function shot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

// call makes a request of the HTTP API, which must succeed.
export async function call(url, method, path, body) {
  const response = await fetch(url + path, { method, body: JSON.stringify(body) });
  assert.ok(response.ok, await response.text());
}

export const declare = (url, name, args = {}, vhost = "%2F") => call(url, "PUT", `api/queues/${vhost}/${name}`, { durable: true, arguments: args });
export const publish = (url, key, payload, properties = {}, vhost = "%2F") =>
  call(url, "POST", `api/exchanges/${vhost}/amq.default/publish`, { routing_key: key, payload, payload_encoding: "string", properties });

// pika runs statements with a channel, whose connection stays open until the test ends.
export async function pika(t, amqp, statements) {
  const program = `import pika, sys\nconnection = pika.BlockingConnection(pika.URLParameters(sys.argv[1]))\nchannel = connection.channel()
${statements}\nchannel.exchange_declare("amq.direct", passive=True)\nprint(flush=True)\nconnection.sleep(600)`;
  await new Promise((done, fail) => {
    const client = execFile(PYTHON, ["-c", program, amqp], fail);
    t.after(() => client.kill());
    client.stdout.once("data", done);
  });
}

export const idle = page => page.waitForSelector("#run:not([aria-busy])");

// edit changes the editor's text, and presses a button unless that is null.
export async function edit(page, change, press = "#run") {
  await page.click("#view-editor");
  await page.fill("#source", change(await page.inputValue("#source")));
  if (press) await page.click(press);
  await idle(page);
}
