// The editor helps, and loses nothing, behind `rabbitsim play` and in the static playground.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { deflateSync } from "node:zlib";
import { bodies, edit, folder, idle, inView, open, phone, play, playground, projector, queue, search, shot, text } from "./harness.js";

const hosts = { play: await play(), playground: await playground() };

// both runs a test on each host. It is given a function that opens the editor on an entry.
function both(name, body) {
  for (const [host, url] of Object.entries(hosts)) {
    test(`${host}: ${name}`, t => body(async (entry, options) => {
      const page = await open(t, `${url}#${entry}`, { ...projector, patient: true, ...options });
      await idle(page);
      return page;
    }, t));
  }
}

// holdRuns makes the page's runs wait until the function that it returns is called.
async function holdRuns(page) {
  await page.evaluate(() => {
    const held = new Promise(release => window.release = release), { fetch } = window, { postMessage } = Worker.prototype;
    window.fetch = (...args) => held.then(() => fetch(...args));
    Worker.prototype.postMessage = function (message) {
      held.then(() => postMessage.call(this, message));
    };
  });
  return () => page.evaluate(() => window.release());
}

async function saved(t, page) {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]), file = join(folder, "saved.html");
  await download.saveAs(file);
  return open(t, pathToFileURL(file).href);
}

const linkTo = source => `link=${deflateSync(source).toString("base64url")}`;

both("a blank entry comes with a reference, whose examples play", async editor => {
  const page = await editor("blank");
  assert.equal(await page.inputValue("#source"), "");
  const topic = title => page.locator("#help details", { hasText: title }).locator("pre").allTextContents();
  assert.match((await topic("Verbs")).join("\n"), /^publish KEY BODY\.\.\. .*mandatory=/m);
  assert.ok((await topic("a quorum queue")).some(line => line.startsWith("x-delivery-limit=")));
  assert.ok(!(await topic("a classic queue")).some(line => line.startsWith("x-delivery-limit=")));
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

both("a run stops at the line that the broker refused", async editor => {
  const page = await editor("blank");
  await edit(page, () => "queue a\nqueue q x-overflow=reject-publsh\nqueue b\npublish b m");
  assert.match(await text(page, ".step[aria-current]"), /^2\s+queue q/);
  assert.match(await text(page, "#caption .error"), /406/);
});

both("a mistake gets a hint that names its cause", async editor => {
  const page = await editor("blank");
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

both("an edited step is compared too, also after a second run", async editor => {
  const page = await editor("confirms");
  for (let run = 0; run < 2; run++) {
    await edit(page, source => source.replace(" mandatory=true", ""));
    assert.match(await text(page, "#caption .answer"), /ack\s+before: returned/);
  }
});

both("edits survive a reload until a reset, and a mistake shows no other lesson", async editor => {
  const page = await editor("ttl");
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

both("Save page saves the editor's text and profile, or says why not", async (editor, t) => {
  const page = await editor("policy");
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

both("a paste past the limit is refused, and the error is in view on a phone", async editor => {
  const page = await editor("overflow", phone);
  const original = await page.inputValue("#source");
  await page.click("#view-editor");
  await page.keyboard.insertText("queue q\n".repeat(150_000));
  assert.equal(await page.inputValue("#source"), original);
  assert.match(await text(page, "#mistake"), /at most 64 KiB/);
  const [error, footer] = [await page.locator("#mistake").boundingBox(), await page.locator("footer").boundingBox()];
  assert.ok(error.y >= 0 && error.y + error.height <= footer.y + 1);
});

both("the help gives each argument a value and its unit", async editor => {
  const help = await (await editor("blank")).locator("#help").textContent();
  assert.match(help, /x-message-ttl=5000\s+milliseconds/);
  assert.match(help, /x-overflow=reject-publish\s.*drop-head, reject-publish, reject-publish-dlx/);
});

both("two tabs that edit one lesson both keep their text", async editor => {
  const first = await editor("ttl");
  await edit(first, () => "queue first", null);
  const second = await editor("ttl", { beside: first });
  assert.equal(await second.inputValue("#source"), "queue first");
  await edit(second, () => "queue second", null);
  await first.locator("#told", { hasText: 'kept as "ttl (2)"' }).waitFor();
  await edit(first, source => `${source}\nqueue more`, null);
  for (const [page, want] of [[first, "queue first\nqueue more"], [second, "queue second"]]) {
    await page.reload();
    await idle(page);
    assert.equal(await page.inputValue("#source"), want);
  }
  await first.close();
  await second.selectOption("#lessons", { label: "ttl (2)" });
  await queue(second, "more").waitFor();
});

both("a tab that was open all along does not overwrite a closed one's edits", async editor => {
  const old = await editor("ttl"), other = await editor("ttl", { beside: old });
  await edit(other, () => "queue other", null);
  await other.close();
  await old.waitForFunction(() => localStorage.length === 1);
  await edit(old, () => "queue old", null);
  assert.equal(await (await editor("ttl", { beside: old })).inputValue("#source"), "queue other");
  assert.equal(await (await editor("ttl~2", { beside: old })).inputValue("#source"), "queue old");
});

both("typing goes on through a slow run, and through its mistake", async editor => {
  for (const start of ["queue q", "qeue q"]) {
    const page = await editor("blank"), release = await holdRuns(page);
    await page.fill("#source", start);
    await page.keyboard.press("Control+Enter");
    await page.keyboard.type("\npublish q");
    await release();
    await idle(page);
    await page.keyboard.type(" a");
    assert.equal(await page.inputValue("#source"), `${start}\npublish q a`);
    assert.equal(await page.isVisible("#mistake"), start === "qeue q");
  }
});

both("the saved page has the profile, the plugins and all of a long step", async (editor, t) => {
  const page = await editor("blank");
  const lines = ["profile 4.1", "plugins rabbitmq_consistent_hash_exchange", "queue q", `publish q ${"long".repeat(1000)} last`];
  await edit(page, () => lines.join("\n"), null);
  assert.deepEqual(await (await saved(t, page)).locator(".step code").allTextContents(), lines);
});

both("a new warning comes into view", async editor => {
  for (const screen of [projector, phone]) {
    const page = await editor("ttl", screen);
    await edit(page, source => source.replace("x-message-ttl", "x-mesage-ttl"));
    assert.match(await text(page, ".step[aria-current]"), /^6\s+queue quotes[^]*unknown-argument/);
    assert.ok(await inView(page.locator("#caption .warning")));
    await edit(page, source => `${source}\nqueue last x-overflw=drop-head`);
    assert.match(await text(page, ".step[aria-current]"), /queue last/);
  }
});

both("a step that reads like a later one has no before", async editor => {
  const page = await editor("blank");
  const steps = ["queue q", "publish q a", "inspect q", "publish q b", "inspect q"];
  for (const added of [["inspect q"], ["publish q c", "get q auto-ack=true", "inspect q"]]) {
    await edit(page, () => steps.join("\n"));
    await edit(page, () => steps.toSpliced(1, 0, ...added).join("\n"));
    assert.deepEqual(await page.locator(".difference").allTextContents(), []);
  }
  await edit(page, () => steps.join("\n"));
  await edit(page, () => steps.toSpliced(3, 0, "publish q c", "inspect q").join("\n"));
  assert.deepEqual(await page.locator(".step:has(.difference) :is(.number, .difference)").allTextContents(), ["7", "before: ready=2 consumers=0"]);
});

// Not behind `play`, whose limit on a run's time a test cannot lift.
test("playground: 400 queues may each lose a message", async t => {
  const page = await open(t, `${hosts.playground}#blank`, { ...projector, patient: true });
  await idle(page);
  await edit(page, () => Array.from({ length: 400 }, (_, i) => `queue q${i} x-max-length=0\npublish q${i} m`).join("\n"));
  assert.equal(await page.textContent("#mistake"), "");
  assert.equal(await page.locator(".tray.lost").count(), 400);
});

both("Persian and joined emoji are shown as written, and found", async editor => {
  const page = await editor("blank"), persian = "می\u200cروم", family = "👨\u200d👩\u200d👧";
  await edit(page, () => `queue ${persian} x-overflw=1\nconsume c ${persian}\npublish ${persian} ${persian} ${family} "${family} go" header.h="${persian} x"`);
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator(".consumer .label").allTextContents(), [persian, family, `${family} go`]);
  assert.deepEqual(await search(page, persian), [persian]);
  await page.click(".found");
  assert.doesNotMatch(await page.locator("header, main, #caption, #script, #inspector").allTextContents().then(String), /\\u200/);
  await page.keyboard.press("Escape");
  assert.equal((await search(page, family)).length, 2);
  await page.keyboard.press("Escape");
  await edit(page, () => 'queue q\npublish q "a\\u200db"');
  assert.deepEqual(await bodies(page, "q"), ["a\\u200db"]);
});

both("a link holds a scenario, whose text stays text", async editor => {
  const page = await editor("blank"), source = '# </script><img src=x>\n#\nqueue <i>q\npublish <i>q "<b>消息"';
  await edit(page, () => source, "#share");
  await page.waitForSelector("#address");
  await shot(page, "link");
  const pupil = await editor(new URL(await page.inputValue("#address")).hash.slice(1));
  await pupil.keyboard.press("End");
  assert.deepEqual([await pupil.inputValue("#source"), await text(pupil, "h1"), await bodies(pupil, "<i>q")], [source, "</script><img src=x>", ["<b>消息"]]);
  assert.equal(await pupil.locator("img, .node i, .label b").count(), 0);
  await edit(pupil, () => "queue mine", null);
  await pupil.reload();
  await queue(pupil, "mine").waitFor();
});

both("a link is held to the limits, and a damaged one says so", async editor => {
  const page = await editor("blank");
  for (const [entry, want] of [
    [linkTo("#".repeat(64 * 1024 + 1)), "at most 64 KiB"], [linkTo("publish q m{1..10001}"), "at most 10,000 published messages"],
    [linkTo("#".repeat(50e6)), "at most 64 KiB"], [linkTo("queue q\npublish q a").slice(0, -4), "The link is damaged"],
    [linkTo("qeue q"), "Line 1: unknown verb"], ["link=<img>", "The link is damaged"],
  ]) {
    await page.evaluate(entry => location.hash = entry, entry);
    await page.locator("#mistake", { hasText: want }).waitFor();
  }
});
