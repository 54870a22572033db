// Wires places the exchanges and draws the links between nodes: bindings,
// dead-letter routes, and the short ways from a queue to its trays.

/**
 * A Route is a wire's SVG path, and where its label ends and how much room that has.
 * @typedef {{d: string, labelAt?: number[]}} Route
 */
/** @typedef {{link: Scene.Link, labelAt: number[], used: boolean}} Label */

class Wires {
  /** @type {string[]} */
  trunks = [];
  /** @type {Map<string, SVGPathElement>} by the nodes at their ends */
  paths = new Map();
  longestKey = 0;

  /** @param {Stage} stage */
  constructor(stage) {
    this.stage = stage;
    this.element = svg("svg", { id: "wires", "aria-hidden": "true" });
    // An exchange stands level with all that it is ever linked to.
    /** @type {Set<number>[]} */
    this.neighbours = stage.run.nodes.map(() => new Set());
    for (const frame of stage.run.frames) {
      for (const s of frame.states ?? []) for (const link of s.links ?? []) {
        this.neighbours[s.node].add(link.to);
        if (!link.dead) this.longestKey = Math.max(this.longestKey, textWidth(link.label ?? ""));
      }
    }
    stage.queues.forEach(q => this.neighbours[q].forEach(to => {
      if (stage.run.nodes[to].kind === "exchange") this.neighbours[to].add(q);
    }));
  }

  placeExchanges() {
    const { boxes, exchanges, run } = this.stage, column = one($("board"), ".exchanges");
    if (narrow()) return;
    const space = box(column), gap = rem() * 0.6;
    const wanted = exchanges.map(id => {
      const levels = [...this.neighbours[id]].filter(to => run.nodes[to].kind === "queue").map(to => box(boxes[to]).y);
      const y = levels.length ? levels.reduce((a, b) => a + b) / levels.length : space.y;
      const height = boxes[id].offsetHeight;
      return { id, height, top: y - space.top - height / 2 };
    }).sort((a, b) => a.top - b.top);

    const needed = wanted.reduce((sum, w) => sum + w.height + gap, -gap);
    column.style.minHeight = `${Math.max(needed, 0)}px`;
    let floor = 0, ceiling = Math.max(space.height, needed);
    for (const w of wanted) floor = (w.top = Math.max(w.top, floor)) + w.height + gap;
    for (const w of wanted.reverse()) ceiling = (w.top = Math.min(w.top, ceiling - w.height)) - gap;
    for (const w of wanted) boxes[w.id].style.top = `${w.top}px`;
  }

  /**
   * @param {Scene.State[]} states
   * @param {Scene.Event[]} events
   */
  draw(states, events) {
    this.placeExchanges();
    const { boxes, run } = this.stage, rects = boxes.map(box);
    const used = new Set(events.flatMap(e => (e.path ?? []).slice(1).map((to, i) => `${e.path?.[i]}>${to}`)));
    /** @type {SVGPathElement[]} */
    const lines = [];
    /** @type {Label[]} */
    const labels = [];
    this.paths.clear();

    /** @type {(from: number, link: Scene.Link) => void} */
    const connect = (from, link) => {
      const key = `${from}>${link.to}`, route = narrow() ? this.gutterRoute : this.directRoute;
      const { d, labelAt } = route.call(this, from, link, rects);
      const className = `wire${link.dead ? " dead" : ""}${used.has(key) ? " active" : ""}`;
      const path = svg("path", { d, class: className, "data-ends": key, "marker-end": `url(#${link.dead ? "dead" : used.has(key) ? "active" : "plain"}-arrow)` });
      this.paths.set(key, path);
      lines[used.has(key) ? "push" : "unshift"](path); // those in use on top
      if (link.label && labelAt) labels.push({ link, labelAt, used: used.has(key) });
    };
    states.forEach((state, id) => {
      // The default exchange leads nowhere once a queue is deleted.
      for (const link of state.links ?? []) if (link.dead || run.nodes[link.to].kind !== "queue" || !states[link.to]?.gone) connect(id, link);
      const { kind, owner } = run.nodes[id];
      if (kind === "consumer" && !state.gone && !narrow() && !this.stage.compact) connect(owner, { to: id });
    });
    this.element.replaceChildren(svg("defs", {}, ...["plain", "active", "dead"].map(arrowhead)), ...lines);
    this.label(labels);
  }

  /**
   * label writes the keys beside their wires. Where two would collide, the one in use is kept.
   * @param {Label[]} labels
   */
  label(labels) {
    /** @type {number[][]} */
    const taken = [];
    const near = rem() * 0.8;
    let texts = [];
    for (const { link, labelAt: [x, y, room] } of labels.sort((a, b) => Number(b.used) - Number(a.used))) {
      if (taken.some(([tx, ty]) => Math.abs(tx - x) < room && Math.abs(ty - y) < near)) continue;
      taken.push([x, y]);
      const text = this.element.appendChild(svg("text", { x, y, class: link.dead ? "dead" : "" }, link.label ?? ""));
      texts.push({ text, room, letters: lettersOf(link.label ?? "") });
    }
    // All are measured and then all are shortened, so that the page is laid out once a round.
    while ((texts = texts.filter(t => t.letters.length > 1 && t.text.getComputedTextLength() > t.room)).length) {
      for (const { text, letters } of texts) {
        letters.shift(); // keys tend to differ at their ends
        text.textContent = `…${letters.join("")}`;
      }
    }
  }

  /**
   * directRoute suits the wide layout, where messages flow from left to right.
   * @param {number} from
   * @param {Scene.Link} link
   * @param {Box[]} rects
   * @returns {Route}
   */
  directRoute(from, link, rects) {
    const a = rects[from], b = rects[link.to], unit = rem();
    if (this.stage.compact && from !== 0 && (b.left > a.right || b.right < a.left)) return this.trunkRoute(from, link, rects);
    if (b.left > a.right) {
      const labelAt = [b.left - unit * 0.6, b.y + (a.y < b.y - unit ? unit * 0.95 : -unit * 0.35), b.left - a.right - unit];
      return { d: curve(a.right, a.y, b.left, b.y), labelAt };
    }
    if (b.right < a.left) {
      const side = Math.sign(a.y - b.y) || 1;
      return { d: curve(a.left, a.y - side * a.height / 4, b.right, b.y + side * b.height / 3) };
    }
    // Within one column a link is an arc. Upward ones swing wider, so a loop shows as two.
    const down = b.y >= a.y, shift = down ? 0.3 : -0.3;
    const reach = unit * (down ? 2 : 3.4) * (this.stage.compact ? 0.6 : 1) + Math.min(Math.abs(b.y - a.y) / 12, unit * 1.5);
    const [y1, y2] = down ? [a.y + shift * a.height, b.y - shift * b.height] : [a.y - shift * a.height, b.y + shift * b.height];
    const x = a.left - reach * (this.stage.run.nodes[from].kind === "exchange" ? 0.5 : 1);
    return { d: `M${a.left},${y1} C${x},${y1} ${x},${y2} ${b.left},${y2}` };
  }

  /**
   * trunkRoute keeps many wires apart: those of one exchange share a vertical trunk.
   * @param {number} from
   * @param {Scene.Link} link
   * @param {Box[]} rects
   * @returns {Route}
   */
  trunkRoute(from, link, rects) {
    const a = rects[from], b = rects[link.to], unit = rem(), lanes = 6;
    const trunk = link.dead ? `to ${link.to}` : `from ${from}`;
    if (!this.trunks.includes(trunk)) this.trunks.push(trunk);
    const offset = unit * (0.9 + this.trunks.indexOf(trunk) % lanes * 0.5);
    if (link.dead) return { d: elbow(a.left, a.y + a.height / 4, b.right + offset, b.right, b.y + b.height / 4) };
    const room = b.left - a.right - unit * (1.3 + Math.min(this.trunks.length, lanes) * 0.5);
    return { d: elbow(a.right, a.y, a.right + offset, b.left, b.y), labelAt: [b.left - unit * 1.1, b.y - unit * 0.22, room] };
  }

  /**
   * gutterRoute suits the narrow layout, where the nodes are stacked and the
   * wires run down their left side, in a lane for each source.
   * @param {number} from
   * @param {Scene.Link} link
   * @param {Box[]} rects
   * @returns {Route}
   */
  gutterRoute(from, link, rects) {
    const a = rects[from], b = rects[link.to], unit = rem();
    if (from === 0) return { d: curve(a.left, a.y, b.right, b.y) };
    const gutter = rects[this.stage.queues[0]]?.left ?? unit * 2;
    const x = gutter - unit * (link.dead ? 0.9 + from % 2 * 0.35 : 1.7 + from % 2 * 0.35);
    /** @type {(id: number, r: Box) => number} */
    const port = (id, r) => r.y + (link.dead ? r.height * (id === from ? 0.28 : -0.28) : 0);
    return { d: elbow(a.left, port(from, a), x, b.left, port(link.to, b)) };
  }

  /**
   * points lists places along the wire between two nodes, if there is one.
   * @param {number} from
   * @param {number} to
   */
  points(from, to) {
    const path = this.paths.get(`${from}>${to}`);
    if (!path) return [];
    return Array.from({ length: 9 }, (_, i) => path.getPointAtLength(path.getTotalLength() * i / 8));
  }
}

/** @type {(x1: number, y1: number, x2: number, y2: number) => string} */
const curve = (x1, y1, x2, y2) => `M${x1},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;

/**
 * elbow goes across to x, along it, and across again, with round corners.
 * @type {(x1: number, y1: number, x: number, x2: number, y2: number) => string}
 */
function elbow(x1, y1, x, x2, y2) {
  const r = Math.min(rem() / 2, Math.abs(y2 - y1) / 2), dy = Math.sign(y2 - y1) * r;
  /** @param {number} end */
  const near = end => x + Math.sign(end - x) * r;
  return `M${x1},${y1} H${near(x1)} Q${x},${y1} ${x},${y1 + dy} V${y2 - dy} Q${x},${y2} ${near(x2)},${y2} H${x2}`;
}

/** @param {string} kind */
function arrowhead(kind) {
  const size = rem() * 0.6;
  return svg("marker", {
    id: `${kind}-arrow`, class: kind, viewBox: "0 0 10 10", refX: 9, refY: 5,
    markerUnits: "userSpaceOnUse", markerWidth: size, markerHeight: size, orient: "auto",
  }, svg("path", { d: "M0,0 L10,5 L0,10 z" }));
}
