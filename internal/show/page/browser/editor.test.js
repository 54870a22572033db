// The editor of `rabbitsim play` helps, and loses nothing.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, open, phone, play, queue, shot, text } from "./harness.js";

const idle = page => page.waitForSelector("#run:not([aria-busy])");

async function editor(t, lesson, options) {
  const page = await open(t, await play(), options);
  await page.selectOption("#lessons", lesson);
  await page.waitForFunction(name => location.hash === `#${name}` && !document.title.startsWith("rabbitsim play"), lesson);
  await page.reload();
  await idle(page);
  return page;
}

async function edit(page, change, press = "#run") {
  await page.click("#view-editor");
  await page.fill("#source", change(await page.inputValue("#source")));
  if (press) await page.click(press);
  await idle(page);
}

test("a blank entry comes with a reference, whose examples play", async t => {
  const page = await editor(t, "blank");
  assert.equal(await page.inputValue("#source"), "");
  const topic = title => page.locator("#help details", { hasText: title }).locator("pre").allTextContents();
  assert.match((await topic("Verbs")).join("\n"), /^publish KEY BODY\.\.\. .*mandatory=/m);
  assert.ok((await topic("a quorum queue")).includes("x-delivery-limit"));
  assert.ok(!(await topic("a classic queue")).includes("x-delivery-limit"));
  await page.getByText("Verbs", { exact: true }).click();
  await shot(page, "blank");
  const examples = await page.locator("#help summary", { hasText: "Example:" }).allTextContents();
  assert.equal(examples.length, 3);
  for (const title of examples) {
    const lines = await topic(title);
    await edit(page, () => lines.join("\n"));
    assert.ok(await page.isHidden("#mistake"));
    assert.equal(await page.locator(".error, .remark").count(), 0);
  }
});

test("a run stops at the line that the broker refused", async t => {
  const page = await editor(t, "blank");
  await edit(page, () => "queue a\nqueue q x-overflow=reject-publsh\nqueue b\npublish b m");
  assert.match(await text(page, ".step[aria-current]"), /^2\s+queue q/);
  assert.match(await text(page, "#caption .error"), /406/);
});

test("a mistake gets a hint that names its cause", async t => {
  const page = await editor(t, "blank");
  for (const [source, want] of [
    ["queue q ttl=5000", /"x-message-ttl"/], ["queue q dlx=d", /"x-dead-letter-exchange"/],
    ["sleep 1s", /mean "advance"/], ["wait 1s", /mean "advance"/], ["send q a", /mean "publish"/], ["declare q", /mean "queue"/],
    ["queue\u3000q", /the space U\+3000/], ["queue q\u00a0x-max-length=1", /the space U\+00A0/],
  ]) {
    await edit(page, () => source);
    assert.match(await text(page, "#mistake"), want);
  }
  for (const [body, count, want] of [['{"id": 1, "a": 2}', "4", /looks like JSON/], ["a\u00a0b", "1", /the space U\+00A0/]]) {
    await edit(page, () => `queue q\npublish q ${body}\nqueue last`);
    assert.match(await text(page, "#caption"), want);
    assert.equal(await queue(page, "q").locator(".count").innerText(), count);
  }
});

test("an edited step is compared too, also after a second run", async t => {
  const page = await editor(t, "confirms");
  for (let run = 0; run < 2; run++) {
    await edit(page, source => source.replace(" mandatory=true", ""));
    assert.match(await text(page, "#caption .answer"), /ack\s+before: returned/);
  }
});

test("edits survive a reload until a reset, and a mistake shows no other lesson", async t => {
  const page = await editor(t, "ttl");
  const original = await page.inputValue("#source");
  await edit(page, () => "qeue q", null);
  await page.reload();
  await idle(page);
  assert.equal(await page.inputValue("#source"), "qeue q");
  await page.selectOption("#lessons", "retry");
  await queue(page, "parking").waitFor();
  await page.focus("#lessons");
  await page.selectOption("#lessons", "ttl");
  await page.waitForSelector("#mistake");
  assert.equal(await page.locator(".node").count(), 0);
  assert.equal(await page.evaluate(() => document.activeElement.id), "lessons");
  page.once("dialog", dialog => dialog.accept());
  await page.click("#reset");
  await queue(page, "quotes").waitFor();
  await page.reload();
  assert.equal(await page.inputValue("#source"), original);
});

test("Save page saves the editor's text and profile, or says why not", async t => {
  const page = await editor(t, "policy");
  await page.getByRole("button", { name: "textbook", exact: true }).click();
  await edit(page, source => `${source}\nqueue first`);
  assert.equal(await text(page, "#profiles [aria-pressed=true]"), "textbook");
  const [download] = await Promise.all([page.waitForEvent("download"), edit(page, source => `${source}\nqueue unplayed`, "#save")]);
  const file = join(folder, "saved.html");
  await download.saveAs(file);
  assert.match(readFileSync(file, "utf8"), /queue unplayed/);
  assert.equal(await text(await open(t, pathToFileURL(file).href), "#profiles [aria-pressed=true]"), "textbook");
  await edit(page, () => "qeue q", "#save");
  assert.match(await text(page, "#mistake"), /^The page was not saved. Line 1/);
});

test("a paste past the limit is refused, and the error is in view on a phone", async t => {
  const page = await editor(t, "overflow", phone);
  const original = await page.inputValue("#source");
  await page.click("#view-editor");
  await page.keyboard.insertText("queue q\n".repeat(150_000));
  assert.equal(await page.inputValue("#source"), original);
  assert.match(await text(page, "#mistake"), /at most 64 KiB/);
  const [error, footer] = [await page.locator("#mistake").boundingBox(), await page.locator("footer").boundingBox()];
  assert.ok(error.y >= 0 && error.y + error.height <= footer.y + 1);
});
