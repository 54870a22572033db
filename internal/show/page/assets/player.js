// The player holds the position in a run, and moves it for the buttons, the
// keys and the slider.

/** @typedef {{frame: number, line: number, time: number, whole?: boolean}} Stop */

/**
 * stopsOf lists the slider's positions: every frame, and between two frames
 * that are apart in time, moments at which only the clock and countdowns differ.
 * @param {Scene.Run} run
 */
function stopsOf(run) {
  return run.frames.flatMap(({ line, time }, frame) => {
    /** @type {Stop[]} */
    const stops = [{ frame, line, time, whole: true }], next = run.frames[frame + 1];
    const gap = next ? next.time - time : 0;
    const pace = [1, 10, 100, 250, 500, 1e3, 5e3, 15e3, 6e4, 3e5, 9e5, 36e5, 216e5, 864e5].find(p => gap / p <= 10) ?? Math.ceil(gap / 10);
    for (let t = time + pace; t < time + gap; t += pace) stops.push({ frame, line: next.line, time: t });
    return stops;
  });
}

class Player {
  /** @type {Scene.Show} */
  show;
  /** @type {Scene.Run} */
  run;
  /** @type {Stage} */
  stage;
  /** @type {Words} */
  words;
  /** @type {Stop[]} empty while there is no show */
  stops = [];
  /** @type {Map<Scene.Run, Results>} */
  before = new Map();
  position = 0;
  timer = 0;
  // chosen is the profile that the user has switched to.
  chosen = "";

  constructor() {
    this.inspector = new Inspector(this);
    /** @param {() => void} action */
    const by = action => () => {
      if (!this.stops.length) return;
      this.pause();
      action();
    };
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: by(() => this.step(-1)), PageUp: by(() => this.step(-1)),
      ArrowRight: by(() => this.step(1)), PageDown: by(() => this.step(1)),
      Home: by(() => this.goTo(0)), End: by(() => this.goTo(this.stops.length - 1)),
      " ": () => this.toggle(), Escape: () => this.inspector.close(),
    };
    $("first").onclick = keys.Home;
    $("back").onclick = keys.ArrowLeft;
    $("next").onclick = keys.ArrowRight;
    $("play").onclick = keys[" "];
    $("slider").oninput = by(() => this.goTo(+$("slider").value));
    addEventListener("keydown", e => {
      if (e.altKey || e.ctrlKey || e.metaKey || !Object.hasOwn(keys, e.key) || targetOf(e).matches("textarea, select, summary, #search, #address")) return;
      // The slider keeps its own finer arrows, and Space presses a button that was reached by keyboard.
      if (e.target === $("slider") && e.key.startsWith("Arrow")) return;
      if (e.key === " " && targetOf(e).matches("button") && e.target !== this.clicked) return;
      e.preventDefault();
      keys[e.key]();
    });
    addEventListener("pointerdown", e => this.clicked = targetOf(e).closest("button"));
    addEventListener("resize", () => {
      if (!this.stops.length) return;
      this.stage.resized();
      this.drawTicks();
      this.goTo(this.position);
    });
  }

  get stop() {
    return this.stops[this.position];
  }

  /**
   * load starts a show at one of its runs. before, if given, holds earlier results to compare with, for each run.
   * @param {Scene.Show} show
   * @param {Scene.Run} run
   * @param {Map<Scene.Run, Results>} before
   */
  load(show, run = show.runs[0], before = new Map()) {
    this.show = show;
    this.before = before;
    $("title").textContent = $("title").title = show.title;
    document.title = `${show.title} · rabbitsim`;
    $("profiles").hidden = show.runs.length < 2;
    $("profiles").replaceChildren(...show.runs.map(run => button("", () => {
      const { line } = this.stop;
      this.chosen = run.profile;
      this.choose(run);
      this.goToLine(line);
    }, run.profile)));
    this.choose(run);
    this.goTo(0);
  }

  /**
   * clear takes the show off the page.
   * @param {string} title
   */
  clear(title) {
    this.pause();
    this.inspector.close();
    this.stops = [];
    for (const id of ["board", "caption", "script", "ticks"]) $(id).replaceChildren();
    $("title").textContent = $("title").title = title;
    document.title = `${title} · rabbitsim`;
    $("profiles").hidden = true;
    $("now").textContent = "0s";
    $("slider").max = "0";
  }

  /** @param {Scene.Run} run */
  choose(run) {
    this.pause();
    this.inspector.close();
    this.run = run;
    this.stops = stopsOf(run);
    this.stage = new Stage(run, this.inspector);
    const profiles = this.show.runs.filter(r => r !== run).map(r => ({ label: `profile ${r.profile}`, results: resultsByLine(r) }));
    const results = this.before.get(run);
    this.words = new Words(this, results ? [...profiles, { label: "before", results }] : profiles);
    this.show.runs.forEach((r, i) => $("profiles").children[i].setAttribute("aria-pressed", String(r === run)));
    $("slider").max = String(this.stops.length - 1);
    this.drawTicks();
  }

  // drawTicks writes under the slider where each time begins, as far as there is room.
  drawTicks() {
    $("ticks").replaceChildren();
    let edge = -Infinity;
    this.stops.forEach((stop, i) => {
      if (!stop.whole || stop.time === this.stops[i - 1]?.time) return;
      const share = i / Math.max(1, this.stops.length - 1), x = share * $("ticks").clientWidth;
      if (x < edge) return;
      const tick = $("ticks").appendChild(el("span", "", duration(stop.time, 2)));
      tick.style.left = `${share * 100}%`;
      edge = x + rem() * 3;
    });
  }

  /**
   * goTo shows a position, and returns how long its animation takes.
   * @param {number} position
   */
  goTo(position, animated = false) {
    stopMotion();
    const before = animated && chipPlaces();
    this.position = position;
    const { frame, time, whole } = this.stop;
    this.words.draw(this.stop);
    this.stage.draw(frame, time);
    this.inspector.draw();
    $("now").textContent = duration(time);
    $("slider").value = String(position);
    $("slider").setAttribute("aria-valuetext", `${duration(time)}, frame ${frame} of ${this.run.frames.length - 1}`);
    for (const [id, end] of Object.entries({ first: 0, back: 0, next: this.stops.length - 1 })) $(id).setAttribute("aria-disabled", String(position === end));
    return before && whole ? move(this.stage, this.run.frames[frame].events ?? [], before) : 0;
  }

  /** @param {number} frame */
  goToFrame(frame) {
    this.pause();
    this.goTo(this.stops.findIndex(s => s.frame === frame));
  }

  /**
   * goToLine shows the outcome of a step.
   * @param {number} line
   */
  goToLine(line) {
    this.goToFrame(Math.max(0, this.run.frames.findLastIndex(f => f.line <= line)));
  }

  /**
   * step goes to the next or the previous frame.
   * @param {number} direction
   */
  step(direction) {
    let position = this.position + direction;
    while (this.stops[position] && !this.stops[position].whole) position += direction;
    if (this.stops[position]) this.goTo(position, direction > 0);
  }

  toggle() {
    if (!this.stops.length) return;
    if (this.timer) return this.pause();
    if (this.position === this.stops.length - 1) this.goTo(0);
    $("play").textContent = "Pause";
    this.timer = setTimeout(() => this.playOn());
  }

  // playOn shows the next position, and stays long enough for new narration to be read.
  playOn() {
    if (this.position === this.stops.length - 1) return this.pause();
    const from = this.stop.line, motion = this.goTo(this.position + 1, true);
    const notes = this.show.script.slice(from + 1, this.stop.line + 1).filter(line => line.note);
    const reading = notes.reduce((ms, note) => ms + note.text.length * 30, 0);
    this.timer = setTimeout(() => this.playOn(), reading + (this.stop.whole ? motion + 900 : 220));
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = 0;
    $("play").textContent = "Play";
  }
}
