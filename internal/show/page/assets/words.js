// The words beside the stage: the script with its narration, and the caption
// that says what happened in the current frame.

/** @typedef {Map<number, string[]>} Results each step's result lines, by its index in the script */

/**
 * @param {Scene.Run} run
 * @returns {Results}
 */
function resultsByLine(run) {
  return new Map(run.frames.map(frame => [frame.line, frame.results ?? []]));
}

class Words {
  /**
   * others are results to compare with.
   * @param {Player} player
   * @param {{label: string, results: Results}[]} others
   */
  constructor(player, others) {
    const { show, run } = player;
    this.player = player;
    this.results = resultsByLine(run);
    this.remarks = Map.groupBy(run.remarks ?? [], remark => remark.line);
    this.differences = show.script.map((_, i) => {
      const differing = others.filter(o => o.results.has(i) && o.results.get(i)?.join("\n") !== this.results.get(i)?.join("\n"));
      return [...Map.groupBy(differing, o => o.results.get(i)?.join(", ") || "nothing")]
        .map(([text, alike]) => `${alike.map(o => o.label).join(", ").replaceAll(", profile", ",")}: ${text}`);
    });

    this.intro = el("div", "section", show.intro && this.note(show.intro),
      show.setup?.map(line => el("div", "step setup", numbered(line))), this.remarksAt(-1));
    const sections = [this.intro];
    this.lines = show.script.map((line, i) => {
      if (line.note || i === 0) sections.push(el("div", "section"));
      const e = line.note ? this.note(line.text) : button("step", () => player.goToLine(i), numbered(line), this.outcome(i), this.remarksAt(i));
      return sections[sections.length - 1].appendChild(e);
    });
    $("script").replaceChildren(...sections.filter(s => s.firstChild));
    $("script").scrollTop = 0;
  }

  /**
   * note writes a paragraph of narration, which says so if it is not about the profile on show.
   * @param {string} text
   */
  note(text) {
    const { writtenFor, profile } = this.player.run;
    return el("p", "note", writtenFor && el("span", "written-for", `Written for ${writtenFor}, not for ${profile}: `), text);
  }

  /** @param {number} line */
  remarksAt(line) {
    return (this.remarks.get(line) ?? []).map(({ kind, text }) => el("span", `remark ${kind}`, el("b", "", `${kind}: `), text));
  }

  /** @param {number} line */
  outcome(line) {
    return el("span", "outcome",
      (this.results.get(line) ?? []).map(r => result(r, this.remarks.get(line)?.some(remark => remark.kind === "expected"))),
      this.differences[line].map(d => el("samp", "difference", unbroken(d))));
  }

  /** @param {Stop} stop */
  draw({ frame: index, line, time }) {
    const { show, run } = this.player, frame = run.frames[index];
    const between = time !== frame.time, finished = !between && run.frames[index + 1]?.line !== line;
    this.lines.forEach((e, i) => {
      e.classList.toggle("played", i < line || i === line && finished);
      if (i === line) e.setAttribute("aria-current", "step");
      else e.removeAttribute("aria-current");
    });
    const section = this.lines[line]?.parentElement ?? this.intro;
    for (const s of $("script").children) s.classList.toggle("current", s === section);
    if (section.isConnected) reveal($("script"), section, this.lines[line] ?? section);

    const current = show.script[line], note = section.querySelector(".note")?.cloneNode(true);
    /** @type {Child[]} */
    const content = [note && el("p", current && !current.note ? "note echo" : "note", [...note.childNodes])];
    if (!current) content.push(legend(), run.notice && el("p", "notice", run.notice), ...this.remarksAt(-1));
    else if (!current.note) content.push(code("echo", current.text));
    if (between) content.push(el("p", "quiet", "Time passes."));
    else content.push(...summedUp(frame.events ?? []).map(eventLine));
    if (finished && current && !current.note) {
      const outcome = this.outcome(line);
      const earlier = frame.events ? [] : run.frames.flatMap(f => f.line === line && f.events || []);
      content.push(...recap(summedUp(earlier)));
      if (outcome.firstChild) content.push(el("div", "answer", el("span", "who", "result"), outcome));
      else if (!frame.events && !earlier.length) content.push(el("p", "quiet", "Nothing else happens."));
      content.push(...this.remarksAt(line));
    }
    $("caption").replaceChildren(...present(content));
    fit($("caption"));
  }
}

/**
 * result writes a result line, and marks the confirms in it that are not acks.
 * @param {string} text
 * @param {boolean} [unexpected]
 */
function result(text, unexpected) {
  const words = text.split(" "), confirms = words.every(word => /^(ack|nack|returned)\b/.test(word));
  return el("samp", text.startsWith("error ") ? "result error" : unexpected ? "result unexpected" : "result",
    confirms ? words.flatMap((word, i) => [i && " ", word.startsWith("ack") ? word : el("mark", "", word)]) : unbroken(text));
}

/**
 * summedUp gives a message that entered several queues one line for them all.
 * @param {Scene.Event[]} events
 */
function summedUp(events) {
  return events.flatMap(e => [...e.fanout ? [{ ...e, text: e.fanout, tone: /** @type {const} */ ("plain") }] : [], ...e.summed ? [] : [e]]);
}

/**
 * recap repeats what mattered most in a step, for a last frame in which only the clock moved.
 * @param {Scene.Event[]} events
 */
function recap(events) {
  const tones = ["loss", "notable", "plain", "routine"], most = 2;
  const chosen = events.toSorted((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone)).slice(0, most);
  return [
    ...events.filter(e => chosen.includes(e)).map(eventLine),
    events.length > most && el("p", "quiet", `… and ${events.length - most} more earlier in this step`),
  ];
}

/**
 * unbroken lets a text fold between its words, and not at their hyphens.
 * @param {string} text
 */
const unbroken = text => text.split(" ").flatMap((word, i) => [i && " ", el("span", "word", word)]);
/** @type {(className: string, text: string) => HTMLElement} */
const code = (className, text) => el("code", className, unbroken(text));
/** @param {Scene.Line} line */
const numbered = line => [el("span", "number", String(line.number ?? "")), code("", line.text)];

/**
 * fit makes room in a full caption: first in smaller type, then without the events that the drawing shows anyway.
 * @param {HTMLElement} caption
 */
function fit(caption) {
  caption.className = "";
  for (const className of ["tight", "tighter"]) {
    if (caption.scrollHeight > caption.clientHeight) caption.classList.add(className);
  }
  caption.scrollTop = 0;
}

/** @param {Scene.Event} e */
function eventLine(e) {
  return el("p", `event ${e.tone}`, el("time", "", duration(e.time)), el("span", "", e.text, e.more && el("i", "", ` ${e.more}`)));
}

function legend() {
  return el("p", "legend",
    el("span", "", el("i", "sample"), "route"),
    el("span", "", el("i", "sample dead"), "dead-letter route"),
    el("span", "", "Click a message for its story."),
    el("span", "keys", el("kbd", "", "←"), el("kbd", "", "→"), " step ", el("kbd", "", "Space"), " play"));
}
