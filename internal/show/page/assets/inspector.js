// The inspector shows all that is known of one message or node, and follows the player.

class Inspector {
  constructor(player) {
    this.player = player;
    this.element = $("inspector");
  }

  // showMessage opens the version that was clicked in a node, and from there follows the message through time.
  showMessage(index, node) {
    const clicked = { index, node, frame: this.player.stop.frame };
    this.open(() => this.message(this.player.run.messages[index], this.version(clicked)));
  }

  // version returns a message as it is in the current frame, or nothing before it is published.
  version({ index, node, frame }) {
    const { run, stage, stop } = this.player, { number } = run.messages[index];
    if (stop.frame === frame) return run.messages[index];
    const heldBy = state => [...state?.head ?? [], ...state?.tail ?? []].find(c => !c.done && run.messages[c.m].number === number);
    const holders = stage.states.filter(s => ["queue", "consumer", "held"].includes(run.nodes[s.node].kind));
    const story = run.stories[number] ?? [];
    const found = [stage.states[node], ...holders].map(heldBy).find(Boolean) ?? story.findLast(chapter => chapter.frame <= stop.frame);
    return run.messages[found?.m ?? (story.length ? -1 : index)];
  }

  // search lists the messages that have a text in their id or body.
  search(text) {
    const { messages } = this.player.run, found = new Map(), most = 50;
    messages?.forEach((m, index) => {
      const id = m.properties?.find(p => p.name === "message-id")?.value ?? "";
      if (!found.has(m.number) && (m.body.includes(text) || id.includes(text))) found.set(m.number, index);
    });
    const show = index => this.open(() => this.message(messages[index], this.version({ index })));
    this.open(() => [
      el("h2", "", `Found: ${grouped(found.size)}`),
      ...[...found.values()].slice(0, most).map(index => button("event", () => show(index), el("bdi", "", messages[index].label || "∅"))),
      el("p", "none", found.size > most && `These are the first ${most}. `, "Messages that are never drawn, in the middle of a long queue, are not searched."),
    ]);
  }

  showNode(id) {
    this.open(() => this.node(id));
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
    const story = (this.player.run.stories[m.number] ?? []).map(chapter => {
      const line = button(`event ${chapter.tone}`, () => this.player.goToFrame(chapter.frame),
        el("time", "", duration(chapter.time)), el("span", "", chapter.text));
      line.classList.toggle("later", chapter.frame > this.player.stop.frame);
      return line;
    });
    return [
      el("h2", "", "Message ", el("bdi", "", m.label)),
      ...part("Story", el("div", "story", story)),
      ...(now ? [...part("Headers", fields(now.headers)), ...part("Properties", fields(now.properties))] : [el("p", "none", "It is not yet published at this step.")]),
      ...part(`Body, ${bytes(m.size)}`, el("pre", "", m.body)),
    ];
  }

  node(id) {
    const { run, stage } = this.player, node = run.nodes[id], state = stage.states[id];
    const title = el("h2", "", node.name, el("span", "detail", state?.detail));
    if (!state && node.prior) return [title, el("p", "", "It exists from the start, and has not been used yet.")];
    if (!state || state.gone) return [title, el("p", "", "It does not exist at this step.")];
    const { count = 0, head = [], tail = [], settings = [], links = [] } = state;
    const hidden = count - head.length - tail.length;
    const sources = stage.states.flatMap(s => (s.links ?? []).filter(l => l.to === id).map(l => ({ ...l, to: s.node })));
    const routes = list => fields(list.map(l => ({ name: run.nodes[l.to].name, value: [l.dead && "dead letters", l.label].filter(Boolean).join(": ") })));
    const messages = el("div", "contents", head.map(c => stage.chip(c, id)), hidden > 0 && el("span", "", `${grouped(hidden)} more`), tail.map(c => stage.chip(c, id)));
    return [
      title,
      ...(node.kind === "queue" ? part("Settings", fields(settings.map(s => ({ name: s.name, value: s.source ? `${s.value} (${s.source})` : s.value })))) : []),
      ...(count ? part(`Messages: ${grouped(count)}`, messages) : []),
      ...(sources.length ? part("Comes from", routes(sources)) : []),
      ...(links.length ? part("Goes to", routes(links)) : []),
    ];
  }
}

const part = (title, content) => [el("h3", "", title), content];

function fields(list) {
  if (!list?.length) return el("p", "none", "none");
  return el("dl", "", list.flatMap(f => [el("dt", "", f.name), el("dd", "", f.value)]));
}
