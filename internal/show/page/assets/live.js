// The live page of a server. While it is in view it asks for a picture of the
// broker, and draws that. To the inspector it is a player of a run of one frame.

/** @typedef {Record<string, string>} Query what a picture is to have for the open panel */

// In milliseconds: the pause between requests, when one is late, when it is given up, and how long a command's outcome is shown.
const pollEvery = 400, lateAfter = 2000, abandonAfter = 30_000, outcomeFor = 5000;

// Indexes change from one picture to the next, so this inspector remembers numbers and names.
class LiveInspector extends Inspector {
  /** @type {Query | null} */
  query = null;

  /** @param {Live} live */
  constructor(live) {
    super(live);
    this.live = live;
  }

  /** @param {Opened} opened */
  showMessage(opened) {
    const { life } = this.live.picture;
    this.ask({ number: String(opened.m.number) }, () => life === this.live.picture.life ? this.message(opened)
      : [el("h2", "", "Message ", el("bdi", "", opened.m.label)), el("p", "", "It is gone: the broker has been reset or started again.")]);
  }

  /**
   * @param {Opened} opened
   * @param {Copy} copy
   */
  version(opened, copy) {
    const { run, stage } = this.live, held = copy.held(opened.m.number, stage.states, () => true), last = copy.chapters.at(-1);
    opened.m = held.find(m => JSON.stringify(m) === JSON.stringify(opened.m)) ?? held[0] ?? (last ? run.messages[last.m] : opened.m);
    return opened.m;
  }

  /** @param {string} text */
  search(text) {
    this.ask({ search: text }, () => this.results(this.live.run.foundQueues ?? [], this.live.run.found ?? []));
  }

  /** @param {string} name */
  showQueue(name) {
    this.showNamed("queue", name, this.live.run.nodes[0].name, 0);
  }

  /** @param {number} id */
  showNode(id) {
    const { nodes } = this.live.run, { kind, name, owner } = nodes[id];
    this.showNamed(kind, name, nodes[owner].name, this.namesakes(kind, name, nodes[owner].name).indexOf(id));
  }

  /** @type {(kind: Scene.Kind, name: string, owner: string) => number[]} */
  namesakes = (kind, name, owner) => this.live.run.nodes.flatMap((n, id, nodes) => n.kind === kind && n.name === name && nodes[n.owner].name === owner ? [id] : []);

  /**
   * @param {Scene.Kind} kind
   * @param {string} name
   * @param {string} owner
   * @param {number} nth of those that are named alike
   */
  showNamed(kind, name, owner, nth) {
    let revealed = false;
    this.listed = listedAtOnce;
    this.ask({ node: name, owner, listed: String(this.listed) }, () => {
      const id = this.namesakes(kind, name, owner).at(nth);
      if (id === undefined) return [el("h2", "", name), el("p", "", "It is gone.")];
      if (!revealed) reveal($("stage"), this.live.stage.boxes[id]);
      revealed = true;
      return this.node(id);
    });
  }

  listMore() {
    this.listed += listedAtOnce;
    this.query = { ...this.query, listed: String(this.listed) };
    this.live.refresh();
  }

  /**
   * The server lists as many as it is asked for, unless that is past its limit.
   * @param {Scene.Chip[]} middle
   */
  canListMore(middle) {
    return String(middle.length) === this.live.asked?.listed;
  }

  /**
   * ask opens a panel whose content waits for the first picture that answers the query.
   * @param {Query} query
   * @param {() => Child[]} content
   */
  ask(query, content) {
    let answered = false;
    this.query = query;
    this.open(() => {
      answered ||= this.live.asked === query;
      return answered ? content() : [el("p", "none", "Looking…")];
    });
    this.live.refresh();
  }
}

class Live {
  /** @type {Picture} */
  picture;
  /** @type {Scene.Run} */
  run;
  /** @type {Stage} */
  stage;
  /** @type {Query | null} */
  asked = null;
  stop = { frame: 0, time: 0 };
  drawn = "";
  requests = 0;
  // The timers that mark the page as out of date and clear the caption, or 0.
  watchdog = 0;
  captionTimer = 0;

  constructor() {
    this.inspector = new LiveInspector(this);
    $("vhosts").onchange = () => this.showVHost($("vhosts").value);
    $("advance").onclick = () => this.command(`advance by ${$("by").value}`, "clock/advance", { by: $("by").value });
    $("deadline").onclick = () => this.command("advance to the next deadline", "clock/next");
    $("raise").onclick = () => this.command($("fault").selectedOptions[0].text, $("fault").value);
    addEventListener("keydown", e => e.key === "Escape" && this.inspector.close());
    addEventListener("resize", () => this.drawn = "");
    // A click is lost if its button is drawn again between the press and the release.
    addEventListener("pointerdown", e => this.pressed = e.button === 0 && !!targetOf(e).closest("button"));
    for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => this.pressed = false);
    this.poll();
  }

  pause() {} // a broker has no playback to stop,
  goToFrame() {} // and no past to go to

  async poll() {
    if (!document.hidden) await this.refresh();
    setTimeout(() => this.poll(), pollEvery);
  }

  /**
   * @param {string} path
   * @param {RequestInit} options
   */
  async call(path, options) {
    // Not a relative address: that would inherit any credentials in the page's own, which fetch refuses.
    const response = await fetch(new URL(`sim/${path}`, location.origin + location.pathname), options).catch(() => {
      throw new Error("the server does not answer");
    });
    const reply = response.status === 204 ? null : await response.json();
    if (!response.ok) throw new Error(reply.reason);
    return reply;
  }

  /**
   * @param {string} name
   * @param {string} path
   */
  async command(name, path, body = {}) {
    this.say(el("p", "none", `Asked: ${name}`));
    try {
      await this.call(path, { method: path === "faults" ? "DELETE" : "POST", body: JSON.stringify(body) });
      this.say(el("p", "", `Done: ${name}`), outcomeFor);
    } catch (e) {
      this.say(el("p", "notice", `Not done: ${name}: ${reasonOf(e)}`), 3 * outcomeFor);
    }
    await this.refresh();
  }

  /**
   * say puts a line in the caption, for so many milliseconds or until the next.
   * @param {Child} line
   */
  say(line, time = 0) {
    clearTimeout(this.captionTimer);
    $("caption").replaceChildren(...present([line]));
    if (time) this.captionTimer = setTimeout(() => this.say(null), time);
  }

  /** @param {string} name */
  showVHost(name) {
    $("vhosts").value = name;
    this.inspector.close();
    this.refresh();
  }

  // refresh never fails. Whatever keeps a new picture off the page, the page says that it is out of date.
  async refresh() {
    const request = ++this.requests, asked = this.inspector.content && this.inspector.query, vhost = $("vhosts").value;
    const options = { signal: AbortSignal.timeout(abandonAfter) };
    this.watchdog ||= setTimeout(() => this.setStale("the server does not answer"), lateAfter);
    try {
      /** @type {[Picture, Warning[], ArmedFault[]]} */
      const [picture, warnings, armed] = await Promise.all([
        this.call(`picture?${new URLSearchParams({ vhost, ...asked })}`, options), this.call("warnings", options), this.call("faults", options),
      ]);
      if (request !== this.requests) return;
      if (!this.pressed) this.show(picture, warnings, armed, asked, vhost);
      this.setStale("");
    } catch (e) {
      this.drawn = "";
      if (request === this.requests) this.setStale(reasonOf(e));
    }
  }

  /** @param {string} reason or "" if the page is up to date */
  setStale(reason) {
    clearTimeout(this.watchdog);
    this.watchdog = 0;
    const title = reason ? `Out of date: ${reason}` : "Live broker";
    if (title === $("title").textContent) return;
    $("title").textContent = $("title").title = title;
    document.title = `${title} · rabbitsim`;
    document.body.classList.toggle("stale", !!reason);
  }

  /**
   * @param {Picture} picture
   * @param {Warning[]} warnings
   * @param {ArmedFault[]} armed
   * @param {Query | null} asked
   * @param {string} vhost that was asked for
   */
  show(picture, warnings, armed, asked, vhost) {
    if (vhost && vhost !== picture.vhost) {
      this.inspector.close();
      this.say(el("p", "notice", `The virtual host "${vhost}" is gone. This is "${picture.vhost}".`), 3 * outcomeFor);
    } else if (this.picture && picture.life !== this.picture.life) {
      this.say(el("p", "notice", "The broker has been reset or started again."), outcomeFor);
    }
    const [frame] = picture.run.frames;
    this.picture = picture;
    this.stop = { frame: 0, time: frame.time };
    $("now").textContent = duration(frame.time - frame.time % (picture.manual ? 1 : 1000));
    frame.time = -1; // so that time alone draws nothing again
    const drawn = JSON.stringify([picture, warnings, armed]), changed = drawn !== this.drawn, answered = asked !== this.asked;
    [this.drawn, this.asked] = [drawn, asked];
    if (changed) this.draw(warnings, armed);
    if (changed || answered) this.inspector.draw();
    this.stage.tick(this.stop.time);
  }

  /**
   * @param {Warning[]} warnings
   * @param {ArmedFault[]} armed
   */
  draw(warnings, armed) {
    const { run, vhost, vhosts, manual, faults = [] } = this.picture, names = vhosts.map(v => v.name);
    const buttons = () => all(document, "#board button, #script button"), position = buttons().indexOf(focused());
    if (JSON.stringify(names) !== JSON.stringify([...$("vhosts").options].map(o => o.value))) $("vhosts").replaceChildren(...names.map(name => new Option(name, name)));
    $("vhosts").value = vhost;
    $("vhosts").hidden = names.length < 2;
    $("time").hidden = !manual;
    const standing = [...faults, ...describeArmed(armed)].join(" ");
    if (standing !== $("faults").textContent) $("faults").textContent = standing;
    this.run = run;
    this.stage = new Stage(run, this.inspector, label => [...label].reduce((sum, c) => sum + c.charCodeAt(0), 0)); // the same in every picture
    this.stage.draw(0, this.stop.time);
    if (!this.stage.queues.length) one($("board"), ".rows").append(el("p", "none", "There are no queues yet. They appear here as clients declare them."));
    $("notice").textContent = run.notice ?? "";
    this.drawWarnings(warnings);
    this.drawLosses();
    buttons()[position]?.focus({ preventScroll: true });
  }

  /** @param {Warning[]} warnings */
  drawWarnings(warnings) {
    const most = 100, { vhost, vhosts } = this.picture, here = warnings.filter(w => [vhost, ""].includes(w.vhost)), byVHost = Map.groupBy(warnings, w => w.vhost);
    $("warned").textContent = `Warnings: ${grouped(warnings.length)}`;
    $("warnings").replaceChildren(...present([
      this.elsewhere(vhosts.map(({ name }) => ({ name, count: byVHost.get(name)?.length ?? 0 })), warnings.length - (byVHost.get("")?.length ?? 0)),
      here.length > most && el("p", "none", `These are the latest ${most} of ${grouped(here.length)}.`),
      here.slice(-most).map(w => el("p", "remark", el("b", "", `${w.code}: `), `${w.cause}. Fix: ${w.fix}.`)),
    ]));
  }

  drawLosses() {
    const { run, vhost, vhosts, lost } = this.picture, latest = run.frames[0].events ?? [], here = vhosts.find(v => v.name === vhost)?.lost ?? 0;
    $("lost").textContent = `Lost: ${grouped(lost)}`;
    $("losses").replaceChildren(...present([
      this.elsewhere(vhosts.map(({ name, lost }) => ({ name, count: lost })), lost),
      here > latest.length && el("p", "none", `These are the latest ${latest.length} of ${grouped(here)}.`),
      latest.toReversed().map(e => button("", () => this.inspector.showMessage({ m: run.messages[e.m], queue: e.queue ?? "" }), eventLine(e))),
    ]));
  }

  /**
   * elsewhere accounts for the part of a total that is not in the virtual host on show.
   * @param {{name: string, count: number}[]} counts
   * @param {number} total
   */
  elsewhere(counts, total) {
    const gone = counts.reduce((rest, { count }) => rest - count, total);
    return present([
      counts.filter(({ name, count }) => count && name !== this.picture.vhost).map(({ name, count }) =>
        el("p", "elsewhere", button("link", () => this.showVHost(name), `${grouped(count)} in the virtual host "${name}"`))),
      gone > 0 && el("p", "elsewhere", `${grouped(gone)} in virtual hosts that are gone`),
    ]);
  }
}

/** @param {unknown} e */
const reasonOf = e => e instanceof Error ? e.message : String(e);

/**
 * describeArmed tells of the faults in flight.
 * @param {ArmedFault[]} armed
 */
function describeArmed(armed) {
  const most = 3, lines = armed.slice(-most).map(f => f.struck ? `Struck: ${f.what}.` : `Armed: ${f.kind}${f.at ? ` at ${f.at}` : ""}.`);
  return armed.length > most ? [...lines, `${grouped(armed.length - most)} more faults in flight.`] : lines;
}

new Live();
