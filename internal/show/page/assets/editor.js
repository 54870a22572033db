// The editor of `rabbitsim play`. It sends the scenario to the server, which
// answers with a whole page: the player takes that page's show, and "Save page"
// keeps it as it came.

class Editor {
  constructor({ lessons, help, maxText }) {
    this.player = new Player();
    this.lessons = lessons;
    this.maxText = maxText;
    this.requests = 0;
    $("help").append(...help.map(topic => el("details", "", el("summary", "", topic.title), topic.lines.map(line => el("pre", "", line)))));
    $("lessons").append(...lessons.map(lesson => new Option(lesson.name)));
    $("lessons").onchange = () => location.hash = $("lessons").value;
    $("view-steps").onclick = () => this.showEditor(false);
    $("view-editor").onclick = () => this.showEditor(true);
    $("run").onclick = () => this.run(true);
    $("save").onclick = () => this.save();
    $("reset").onclick = () => {
      if (this.text !== this.lesson.source && !confirm("Discard your edits to this lesson?")) return;
      this.keep(this.lesson.source);
      this.open();
    };
    // A long paste is refused before the browser lays it out; oninput catches any other way in.
    $("source").onbeforeinput = e => {
      const { value, selectionStart, selectionEnd } = $("source");
      if (e.data && this.refuses(value.slice(0, selectionStart) + e.data + value.slice(selectionEnd))) e.preventDefault();
    };
    $("source").oninput = () => {
      if (this.refuses($("source").value)) $("source").value = this.text;
      this.keep($("source").value);
      this.drawLines();
    };
    addEventListener("keydown", e => {
      if (e.key === "Enter" && (e.ctrlKey || e.metaKey)) this.run(true);
    });
    addEventListener("hashchange", () => this.open());
    this.open();
  }

  open() {
    this.lesson = this.lessons.find(lesson => `#${lesson.name}` === location.hash) ?? this.lessons[0];
    $("lessons").value = this.lesson.name;
    $("source").value = this.text = this.lesson.edited ?? stored(storage => storage.getItem(this.lesson.name)) ?? this.lesson.source;
    this.last = this.earlier = null;
    this.player.chosen = null;
    this.player.clear(this.lesson.name);
    this.drawLines();
    this.run(false);
  }

  // keep remembers the text, also over a reload.
  keep(text) {
    const { name, source } = this.lesson;
    this.text = this.lesson.edited = text;
    stored(storage => text === source ? storage.removeItem(name) : storage.setItem(name, text));
  }

  // refuses reports whether a text is too long, and if so says so.
  refuses(text) {
    if (new TextEncoder().encode(text).length <= this.maxText) return false;
    this.showMistake({ cause: `That was not put in: the editor takes at most ${this.maxText / 1024} KiB of text.` });
    return true;
  }

  showEditor(on, focus = true) {
    if (!on && document.activeElement === $("source")) $("caption").focus({ preventScroll: true });
    $("editor").hidden = $("help").hidden = !on;
    $("script").hidden = on;
    $("view-editor").setAttribute("aria-pressed", on);
    $("view-steps").setAttribute("aria-pressed", !on);
    if (!on) return;
    this.player.pause();
    this.player.inspector.close();
    if (focus) $("source").focus({ preventScroll: true });
  }

  // drawLines mirrors the text behind the transparent textarea, to number and mark lines that wrap.
  drawLines() {
    $("lines").replaceChildren(...$("source").value.split("\n").map(text => el("div", /^\s*#/.test(text) ? "comment" : "", text || " ")));
  }

  // run plays the text, and returns its page unless that failed.
  async run(edited, failure = "") {
    const request = ++this.requests, source = this.text;
    let response, text;
    $("run").setAttribute("aria-busy", true);
    try {
      response = await fetch(`run?name=${encodeURIComponent(this.lesson.name)}`, {
        method: "POST", headers: { "Content-Type": "text/plain; charset=utf-8" }, body: source,
      });
      text = await response.text();
    } catch {
      text = "rabbitsim play does not answer. Is it still running?";
    }
    if (request !== this.requests) return;
    $("run").removeAttribute("aria-busy");
    if (!response?.ok) return this.showMistake({ cause: text }, edited, failure);
    if (response.headers.get("Content-Type").startsWith("application/json")) return this.showMistake(JSON.parse(text), edited, failure);

    const show = JSON.parse(new DOMParser().parseFromString(text, "text/html").getElementById("data").textContent);
    if (source !== this.last?.source) this.earlier = this.last?.show;
    this.last = { source, show };
    $("mistake").hidden = true;
    this.drawLines();
    this.showEditor(!source, false);
    if (!source) $("help").open = true;
    const before = new Map(this.earlier ? show.runs.map(run => [run, earlierResults(this.earlier, show, run.profile)]) : []);
    this.player.load(show, runOf(show, this.player.chosen), before);
    if (edited) this.player.goToLine(this.landing());
    return text;
  }

  // landing picks the step to show after a run: a new error, or else the first surprise, or else the last.
  landing() {
    const { show, run, before, words: { results, differences, remarks } } = this.player;
    const first = test => show.script.findIndex((_, i) => test(i));
    return [
      first(i => results.get(i)?.some(r => r.startsWith("error ") && !before.get(run)?.get(i)?.includes(r))),
      first(i => remarks.get(i)?.some(remark => remark.kind === "expected")),
      first(i => differences[i].some(d => /(^|, )before: /.test(d))),
      first(i => remarks.has(i)),
    ].find(i => i >= 0) ?? show.script.findLastIndex(line => !line.note);
  }

  showMistake({ line, cause }, focus = true, failure = "") {
    $("mistake").textContent = failure + (line ? `Line ${line}: ${cause}` : cause);
    $("mistake").hidden = false;
    this.showEditor(true, focus);
    $("mistake").scrollIntoView({ block: "nearest" });
    this.drawLines();
    const marked = $("lines").children[line - 1];
    if (!marked) return;
    marked.classList.add("wrong");
    const start = $("source").value.split("\n").slice(0, line - 1).reduce((n, text) => n + text.length + 1, 0);
    $("source").setSelectionRange(start, start);
    reveal($("editor"), marked);
  }

  async save() {
    const played = await this.run(true, "The page was not saved. ");
    if (!played) return;
    const { show, run } = this.player, page = played.replace('id="data"', `$& data-run="${show.runs.indexOf(run)}"`);
    const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    Object.assign(el("a"), { href, download: `${this.lesson.name}.html` }).click();
    URL.revokeObjectURL(href);
  }
}

// stored uses the browser's storage, which may be switched off or full.
function stored(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

// runOf finds a profile's run. Profiles that agree share one, and those that agree with the first are not named.
function runOf(show, profile) {
  return show.runs.find(run => run.profile.split(", ").includes(profile?.split(", ")[0])) ?? show.runs[0];
}

// earlierResults pairs the steps of an edited script with those of the last one,
// and gives their results by the new index. Steps that read the same pair first,
// in order; an edited one takes a step with its verb from the same gap between those.
function earlierResults(old, show, profile) {
  const steps = script => script.flatMap(({ text, note }, index) => note ? [] : [{ text, index, verb: text.match(/^(\S+: +)?\S+/)[0] }]);
  const was = steps(old.script), now = steps(show.script), byText = Map.groupBy(was, step => step.text);
  const pair = (step, twin) => {
    if (twin) [step.twin, twin.taken] = [twin, true];
  };
  for (const step of now) pair(step, byText.get(step.text)?.shift());
  let next = 0;
  for (const step of now) {
    for (let i = next; !step.twin && was[i] && !was[i].taken; i++) if (was[i].verb === step.verb) pair(step, was[i]);
    if (step.twin) next = was.indexOf(step.twin) + 1;
  }
  const results = resultsByLine(runOf(old, profile));
  return new Map(now.filter(step => step.twin).map(step => [step.index, results.get(step.twin.index)]));
}

new Editor(JSON.parse($("data").textContent));
