// The editor. It hands the scenario to a runner, which answers with a whole page:
// the player takes that page's show, and "Save page" keeps it as it came.

class Editor {
  player = new Player();
  drafts = new Drafts((name, moved) => {
    if (name === this.name) this.drafts.read(moved);
    this.rename(name === this.name ? moved : this.name);
  });
  // The open entry: its name as it stands after the "#", its text as it came, and as it is now.
  name = "";
  source = "";
  text = "";
  /** @type {{source: string, show: Scene.Show} | undefined} */
  last;
  /** @type {Scene.Show | undefined} the show of the text before the last one */
  earlier;
  requests = 0;
  // touches counts what the user does in the editor, so that a slow run can tell that they have gone on.
  touches = 0;

  /**
   * @param {EditorData} data
   * @param {Runner} runner
   */
  constructor({ lessons, help, maxText }, runner) {
    this.lessons = lessons;
    this.maxText = maxText;
    this.runner = runner;
    $("help").append(...help.map(topic => el("details", "", el("summary", "", topic.title), topic.lines.map(helpLine))));
    $("lessons").onchange = () => location.hash = $("lessons").value;
    $("view-steps").onclick = () => this.showEditor(false);
    $("view-editor").onclick = () => this.showEditor(true);
    $("run").onclick = () => this.run(true);
    $("save").onclick = () => this.save();
    $("share").onclick = () => this.share();
    $("reset").onclick = () => {
      if (this.text !== this.source && !confirm("Discard your edits to this lesson?")) return;
      this.keep(this.source);
      this.open();
    };
    for (const type of ["focus", "pointerdown", "beforeinput"]) $("source").addEventListener(type, () => this.touches++);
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

  // title is the lesson's name, or "link".
  get title() {
    return this.name.startsWith(linkPrefix) ? "link" : lessonOf(this.name);
  }

  async open() {
    const request = ++this.requests, wanted = location.hash.slice(1), lesson = this.lessons.find(({ name }) => name === lessonOf(wanted));
    const linked = wanted.startsWith(linkPrefix), { name, source } = lesson ?? this.lessons[0];
    $("run").setAttribute("aria-busy", "true");
    const original = linked ? await unpackLink(lessonOf(wanted), this.maxText) : source;
    if (request !== this.requests) return;
    this.name = linked || lesson ? wanted : name;
    this.source = typeof original === "string" ? original : "";
    $("told").hidden = $("mistake").hidden = true;
    this.rename(this.drafts.rescue(this.name));
    $("source").value = this.text = this.drafts.read(this.name) ?? this.source;
    this.last = this.earlier = undefined;
    this.player.chosen = "";
    this.player.clear(this.title);
    this.drawLines();
    if (typeof original === "string") return this.run(false);
    $("run").removeAttribute("aria-busy");
    this.showMistake(original);
  }

  /**
   * keep remembers the text, also over a reload.
   * @param {string} text
   */
  keep(text) {
    this.text = text;
    if ($("address").value) $("told").hidden = true; // the link is to the old text
    const name = this.drafts.keep(this.name, text === this.source ? null : text);
    if (name !== this.name) this.rename(name);
  }

  /**
   * rename gives the open entry the name that its draft has now, and lists the entries.
   * @param {string} name
   */
  rename(name) {
    /** @param {string} name */
    const label = name => name.replace(/^link=[^~]*/, "link").replace(/~(\d+)$/, " ($1)");
    if (name !== this.name) {
      history.replaceState(null, "", `#${name}`);
      this.tell(`Another tab has changed this lesson, so this tab's text is kept as "${label(name)}".`);
    }
    this.name = name;
    const names = new Set([...this.lessons.flatMap(lesson => [lesson.name, ...this.drafts.copiesOf(lesson.name)]), name]);
    $("lessons").replaceChildren(...[...names].map(name => new Option(label(name), name)));
    $("lessons").value = name;
  }

  /**
   * @param {string} text
   * @param {string} [address] to show for copying
   */
  tell(text, address = "") {
    $("told").hidden = false;
    one($("told"), "span").textContent = text;
    $("address").value = address;
    $("address").hidden = !address;
  }

  /**
   * refuses reports whether a text is too long, and if so says so.
   * @param {string} text
   */
  refuses(text) {
    if (new TextEncoder().encode(text).length <= this.maxText) return false;
    this.showMistake({ cause: `That was not put in: the editor takes at most ${this.maxText / 1024} KiB of text.` });
    return true;
  }

  /** @param {boolean} on */
  showEditor(on, focus = true) {
    if (!on && focused() === $("source")) $("caption").focus({ preventScroll: true });
    $("editor").hidden = $("help").hidden = !on;
    $("script").hidden = on;
    $("view-editor").setAttribute("aria-pressed", String(on));
    $("view-steps").setAttribute("aria-pressed", String(!on));
    if (!on) return;
    this.player.pause();
    this.player.inspector.close();
    if (focus) $("source").focus({ preventScroll: true });
  }

  // drawLines mirrors the text behind the transparent textarea, to number and mark lines that wrap.
  drawLines() {
    $("lines").replaceChildren(...$("source").value.split("\n").map(text => el("div", /^\s*#/.test(text) ? "comment" : "", text || " ")));
  }

  /**
   * run plays the text, and returns its page unless that failed. If the user has gone on editing meanwhile, it leaves the editor and the caret alone.
   * @param {boolean} asked by the user
   */
  async run(asked, failure = "") {
    const request = ++this.requests, { text: source, touches } = this;
    $("run").setAttribute("aria-busy", "true");
    const answer = await this.runner(this.title, source);
    if (request !== this.requests) return;
    $("run").removeAttribute("aria-busy");
    const editing = touches !== this.touches || source !== this.text;
    if ("cause" in answer) return this.showMistake(answer, { focus: asked && !editing, mark: !editing, failure });

    /** @type {Scene.Show} */
    const show = dataOf(new DOMParser().parseFromString(answer.page, "text/html"));
    if (source !== this.last?.source) this.earlier = this.last?.show;
    this.last = { source, show };
    $("mistake").hidden = true;
    this.drawLines();
    if (!editing) this.showEditor(!source, false);
    if (!source) $("help").open = true;
    this.player.load(show, runOf(show, this.player.chosen), this.earlier && earlierResults(this.earlier, show));
    if (asked) this.player.goToLine(landing(this.player, this.earlier));
    if (asked && !editing && narrow()) $("caption").scrollIntoView({ block: "nearest" });
    return answer.page;
  }

  /** @param {Mistake} mistake */
  showMistake({ line = 0, cause }, { focus = true, mark = true, failure = "" } = {}) {
    $("mistake").textContent = failure + (line ? `Line ${line}: ${cause}` : cause);
    $("mistake").hidden = false;
    if (!mark) return;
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
    Object.assign(el("a", ""), { href, download: `${this.title}.html` }).click();
    URL.revokeObjectURL(href);
  }

  // share shows a link to the text, and copies it if the browser allows that.
  async share() {
    const address = new URL(`#${await packLink(this.text)}`, location.href).href;
    const copied = await navigator.clipboard?.writeText(address).then(() => true, () => false);
    this.player.inspector.close();
    this.tell(copied ? "This link holds the scenario, and has been copied." : "This link holds the scenario. Copy it.", address);
    $("address").focus();
    $("address").select();
  }
}

/**
 * helpLine writes a line of the reference, and under it any meaning that follows a line break.
 * @param {string} line
 */
function helpLine(line) {
  const [text, meaning] = line.split("\n");
  return el("pre", "", text, meaning && el("span", "meaning", `\n${meaning}`));
}
