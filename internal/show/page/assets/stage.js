// The stage draws a run's nodes in the states that the engine recorded. Every
// node has its place from the first frame on, so that nothing jumps.

const chipLetters = 7;

class Stage {
  // hue picks a colour for a label, which is the nth to appear.
  constructor(run, inspector, hue = (label, nth) => nth) {
    this.run = run;
    this.inspector = inspector;
    this.boxes = run.nodes.map((node, id) => {
      const e = el("div", `node ${node.kind}`);
      e.classList.toggle("tray", !["publisher", "exchange", "queue"].includes(node.kind));
      e.dataset.name = node.name;
      e.dataset.node = id;
      return e;
    });
    const ids = test => run.nodes.flatMap((node, id) => test(node, id) ? [id] : []);
    const trays = owner => ids((n, id) => n.owner === owner && this.boxes[id].matches(".tray")).map(id => this.boxes[id]);
    this.queues = ids(n => n.kind === "queue");
    this.exchanges = ids(n => n.kind === "exchange");

    // What a node first looks like is drawn faintly until it exists.
    this.firstStates = [];
    for (const frame of run.frames) for (const s of frame.states ?? []) if (!this.firstStates[s.node] || this.firstStates[s.node].gone) this.firstStates[s.node] = s;

    const board = $("board");
    this.compact = this.queues.length > 5;
    board.className = this.compact ? "compact" : this.queues.length <= 3 ? "roomy" : "";
    // Messages with one name have one colour, which helps to compare queues.
    this.hues = new Map([...new Set(run.messages?.map(m => m.label))].map((label, i) => [label, hue(label, i) % 6]));
    const letters = [...this.hues.keys()].reduce((most, label) => Math.max(most, textWidth(label)), 0);
    board.style.setProperty("--letters", Math.min(letters, chipLetters));
    this.sharedStarts = sharedStarts([...this.hues.keys()].filter(label => label.length > chipLetters));
    board.style.setProperty("--name-letters", Math.max(0, ...this.queues.map(id => textWidth(run.nodes[id].name))));
    this.wires = new Wires(this);
    board.style.setProperty("--key-letters", this.wires.longestKey);
    board.replaceChildren(
      this.wires.element,
      el("div", "publishers", this.boxes[0], trays(0)),
      el("div", "exchanges", this.exchanges.map(id => this.boxes[id])),
      el("div", "rows", this.queues.map(id => el("div", "row", this.boxes[id], el("div", trays(id).length > 4 ? "trays crowded" : "trays", trays(id))))),
    );
    this.drawn = [];
  }

  // statesAt folds the changes of the frames up to an index.
  statesAt(index) {
    const states = [];
    for (let i = 0; i <= index; i++) for (const s of this.run.frames[i].states ?? []) states[s.node] = s;
    return states;
  }

  draw(index, now) {
    const frame = this.run.frames[index], events = now === frame.time ? frame.events ?? [] : [];
    this.states = this.statesAt(index);
    const active = new Set(events.flatMap(e => e.path ?? []));
    if (now === frame.time && index > 0) for (const s of frame.states ?? []) active.add(s.node);

    const changed = [];
    this.boxes.forEach((e, id) => {
      const state = this.states[id];
      e.classList.toggle("future", !state && !this.run.nodes[id].prior);
      e.classList.toggle("gone", !!state?.gone);
      e.classList.toggle("active", active.has(id));
      if (this.drawn[id] !== (state ?? null)) changed.push([id, state ?? { ...this.firstStates[id], count: 0, bytes: 0, head: [], tail: [], expiresAt: undefined }]);
      this.drawn[id] = state ?? null;
    });
    // Each pass only writes or only measures: taking turns would lay the page out once for each box.
    for (const [id, state] of changed) this.fill(id, state);
    const queues = changed.filter(([id]) => this.run.nodes[id].kind === "queue"), rooms = queues.map(([id]) => room(this.slots(id)));
    queues.forEach(([id, state], i) => this.fillQueue(id, state, rooms[i]));
    this.fillTrays(changed.filter(([id]) => this.boxes[id].matches(".tray")));
    this.tick(now);
    this.wires.draw(this.states, events);
    const row = this.queues.find(id => active.has(id));
    if (row) reveal($("stage"), this.boxes[row]);
  }

  // resized makes the next draw count again how many messages fit in each box.
  resized() {
    this.drawn = [];
  }

  fill(id, state) {
    const node = this.run.nodes[id], e = this.boxes[id];
    const name = button("name", () => this.inspector.showNode(id), el("bdi", "", node.kind === "exchange" ? foldable(node.name) : node.name));
    name.classList.toggle("long", textWidth(node.name) > (node.kind === "exchange" ? 9 : 20));
    name.title = node.name;
    const detail = el("span", "detail", state.detail);
    if (node.kind === "publisher" || node.kind === "exchange") {
      e.replaceChildren(name, detail);
      return;
    }
    const slots = el("div", "slots");
    if (node.kind === "queue") {
      e.classList.toggle("log", state.detail === "stream");
      e.replaceChildren(el("div", "heading", name, detail), gauge(state), slots, settings(state));
      slots.append(el("span", "slot")); // to measure by
    } else {
      e.replaceChildren(el("div", "heading", name, detail), slots, el("span", "total", grouped(state.count ?? 0)));
    }
  }

  slots(id) {
    return this.boxes[id].querySelector(".slots");
  }

  // fillTrays shows in each as many as fit of the latest messages, or of those due soonest, after a count of the rest.
  fillTrays(changed) {
    let trays = changed.map(([id, { count = 0, head = [], tail = [] }]) => ({ id, count, waits: head.length > 0, slots: this.slots(id), chips: [...head, ...tail].map(c => this.chip(c, id)) }));
    while (trays.length) {
      for (const { id, count, slots, chips } of trays) slots.replaceChildren(...count > chips.length ? [this.rest(id, count - chips.length)] : [], ...chips);
      trays = trays.filter(({ slots, chips, waits }) => slots.scrollWidth > slots.clientWidth && (waits ? chips.pop() : chips.shift()));
    }
  }

  rest(id, count) {
    return Object.assign(button("rest", () => this.inspector.showNode(id), `+${abbreviated(count)}`), { title: "List the messages" });
  }

  // fillQueue shows as many messages as fit: those at both ends, around a count of the rest.
  fillQueue(id, { count = 0, head = [], tail = [], maxCount }, room) {
    const slots = this.slots(id);
    const all = [...head, ...tail];
    let front = all, back = [];
    if (count > Math.min(room, all.length)) {
      const ending = all.length === count ? all : tail;
      const atBack = Math.min(ending.length, Math.floor((room - 1) / 2));
      back = ending.slice(ending.length - atBack);
      front = head.slice(0, room - 1 - atBack);
    }
    const hidden = count - front.length - back.length;
    const chips = (list, start) => list.map((c, i) => {
      const chip = this.chip(c, id);
      chip.classList.toggle("over", start + i >= maxCount);
      chip.classList.toggle("opens", i > 0 && c.segment !== list[i - 1].segment);
      return chip;
    });
    slots.replaceChildren(...chips(front, 0));
    if (hidden) slots.append(this.rest(id, hidden));
    slots.append(...chips(back, count - back.length));
    if (maxCount <= room) for (let i = count; i < maxCount; i++) slots.append(el("span", "slot"));
  }

  chip(c, node) {
    const m = this.run.messages[c.m];
    const marks = [c.offset !== undefined && `#${c.offset}`, m.priority && `p${m.priority}`].filter(Boolean).join(" ");
    const e = button(`chip hue${this.hues.get(m.label)}`, () => this.inspector.showMessage(c.m, node),
      el("bdi", "label", this.chipText(m.label)),
      (marks || c.due !== undefined) && el("small", "", marks, marks && " ", c.due !== undefined && countdown(c.due)));
    e.classList.toggle("done", !!c.done);
    e.title = m.label;
    e.dataset.number = m.number;
    return e;
  }

  // chipText skips the start of a long label if another long one shares it, as JSON bodies do.
  chipText(label) {
    const letters = [...label], skip = Math.min(this.sharedStarts.get(label), letters.length - chipLetters + 1);
    return letters.length > chipLetters && skip > 1 ? `…${letters.slice(skip).join("")}` : label || "∅";
  }

  tick(now) {
    for (const e of document.querySelectorAll("[data-due]")) {
      const left = e.dataset.due - now;
      e.textContent = left < 0 ? "overdue" : duration(left, left < 6e5 ? 2 : 1);
      e.closest(".chip")?.classList.toggle("overdue", left < 0);
    }
  }
}

// foldable lets a name fold after its punctuation and before its capitals.
const foldable = name => name.split(/(?<=[._:/-])|(?<=[a-z])(?=[A-Z])/).flatMap(piece => [piece, el("wbr")]);

// room counts how many messages fit in a queue's slots, which hold one to measure by.
function room(slots) {
  const gap = parseFloat(getComputedStyle(slots).columnGap);
  return Math.floor((slots.clientWidth + gap) / (slots.firstChild.offsetWidth + gap)) || 1;
}

// sharedStarts counts for each label the first letters that it shares with the one most like it.
function sharedStarts(labels) {
  const sorted = labels.toSorted().map(label => [...label]);
  const shared = (a, b = []) => [...a, null].findIndex((letter, i) => letter !== b[i]);
  return new Map(sorted.map((a, i) => [a.join(""), Math.max(shared(a, sorted[i - 1]), shared(a, sorted[i + 1]))]));
}

// textWidth counts the letters of a label, and those of wide scripts twice.
const textWidth = text => [...text].reduce((n, c) => n + (c.codePointAt(0) >= 0x2e80 ? 2 : 1), 0);
const abbreviated = n => n < 1e4 ? grouped(n) : n < 1e6 ? `${Math.floor(n / 1e3)}k` : `${Math.floor(n / 1e5) / 10}M`;

function countdown(due) {
  const e = el("span", "countdown");
  e.dataset.due = due;
  return e;
}

// gauge writes how full a queue is against each of its limits.
function gauge({ count = 0, bytes: size = 0, maxCount, maxBytes, expiresAt }) {
  const part = (className, used, limit, format) => {
    const e = el("span", className, el("b", "", format(used)), limit !== undefined && ` / ${format(limit)}`);
    e.classList.toggle("full", used >= limit);
    return e;
  };
  return el("div", "gauge",
    expiresAt !== undefined && el("span", "expiry", el("span", "words", "deleted "), "in ", countdown(expiresAt)),
    maxBytes !== undefined && part("size", size, maxBytes, bytes),
    part("count", count, maxCount, grouped));
}

function settings(state) {
  return el("div", "settings", (state.settings ?? []).filter(s => !s.minor).map(s =>
    el("span", s.source?.includes("policy") ? "by-policy" : "", `${s.name}=`, el("b", "", s.value), s.source && ` (${s.source})`)));
}
