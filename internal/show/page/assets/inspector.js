// The inspector shows all that is known of one message or node, and follows the player.

/**
 * A Viewer is what the inspector follows: a player, or the live page.
 * @typedef {{run: Scene.Run, stage: Stage, stop: {frame: number, time: number}, pause(): void, goToFrame(frame: number): void}} Viewer
 */
/**
 * An Opened is a message as it was opened: in a queue, or on a copy's path. A click on a chip also has its node and frame.
 * @typedef {{m: Scene.Message, queue?: string, path?: Path, node?: number, frame?: number}} Opened
 */

const mostFound = 50, mostCopies = 12, listedAtOnce = 200;

class Inspector {
  /** @type {(() => Child[]) | null} */
  content = null;
  listed = listedAtOnce;
  opener = document.body;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.element = $("inspector");
    $("search").onkeydown = e => {
      if (e.key === "Enter" && $("search").value && $("board").firstChild) this.search($("search").value);
    };
    addEventListener("resize", () => this.cover());
  }

  /**
   * showChip opens the version that was clicked in a node, and from there follows that copy through time.
   * @param {number} index
   * @param {number} node
   */
  showChip(index, node) {
    const { run, stop } = this.viewer;
    this.showMessage({ m: run.messages[index], queue: queueOf(run, node), node, frame: stop.frame });
  }

  /** @param {Opened} opened */
  showMessage(opened) {
    this.open(() => this.message(opened));
  }

  /**
   * version returns a copy as it is in the current frame, or nothing before it is published.
   * @param {Opened} opened
   * @param {Copy} copy
   * @returns {Scene.Message | undefined}
   */
  version({ m, node, frame }, copy) {
    const { run, stage, stop } = this.viewer;
    if (stop.frame === frame) return m;
    const holders = [...stage.states.filter(s => s.node === node), ...stage.states.filter(s => ["queue", "consumer", "held"].includes(run.nodes[s.node].kind))];
    const chapter = copy.chapters.findLast(chapter => chapter.frame <= stop.frame);
    return copy.held(m.number, holders, chip => !chip.done)[0] ?? (chapter ? run.messages[chapter.m] : copy.story.partial ? m : undefined);
  }

  /**
   * search lists the queues with a text in their name, the messages whose id or body it is, and then those that have it in either.
   * @param {string} text
   */
  search(text) {
    const { messages, nodes } = this.viewer.run;
    /** @type {Map<number, number>[]} */
    const [whole, part] = [new Map(), new Map()];
    messages.forEach((m, index) => {
      const names = [m.body, fieldOf(m.properties, "message-id") ?? ""], found = names.includes(text) ? whole : part;
      if (!found.has(m.number) && names.some(name => name.includes(text))) found.set(m.number, index);
    });
    const queues = nodes.filter(node => node.kind === "queue" && node.name.includes(text)).map(node => node.name);
    this.open(() => this.results(queues, [...whole.values(), ...part.values()]));
  }

  /**
   * results lists queues, and messages with the latest line of their story.
   * @param {string[]} queues
   * @param {number[]} found
   * @returns {Child[]}
   */
  results(queues, found) {
    const { run, stop } = this.viewer, count = queues.length + found.length;
    return [
      el("h2", "", `Found: ${Math.max(queues.length, found.length) > mostFound ? `more than ${mostFound}` : count}`),
      ...queues.slice(0, mostFound).map(name => button("found-queue", () => this.showQueue(name), el("bdi", "", name), el("span", "detail", "queue"))),
      ...found.slice(0, mostFound).map(index => {
        const m = run.messages[index], latest = run.stories[m.number]?.chapters.findLast(chapter => chapter.frame <= stop.frame);
        const open = () => this.showMessage(latest ? toldOf(run, latest) : { m });
        return button("found", open, el("bdi", "", m.label || "∅"), latest && el("span", `event ${latest.tone}`, latest.text));
      }),
      run.untold && el("p", "none", `The page had no room for the stories of ${grouped(run.untold)} messages, which the search may miss.`),
    ];
  }

  /** @param {string} name */
  showQueue(name) {
    const id = this.viewer.run.nodes.findIndex(node => node.kind === "queue" && node.name === name);
    reveal($("stage"), this.viewer.stage.boxes[id]);
    this.showNode(id);
  }

  /** @param {number} id */
  showNode(id) {
    this.listed = listedAtOnce;
    this.open(() => this.node(id));
  }

  listMore() {
    this.listed += listedAtOnce;
    this.draw();
  }

  /** @param {Scene.Chip[]} middle */
  canListMore(middle) {
    return middle.length > this.listed;
  }

  /** @param {() => Child[]} content */
  open(content) {
    this.viewer.pause();
    if (!this.element.contains(focused())) {
      this.opener = focused();
      this.openerBox = this.opener.closest(".node");
    }
    this.content = content;
    this.element.hidden = false;
    this.element.replaceChildren();
    this.cover();
    this.draw();
    this.element.scrollTop = 0;
    this.element.focus({ preventScroll: true });
    if (narrow()) this.element.scrollIntoView({ block: "nearest" });
  }

  close() {
    if (!this.content) return;
    this.content = null;
    this.element.hidden = true;
    this.cover();
    // What opened the panel may have been drawn again since, or have left its box.
    const { opener, openerBox } = this, twins = openerBox ? [...all(openerBox, `.chip[data-number="${opener.dataset.number}"]`), one(openerBox, ".name")] : [];
    [opener, ...twins, $("caption")].find(e => e.isConnected && e !== document.body && e.checkVisibility())?.focus({ preventScroll: true });
  }

  // cover keeps the keyboard from what lies under the panel. In a narrow window nothing does.
  cover() {
    for (const e of all(document, "aside > :not(#inspector)")) e.inert = !!this.content && !narrow();
  }

  draw() {
    if (!this.content) return;
    const close = button("close", () => this.close(), "Close");
    close.title = "Esc";
    const buttons = () => all(this.element, "button"), position = buttons().indexOf(focused());
    const told = () => all(this.element, ".story .event:not(.later)"), before = { told: told().length, top: this.element.querySelector(".story")?.scrollTop ?? 0 };
    this.element.replaceChildren(close, el("div", "", this.content()));
    const story = this.element.querySelector(".story");
    if (story) story.scrollTop = before.top;
    if (story && told().length !== before.told) reveal(story, ...told().slice(-1));
    if (position >= 0) (buttons()[position] ?? this.element).focus({ preventScroll: true });
    this.viewer.stage.tick(this.viewer.stop.time);
  }

  /**
   * @param {Opened} opened
   * @returns {Child[]}
   */
  message(opened) {
    const { run, stop } = this.viewer, { m, queue } = opened;
    const copy = new Copy(run, m.number, opened.path ?? (queue === undefined ? [] : new Copy(run, m.number, []).pathTo(m, queue)));
    if (copy.story.copies) opened.path = copy.path;
    const { chapters, story: { partial, copyOf } } = copy, now = this.version(opened, copy);
    const lines = chapters.map(chapter => {
      const line = button(`event ${chapter.tone}`, () => this.viewer.goToFrame(chapter.frame),
        el("time", "", duration(chapter.time)), el("span", "", chapter.text));
      line.classList.toggle("later", chapter.frame > stop.frame);
      return line;
    });
    const original = copyOf && run.stories[copyOf]?.chapters.at(-1);
    return [
      el("h2", "", "Message ", el("bdi", "", m.label)),
      copy.others.length > 0 && this.copies(m, copy),
      ...part("Story", el("div", "story",
        partial && el("p", "none", chapters.length ? "Its earlier events are not here." : "Its events are not here."),
        copyOf && el("p", "", "Probably a copy of a message that a consumer held. ",
          original && button("link", () => this.showMessage(toldOf(run, original)), "Open the original")),
        lines)),
      ...(now ? [...part("Headers", fields(now.headers)), ...part("Properties", fields(now.properties))] : [el("p", "none", "It is not yet published at this step.")]),
      ...part(`Body, ${bytes(m.size)}`, el("pre", "", m.body)),
    ];
  }

  /**
   * copies says which copy the panel keeps to, and offers the others.
   * @param {Scene.Message} m
   * @param {Copy} copy
   */
  copies(m, { path, others }) {
    /** @param {Path} path */
    const name = path => el("bdi", "", path.join(" → "));
    return el("div", "copies",
      el("p", "copy", "This is the copy that went to ", el("b", "", name(path)), "."),
      el("p", "none", "Other copies: ",
        others.slice(0, mostCopies).flatMap((other, i) => [i && ", ", button("link", () => this.showMessage({ m, path: other }), name(other))]),
        others.length > mostCopies && ` and ${grouped(others.length - mostCopies)} more`));
  }

  /**
   * @param {number} id
   * @returns {Child[]}
   */
  node(id) {
    const { run, stage } = this.viewer, node = run.nodes[id], state = stage.states.at(id);
    const title = el("h2", "", node.name, el("span", "detail", state?.detail));
    if (!state && node.prior) return [title, el("p", "", "It exists from the start, and has not been used yet.")];
    if (!state || state.gone && !state.count) return [title, el("p", "", "It does not exist at this step.")];
    const { count = 0, head = [], middle = [], tail = [], links = [] } = state;
    const listed = [...head, ...middle.slice(0, this.listed)], hidden = count - listed.length - tail.length;
    const sources = stage.states.flatMap(s => (s.links ?? []).filter(l => l.to === id).map(l => ({ ...l, to: s.node })));
    /** @param {Scene.Link[]} list */
    const routes = list => fields(list.map(l => ({ name: run.nodes[l.to].name, value: [l.dead && "dead letters", l.label].filter(Boolean).join(": ") })));
    const more = this.canListMore(middle) ? button("link more", () => this.listMore(), `${grouped(hidden)} more`) : el("span", "none", `${grouped(hidden)} more: search for them`);
    const messages = el("div", "contents", listed.map(c => stage.chip(c, id)), hidden > 0 && more, tail.map(c => stage.chip(c, id)));
    return [
      title,
      ...(node.kind === "queue" ? this.queue(state) : []),
      ...(sources.length ? part("Comes from", routes(sources)) : []),
      ...(links.length ? part("Goes to", routes(links)) : []),
      ...(count ? part(`Messages: ${grouped(count)}`, messages) : []),
    ];
  }

  /**
   * @param {Scene.State} state
   * @returns {Child[]}
   */
  queue({ node, facts = [], count = 0, unacked = 0, settings = [] }) {
    const { run, stage } = this.viewer;
    const consumers = stage.states.filter(s => run.nodes[s.node].kind === "consumer" && run.nodes[s.node].owner === node && s.detail && s.detail !== "cancelled");
    return [
      fields([...facts, { name: "ready", value: grouped(count) }, { name: "unacknowledged", value: grouped(unacked) }]),
      ...(consumers.length ? part("Delivers to", el("div", "", consumers.map(s =>
        el("p", "", button("link", () => this.showNode(s.node), el("bdi", "", run.nodes[s.node].name)), " ", el("span", "none", s.detail))))) : []),
      ...part("Settings", fields(settings.map(s => ({ name: s.name, value: s.source ? `${s.value} (${s.source})` : s.value })))),
    ];
  }
}

/** @type {(title: string, content: HTMLElement) => HTMLElement[]} */
const part = (title, content) => [el("h3", "", title), content];

/** @param {Scene.Field[]} [list] */
function fields(list) {
  if (!list?.length) return el("p", "none", "none");
  return el("dl", "", list.flatMap(f => [el("dt", f.name.length + f.value.length > 36 ? "" : "short", f.name), el("dd", "", f.value)]));
}
