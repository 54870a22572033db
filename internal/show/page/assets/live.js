// The live page of a server. While it is in view it asks for a picture of the
// broker, and draws that. To the inspector it is a player of a run of one frame.

const pollEvery = 400;

// Indexes change from one picture to the next, so this inspector remembers numbers and names.
class LiveInspector extends Inspector {
  showMessage(index) {
    let m = this.player.run.messages[index];
    this.ask({ number: m.number }, () => {
      const { run } = this.player, clicked = JSON.stringify(m);
      const held = run.frames[0].states.flatMap(chipsOf).map(c => run.messages[c.m]).filter(d => d.number === m.number);
      m = held.find(d => JSON.stringify(d) === clicked) ?? held[0] ?? run.messages[run.stories[m.number]?.chapters.at(-1).m] ?? m;
      return this.message(m, m);
    });
  }

  search(text) {
    this.ask({ search: text }, () => this.results(this.player.run.found ?? []));
  }

  showNode(id) {
    const names = ({ nodes }) => nodes.map(n => JSON.stringify([n.kind, n.name, nodes[n.owner].name]));
    const { run } = this.player, { name, owner } = run.nodes[id], wanted = names(run)[id];
    const namesakes = run => names(run).flatMap((other, i) => other === wanted ? [i] : []), nth = namesakes(run).indexOf(id);
    this.listed = listedAtOnce;
    this.ask({ node: name, owner: run.nodes[owner].name, listed: this.listed }, () => {
      const now = namesakes(this.player.run)[nth];
      return now === undefined ? [el("p", "", "It is gone.")] : this.node(now);
    });
  }

  listMore() {
    this.query = { ...this.query, listed: this.listed += listedAtOnce };
    this.player.refresh();
  }

  // The server lists as many as it is asked for, unless that is past its limit.
  canListMore(middle) {
    return middle.length === this.player.asked.listed;
  }

  // ask opens a panel whose content waits for the first picture that answers the query.
  ask(query, content) {
    let answered = false;
    this.query = query;
    this.open(() => (answered ||= this.player.asked === query) ? content() : [el("p", "none", "Looking…")]);
    this.player.refresh();
  }
}

class Live {
  constructor() {
    this.inspector = new LiveInspector(this);
    this.requests = 0;
    $("vhosts").onchange = () => {
      this.inspector.close();
      this.refresh();
    };
    $("advance").onclick = () => this.post("clock/advance", { by: $("by").value });
    $("deadline").onclick = () => this.post("clock/next");
    $("raise").onclick = () => this.post($("fault").value, { count: 1 });
    addEventListener("keydown", e => e.key === "Escape" && this.inspector.close());
    addEventListener("resize", () => this.drawn = null);
    // A click is lost if its button is drawn again between the press and the release.
    for (const type of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(type, e => this.pressed = type === "pointerdown" && !!e.target.closest("button"));
    this.poll();
  }

  pause() {} // a broker has no playback to stop,
  goToFrame() {} // and no past to go to

  async poll() {
    if (!document.hidden) await this.refresh();
    setTimeout(() => this.poll(), pollEvery);
  }

  async call(path, options) {
    // Not a relative address: that would inherit any credentials in the page's own, which fetch refuses.
    const response = await fetch(new URL(`sim/${path}`, location.origin + location.pathname), options);
    const reply = response.status === 204 ? null : await response.json();
    if (!response.ok) throw new Error(reply.reason);
    return reply;
  }

  async post(path, body = {}) {
    try {
      await this.call(path, { method: "POST", body: JSON.stringify(body) });
      $("caption").replaceChildren(el("p", "", `Done: ${path}`));
    } catch (e) {
      $("caption").replaceChildren(el("p", "notice", e.message));
    }
    await this.refresh();
  }

  async refresh() {
    const request = ++this.requests, asked = this.inspector.content ? this.inspector.query : null;
    let picture, warnings;
    try {
      [picture, warnings] = await Promise.all([this.call(`picture?${new URLSearchParams({ vhost: $("vhosts").value, ...asked })}`), this.call("warnings")]);
    } catch (e) {
      $("title").textContent = `Out of date: ${e.message}`;
      return;
    }
    if (request !== this.requests || this.pressed) return;
    $("title").textContent = "Live broker";
    this.stop = { frame: 0, time: picture.run.frames[0].time };
    $("now").textContent = duration(this.stop.time - this.stop.time % (picture.manual ? 1 : 1000));
    picture.run.frames[0].time = -1; // so that time alone draws nothing again
    const drawn = JSON.stringify([picture, warnings]), changed = drawn !== this.drawn, answered = asked !== this.asked;
    [this.drawn, this.asked] = [drawn, asked];
    if (changed) this.draw(picture, warnings.filter(w => [picture.vhost, ""].includes(w.vhost)));
    if (changed || answered) this.inspector.draw();
    this.stage.tick(this.stop.time);
  }

  draw({ run, vhost, vhosts, manual, lost }, warnings) {
    const buttons = () => [...document.querySelectorAll("#board button, #script button")], focused = buttons().indexOf(document.activeElement);
    if (String(vhosts) !== String([...$("vhosts").options].map(o => o.value))) $("vhosts").replaceChildren(...vhosts.map(name => new Option(name, name)));
    $("vhosts").value = vhost;
    $("vhosts").hidden = vhosts.length < 2;
    $("time").hidden = !manual;
    this.run = run;
    this.stage = new Stage(run, this.inspector, label => [...label].reduce((sum, c) => sum + c.codePointAt(0), 0)); // the same in every picture
    this.stage.draw(0, this.stop.time);
    if (!this.stage.queues.length) $("board").querySelector(".rows").append(el("p", "none", "There are no queues yet. They appear here as clients declare them."));
    $("notice").textContent = run.notice ?? "";
    $("warned").textContent = `Warnings: ${grouped(warnings.length)}`;
    $("warnings").replaceChildren(...warnings.slice(0, 100).map(w => el("p", "remark", el("b", "", `${w.code}: `), `${w.cause}. Fix: ${w.fix}.`)));
    $("lost").textContent = `Lost: ${grouped(lost)}`;
    $("losses").replaceChildren(...(run.frames[0].events ?? []).toReversed().map(e => button("", () => this.inspector.showMessage(e.m), eventLine(e))));
    buttons()[focused]?.focus({ preventScroll: true });
  }
}

new Live();
