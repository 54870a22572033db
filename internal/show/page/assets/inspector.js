// The inspector shows all that is known of one message or node, and follows the player.

class Inspector {
  constructor(player) {
    this.player = player;
    this.element = $("inspector");
  }

  showMessage(index) {
    this.open(() => this.message(this.player.run.messages[index]));
  }

  showNode(id) {
    this.open(() => this.node(id));
  }

  open(content) {
    this.player.pause();
    if (!this.element.contains(document.activeElement)) this.opener = document.activeElement;
    this.content = content;
    this.element.hidden = false;
    this.draw();
    this.element.scrollTop = 0;
    this.element.focus({ preventScroll: true });
  }

  close() {
    if (!this.content) return;
    this.content = null;
    this.element.hidden = true;
    this.opener?.focus({ preventScroll: true });
  }

  draw() {
    if (!this.content) return;
    const close = button("close", () => this.close(), "Close");
    close.title = "Esc";
    this.element.replaceChildren(close, el("div", "", this.content()));
    this.player.stage.tick(this.player.stop.time);
  }

  message(m) {
    const story = (this.player.run.stories[m.number] ?? []).map(chapter => {
      const line = button(`event ${chapter.tone}`, () => this.player.goToFrame(chapter.frame),
        el("time", "", duration(chapter.time)), el("span", "", chapter.text));
      line.classList.toggle("later", chapter.frame > this.player.stop.frame);
      return line;
    });
    return [
      el("h2", "", "Message ", el("bdi", "", m.label)),
      ...part("Story", el("div", "story", story)),
      ...part("Headers", fields(m.headers)),
      ...part("Properties", fields(m.properties)),
      ...part(`Body, ${bytes(m.size)}`, el("pre", "", m.body)),
    ];
  }

  node(id) {
    const { run, stage } = this.player, node = run.nodes[id], state = stage.states[id];
    const title = el("h2", "", node.name, el("span", "detail", state?.detail));
    if (!state || state.gone) return [title, el("p", "", "It does not exist at this step.")];
    const { count = 0, head = [], tail = [], settings = [], links = [] } = state;
    const hidden = count - head.length - tail.length;
    const sources = stage.states.flatMap(s => (s.links ?? []).filter(l => l.to === id).map(l => ({ ...l, to: s.node })));
    const routes = list => fields(list.map(l => ({ name: run.nodes[l.to].name, value: [l.dead && "dead letters", l.label].filter(Boolean).join(": ") })));
    const messages = el("div", "contents", head.map(c => stage.chip(c)), hidden > 0 && el("span", "", `${grouped(hidden)} more`), tail.map(c => stage.chip(c)));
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
