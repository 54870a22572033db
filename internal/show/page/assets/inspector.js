// The inspector shows all that is known of one message or node, and follows the player.

const mostFound = 50, listedAtOnce = 200;

class Inspector {
  constructor(player) {
    this.player = player;
    this.element = $("inspector");
    $("search").onkeydown = e => {
      if (e.key === "Enter" && $("search").value && player.run) this.search($("search").value);
    };
  }

  // showMessage opens the version that was clicked in a node, and from there follows the message through time.
  showMessage(index, node) {
    const clicked = { index, node, frame: node === undefined ? undefined : this.player.stop.frame };
    this.open(() => this.message(this.player.run.messages[index], this.version(clicked)));
  }

  // version returns a message as it is in the current frame, or nothing before it is published.
  version({ index, node, frame }) {
    const { run, stage, stop } = this.player, { number } = run.messages[index];
    if (stop.frame === frame) return run.messages[index];
    const heldBy = state => chipsOf(state).find(c => !c.done && run.messages[c.m].number === number);
    const holders = stage.states.filter(s => ["queue", "consumer", "held"].includes(run.nodes[s.node].kind));
    const story = run.stories[number];
    const found = [stage.states[node], ...holders].map(heldBy).find(Boolean) ?? story?.chapters.findLast(chapter => chapter.frame <= stop.frame);
    return run.messages[found?.m ?? (story && !story.partial ? -1 : index)];
  }

  // search lists the messages whose id or body is a text, and then those that have it in either.
  search(text) {
    const whole = new Map(), part = new Map();
    this.player.run.messages?.forEach((m, index) => {
      const names = [m.body, m.properties?.find(p => p.name === "message-id")?.value ?? ""], found = names.includes(text) ? whole : part;
      if (!found.has(m.number) && names.some(name => name.includes(text))) found.set(m.number, index);
    });
    this.open(() => this.results([...whole.values(), ...part.values()]));
  }

  // results lists messages, each with the latest line of its story.
  results(found) {
    const { run, stop } = this.player;
    return [
      el("h2", "", `Found: ${found.length > mostFound ? `more than ${mostFound}` : found.length}`),
      ...found.slice(0, mostFound).map(index => {
        const m = run.messages[index], latest = run.stories[m.number]?.chapters.findLast(chapter => chapter.frame <= stop.frame);
        return button("found", () => this.showMessage(index), el("bdi", "", m.label || "∅"), latest && el("span", `event ${latest.tone}`, latest.text));
      }),
      run.untold && el("p", "none", `The page had no room for the stories of ${grouped(run.untold)} messages, which the search may miss.`),
    ];
  }

  showNode(id) {
    this.listed = listedAtOnce;
    this.open(() => this.node(id));
  }

  listMore() {
    this.listed += listedAtOnce;
    this.draw();
  }

  open(content) {
    this.player.pause();
    if (!this.element.contains(document.activeElement)) {
      this.opener = document.activeElement;
      this.openerBox = this.opener.closest(".node");
    }
    this.content = content;
    this.element.hidden = false;
    this.draw();
    this.element.scrollTop = 0;
    this.element.focus({ preventScroll: true });
    if (narrow()) this.element.scrollIntoView({ block: "nearest" });
  }

  close() {
    if (!this.content) return;
    this.content = null;
    this.element.hidden = true;
    // What opened the panel may have been drawn again since, or have left its box.
    const twin = this.openerBox?.querySelector(`.chip[data-number="${this.opener.dataset.number}"]`);
    [this.opener, twin, this.openerBox?.querySelector(".name"), $("caption")]
      .find(e => e?.isConnected && e !== document.body && e.checkVisibility()).focus({ preventScroll: true });
  }

  draw() {
    if (!this.content) return;
    const close = button("close", () => this.close(), "Close");
    close.title = "Esc";
    const buttons = () => [...this.element.querySelectorAll("button")], focused = buttons().indexOf(document.activeElement);
    this.element.replaceChildren(close, el("div", "", this.content()));
    if (focused >= 0) (buttons()[focused] ?? this.element).focus({ preventScroll: true });
    this.player.stage.tick(this.player.stop.time);
  }

  message(m, now) {
    const { run, stop } = this.player, { chapters, partial, copyOf } = run.stories[m.number] ?? { chapters: [], partial: true };
    const lines = chapters.map(chapter => {
      const line = button(`event ${chapter.tone}`, () => this.player.goToFrame(chapter.frame),
        el("time", "", duration(chapter.time)), el("span", "", chapter.text));
      line.classList.toggle("later", chapter.frame > stop.frame);
      return line;
    });
    const original = run.stories[copyOf]?.chapters.at(-1).m;
    return [
      el("h2", "", "Message ", el("bdi", "", m.label)),
      ...part("Story", el("div", "story",
        partial && el("p", "none", chapters.length ? "Its earlier events are not here." : "Its events are not here."),
        copyOf && el("p", "", "Probably a copy of a message that a consumer held. ",
          original !== undefined && button("link", () => this.showMessage(original), "Open the original")),
        lines)),
      ...(now ? [...part("Headers", fields(now.headers)), ...part("Properties", fields(now.properties))] : [el("p", "none", "It is not yet published at this step.")]),
      ...part(`Body, ${bytes(m.size)}`, el("pre", "", m.body)),
    ];
  }

  node(id) {
    const { run, stage } = this.player, node = run.nodes[id], state = stage.states[id];
    const title = el("h2", "", node.name, el("span", "detail", state?.detail));
    if (!state && node.prior) return [title, el("p", "", "It exists from the start, and has not been used yet.")];
    if (!state || state.gone) return [title, el("p", "", "It does not exist at this step.")];
    const { count = 0, head = [], middle = [], tail = [], settings = [], links = [] } = state;
    const listed = [...head, ...middle.slice(0, this.listed)], hidden = count - listed.length - tail.length;
    const sources = stage.states.flatMap(s => (s.links ?? []).filter(l => l.to === id).map(l => ({ ...l, to: s.node })));
    const routes = list => fields(list.map(l => ({ name: run.nodes[l.to].name, value: [l.dead && "dead letters", l.label].filter(Boolean).join(": ") })));
    const more = this.canListMore(middle) ? button("link more", () => this.listMore(), `${grouped(hidden)} more`) : el("span", "none", `${grouped(hidden)} more: search for them`);
    const messages = el("div", "contents", listed.map(c => stage.chip(c, id)), hidden > 0 && more, tail.map(c => stage.chip(c, id)));
    return [
      title,
      ...(node.kind === "queue" ? part("Settings", fields(settings.map(s => ({ name: s.name, value: s.source ? `${s.value} (${s.source})` : s.value })))) : []),
      ...(sources.length ? part("Comes from", routes(sources)) : []),
      ...(links.length ? part("Goes to", routes(links)) : []),
      ...(count ? part(`Messages: ${grouped(count)}`, messages) : []),
    ];
  }

  canListMore(middle) {
    return middle.length > this.listed;
  }
}

const chipsOf = state => [...state?.head ?? [], ...state?.middle ?? [], ...state?.tail ?? []];
const part = (title, content) => [el("h3", "", title), content];

function fields(list) {
  if (!list?.length) return el("p", "none", "none");
  return el("dl", "", list.flatMap(f => [el("dt", "", f.name), el("dd", "", f.value)]));
}
