// The stage draws a run's nodes in the states that the engine recorded. Every
// node has its place from the first frame on, so that nothing jumps.

const chipLetters = 7;

class Stage {
  /** @type {Scene.State[]} by node, as they are in the frame on show */
  states = [];
  /** @type {(Scene.State | null)[]} what each box was last filled with */
  drawn = [];
  /** @type {Scene.State[]} what each node first looks like, which is drawn faintly until it exists */
  firstStates = [];

  /**
   * hue picks a colour for a label, which is the nth to appear.
   * @param {Scene.Run} run
   * @param {Inspector} inspector
   * @param {(label: string, nth: number) => number} hue
   */
  constructor(run, inspector, hue = (_, nth) => nth) {
    this.run = run;
    this.inspector = inspector;
    this.boxes = run.nodes.map((node, id) => {
      const e = el("div", `node ${node.kind}`);
      e.classList.toggle("tray", !["publisher", "exchange", "queue"].includes(node.kind));
      e.dataset.name = node.name;
      e.dataset.node = String(id);
      return e;
    });
    /** @param {(node: Scene.Node, id: number) => boolean} test */
    const ids = test => run.nodes.flatMap((node, id) => test(node, id) ? [id] : []);
    /** @param {number} owner */
    const trays = owner => ids((n, id) => n.owner === owner && this.boxes[id].matches(".tray")).map(id => this.boxes[id]);
    this.queues = ids(n => n.kind === "queue");
    this.exchanges = ids(n => n.kind === "exchange");

    for (const frame of run.frames) for (const s of frame.states ?? []) if (!this.firstStates[s.node] || this.firstStates[s.node].gone) this.firstStates[s.node] = s;

    const board = $("board");
    this.compact = this.queues.length > 5;
    board.className = this.compact ? "compact" : this.queues.length <= 3 ? "roomy" : "";
    // Messages with one name have one colour, which helps to compare queues.
    this.hues = new Map([...new Set(run.messages.map(m => m.label))].map((label, i) => [label, hue(label, i) % 6]));
    const letters = [...this.hues.keys()].reduce((most, label) => Math.max(most, textWidth(label)), 0);
    board.style.setProperty("--letters", String(Math.max(Math.min(letters, chipLetters), markLetters(run))));
    this.sharedStarts = sharedStarts([...this.hues.keys()].filter(label => label.length > chipLetters));
    board.style.setProperty("--name-letters", String(Math.max(0, ...this.queues.map(id => textWidth(run.nodes[id].name)))));
    this.wires = new Wires(this);
    board.style.setProperty("--key-letters", String(this.wires.longestKey));
    board.replaceChildren(
      this.wires.element,
      el("div", "publishers", this.boxes[0], trays(0)),
      el("div", "exchanges", this.exchanges.map(id => this.boxes[id])),
      el("div", "rows", this.queues.map(id => el("div", "row", this.boxes[id], el("div", trays(id).length > 4 ? "trays crowded" : "trays", trays(id))))),
    );
  }

  /**
   * statesAt folds the changes of the frames up to an index.
   * @param {number} index
   */
  statesAt(index) {
    /** @type {Scene.State[]} */
    const states = [];
    for (let i = 0; i <= index; i++) for (const s of this.run.frames[i].states ?? []) states[s.node] = s;
    return states;
  }

  /**
   * @param {number} index
   * @param {number} now
   */
  draw(index, now) {
    const frame = this.run.frames[index], events = now === frame.time ? frame.events ?? [] : [];
    this.states = this.statesAt(index);
    const active = new Set(events.flatMap(e => e.path ?? []));
    if (now === frame.time && index > 0) for (const s of frame.states ?? []) active.add(s.node);

    /** @type {[number, Scene.State][]} */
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
    reveal($("stage"), ...[...this.queues.filter(id => active.has(id)).slice(0, 1), ...this.destinations(index)].map(id => this.boxes[id]));
  }

  /**
   * destinations lists where the step has taken messages by a frame, with what matters most last: the latest, and a loss or a refusal.
   * @param {number} index
   */
  destinations(index) {
    const { frames } = this.run, step = frames.slice(0, index + 1).filter(frame => frame.line === frames[index].line);
    const moves = step.findLast(frame => frame.events?.some(e => e.path))?.events?.filter(e => e.path) ?? [];
    return [moves[0], moves.at(-1), moves.findLast(e => e.tone === "notable"), moves.findLast(e => e.tone === "loss")].flatMap(e => e?.path?.slice(-1) ?? []);
  }

  // resized makes the next draw count again how many messages fit in each box.
  resized() {
    this.drawn = [];
  }

  /**
   * @param {number} id
   * @param {Scene.State} state
   */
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

  /** @param {number} id */
  slots(id) {
    return one(this.boxes[id], ".slots");
  }

  /**
   * fillTrays shows in each as many as fit of the latest messages, or of those due soonest, after a count of the rest.
   * @param {[number, Scene.State][]} changed
   */
  fillTrays(changed) {
    let trays = changed.map(([id, { count = 0, head = [], tail = [] }]) => ({ id, count, waits: head.length > 0, slots: this.slots(id), chips: [...head, ...tail].map(c => this.chip(c, id)) }));
    while (trays.length) {
      for (const { id, count, slots, chips } of trays) slots.replaceChildren(...count > chips.length ? [this.rest(id, count - chips.length)] : [], ...chips);
      trays = trays.filter(({ slots, chips, waits }) => slots.scrollWidth > slots.clientWidth && (waits ? chips.pop() : chips.shift()));
    }
  }

  /**
   * @param {number} id
   * @param {number} count
   */
  rest(id, count) {
    return Object.assign(button("rest", () => this.inspector.showNode(id), `+${abbreviated(count)}`), { title: "List the messages" });
  }

  /**
   * fillQueue shows as many messages as fit: those at both ends, around a count of the rest.
   * @param {number} id
   * @param {Scene.State} state
   * @param {number} room
   */
  fillQueue(id, { count = 0, head = [], tail = [], maxCount = Infinity }, room) {
    const slots = this.slots(id);
    const known = [...head, ...tail];
    /** @type {Scene.Chip[][]} */
    let [front, back] = [known, []];
    if (count > Math.min(room, known.length)) {
      const ending = known.length === count ? known : tail;
      const atBack = Math.min(ending.length, Math.floor((room - 1) / 2));
      back = ending.slice(ending.length - atBack);
      front = head.slice(0, room - 1 - atBack);
    }
    const hidden = count - front.length - back.length;
    /** @type {(list: Scene.Chip[], start: number) => HTMLElement[]} */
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

  /**
   * @param {Scene.Chip} c
   * @param {number} node
   */
  chip(c, node) {
    const m = this.run.messages[c.m], marks = marksOf(c, m);
    const e = button(`chip hue${this.hues.get(m.label)}`, () => this.inspector.showChip(c.m, node),
      el("bdi", "label", this.chipText(m.label)),
      (marks || c.due !== undefined) && el("small", "", marks, marks && " ", c.due !== undefined && countdown(c.due)));
    e.classList.toggle("done", !!c.done);
    e.title = m.label;
    e.dataset.number = String(m.number);
    return e;
  }

  /**
   * chipText skips the start of a long label if another long one shares it, as JSON bodies do.
   * @param {string} label
   */
  chipText(label) {
    const letters = lettersOf(label), skip = Math.min(this.sharedStarts.get(label) ?? 0, letters.length - chipLetters + 1);
    return letters.length > chipLetters && skip > 1 ? `…${letters.slice(skip).join("")}` : label || "∅";
  }

  /** @param {number} now */
  tick(now) {
    for (const e of all(document, "[data-due]")) {
      const left = Number(e.dataset.due) - now;
      e.textContent = left < 0 ? "overdue" : duration(left, 2);
      e.closest(".chip")?.classList.toggle("overdue", left < 0);
    }
  }
}

/** @type {(c: Scene.Chip, m: Scene.Message) => string} */
const marksOf = (c, m) => [c.offset !== undefined && `#${c.offset}`, m.priority && `p${m.priority}`].filter(Boolean).join(" ");

/**
 * markLetters is the width, in the letters of a label, that the marks and the countdown under one need.
 * @param {Scene.Run} run
 */
function markLetters({ frames, messages }) {
  let most = 0;
  for (const { states = [], time } of frames) {
    for (const c of states.flatMap(s => [...s.head ?? [], ...s.tail ?? []])) {
      const clock = c.due === undefined ? "" : c.due - time < 6e5 ? "9m59s" : "59m59s";
      most = Math.max(most, `${marksOf(c, messages[c.m])} ${clock}`.trim().length);
    }
  }
  return most * 0.85 - 0.4;
}

/**
 * foldable lets a name fold after its punctuation and before its capitals.
 * @param {string} name
 */
const foldable = name => name.split(/(?<=[._:/-])|(?<=[a-z])(?=[A-Z])/).flatMap(piece => [piece, el("wbr", "")]);

/**
 * room counts how many messages fit in a queue's slots, which hold one to measure by.
 * @param {HTMLElement} slots
 */
function room(slots) {
  const gap = parseFloat(getComputedStyle(slots).columnGap);
  return Math.floor((slots.clientWidth + gap) / (one(slots, ".slot").offsetWidth + gap)) || 1;
}

/**
 * sharedStarts counts for each label the first letters that it shares with the one most like it.
 * @param {string[]} labels
 */
function sharedStarts(labels) {
  const sorted = labels.toSorted().map(lettersOf);
  /** @type {(a: string[], b?: string[]) => number} */
  const shared = (a, b = []) => [...a, null].findIndex((letter, i) => letter !== b[i]);
  return new Map(sorted.map((a, i) => [a.join(""), Math.max(shared(a, sorted[i - 1]), shared(a, sorted[i + 1]))]));
}

/**
 * textWidth counts the letters of a label, and those of wide scripts twice.
 * @param {string} text
 */
const textWidth = text => lettersOf(text).reduce((n, c) => n + (c.charCodeAt(0) >= 0x2e80 ? 2 : 1), 0);
/** @param {number} n */
const abbreviated = n => n < 1e4 ? grouped(n) : n < 1e6 ? `${Math.floor(n / 1e3)}k` : `${Math.floor(n / 1e5) / 10}M`;

/** @param {number} due */
function countdown(due) {
  const e = el("span", "countdown");
  e.dataset.due = String(due);
  return e;
}

/**
 * gauge writes how full a queue is against each of its limits.
 * @param {Scene.State} state
 */
function gauge({ count = 0, bytes: size = 0, maxCount, maxBytes, expiresAt }) {
  /** @type {(className: string, used: number, limit: number | undefined, format: (n: number) => string) => HTMLElement} */
  const part = (className, used, limit, format) => {
    const e = el("span", className, el("b", "", format(used)), limit !== undefined && ` / ${format(limit)}`);
    e.classList.toggle("full", used >= (limit ?? Infinity));
    return e;
  };
  return el("div", "gauge",
    expiresAt !== undefined && el("span", "expiry", el("span", "words", "deleted "), "in ", countdown(expiresAt)),
    maxBytes !== undefined && part("size", size, maxBytes, bytes),
    part("count", count, maxCount, grouped));
}

/** @param {Scene.State} state */
function settings(state) {
  return el("div", "settings", (state.settings ?? []).filter(s => !s.minor).map(s =>
    el("span", s.source?.includes("policy") ? "by-policy" : "", `${s.name}=`, el("b", "", s.value), s.source && ` (${s.source})`)));
}
