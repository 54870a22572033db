// The editor of `rabbitsim play`. It sends the scenario to the server, which
// answers with a whole page: the player takes that page's show, and "Save page"
// keeps it as it came.

class Editor {
  constructor(lessons) {
    this.player = new Player();
    this.lessons = lessons;
    this.requests = 0;
    $("lessons").append(...lessons.map(lesson => new Option(lesson.name)));
    $("lessons").onchange = () => {
      location.hash = $("lessons").value;
      $("lessons").blur();
    };
    $("view-steps").onclick = () => this.showEditor(false);
    $("view-editor").onclick = () => this.showEditor(true);
    $("run").onclick = () => this.run(true);
    $("save").onclick = () => this.save();
    $("source").oninput = () => {
      this.lesson.source = $("source").value;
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
    $("source").value = this.lesson.source;
    this.drawLines();
    this.run(false);
  }

  showEditor(on) {
    $("editor").hidden = !on;
    $("script").hidden = on;
    $("view-editor").setAttribute("aria-pressed", on);
    $("view-steps").setAttribute("aria-pressed", !on);
    if (!on) return;
    this.player.pause();
    this.player.inspector.close();
    $("source").focus({ preventScroll: true });
  }

  // drawLines mirrors the text behind the transparent textarea, to number and mark lines that wrap.
  drawLines() {
    $("lines").replaceChildren(...$("source").value.split("\n").map(text => el("div", /^\s*#/.test(text) ? "comment" : "", text || " ")));
  }

  async run(edited) {
    const request = ++this.requests;
    let response, text;
    $("run").setAttribute("aria-busy", true);
    try {
      response = await fetch(`run?name=${encodeURIComponent(this.lesson.name)}`, {
        method: "POST", headers: { "Content-Type": "text/plain; charset=utf-8" }, body: $("source").value,
      });
      text = await response.text();
    } catch {
      text = "rabbitsim play does not answer. Is it still running?";
    }
    if (request !== this.requests) return;
    $("run").removeAttribute("aria-busy");
    if (!response?.ok) return this.showMistake({ cause: text });
    if (response.headers.get("Content-Type").startsWith("application/json")) return this.showMistake(JSON.parse(text));

    this.page = text;
    const show = JSON.parse(new DOMParser().parseFromString(text, "text/html").getElementById("data").textContent);
    $("mistake").hidden = true;
    this.drawLines();
    this.showEditor(false);
    this.player.load(show, edited && this.player.show && earlierResults(this.player.show, show));
    if (!edited) return;
    const changed = this.player.words.differences.findIndex(list => list.some(d => d.startsWith("before")));
    this.player.goToLine(changed < 0 ? show.script.findLastIndex(line => !line.note) : changed);
  }

  showMistake({ line, cause }) {
    $("mistake").textContent = line ? `Line ${line}: ${cause}` : cause;
    $("mistake").hidden = false;
    this.showEditor(true);
    this.drawLines();
    const marked = $("lines").children[line - 1];
    if (!marked) return;
    marked.classList.add("wrong");
    const start = $("source").value.split("\n").slice(0, line - 1).reduce((n, text) => n + text.length + 1, 0);
    $("source").setSelectionRange(start, start);
    reveal($("editor"), marked);
  }

  save() {
    if (!this.page) return;
    const href = URL.createObjectURL(new Blob([this.page], { type: "text/html" }));
    Object.assign(el("a"), { href, download: `${this.lesson.name}.html` }).click();
    URL.revokeObjectURL(href);
  }
}

// earlierResults pairs the steps of an edited script with those of the last one
// that read the same, in order, and gives their results by the new index.
function earlierResults(old, show) {
  const results = resultsByLine(old.runs[0]), byText = new Map(), paired = new Map();
  old.script.forEach((line, i) => {
    if (!line.note) byText.set(line.text, [...byText.get(line.text) ?? [], results.get(i)]);
  });
  show.script.forEach((line, i) => {
    const earlier = !line.note && byText.get(line.text)?.shift();
    if (earlier) paired.set(i, earlier);
  });
  return paired;
}

new Editor(JSON.parse($("data").textContent));
