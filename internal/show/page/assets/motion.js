// Motion carries messages along the paths of a frame's events. The stage already
// shows the frame's outcome: copies fly, and each real chip appears as its copy lands.

// drawnChips has each chip by its node and its message's number.
const drawnChips = () => new Map(all($("board"), ".node").flatMap(node => all(node, ".chip").map(chip => [`${node.dataset.node}:${chip.dataset.number}`, chip])));

// chipPlaces notes where each chip is, before the stage changes.
function chipPlaces() {
  return new Map([...drawnChips()].map(([key, chip]) => [key, box(chip)]));
}

function stopMotion() {
  for (const animation of $("board").getAnimations({ subtree: true })) animation.cancel();
  for (const copy of $("board").querySelectorAll(".flying")) copy.remove();
}

/**
 * move starts the animations and returns how many milliseconds they take.
 * @param {Stage} stage
 * @param {Scene.Event[]} events
 * @param {Map<string, Box>} before
 */
function move(stage, events, before) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return 0;
  const moves = events.flatMap(({ m, path = [] }) => path.length > 1 ? [{ m, path, end: path[path.length - 1] }] : []);
  const chips = drawnChips();
  const each = Math.min(650, 2000 / moves.length), total = moves.length ? each * moves.length : 0;

  moves.forEach(({ m, path, end }, i) => {
    /** @param {number} node */
    const key = node => `${node}:${stage.run.messages[m].number}`;
    const target = chips.get(key(end));
    const start = before.get(key(path[0]));
    const points = [
      start ?? entrance(stage.boxes[path[0]]),
      ...path.slice(1).flatMap((to, hop) => stage.wires.points(path[hop], to)),
      target ? box(target) : entrance(stage.boxes[end]),
    ];
    fly(stage.chip({ m }, end), points, { delay: i * each, duration: each, waits: !!start });
    target?.animate({ opacity: [0, 0] }, (i + 1) * each);
    chips.delete(key(end));
  });

  // The messages that stay close ranks.
  for (const [key, chip] of chips) {
    const from = before.get(key), to = box(chip);
    if (!from || from.x === to.x) continue;
    chip.animate({ translate: [`${from.x - to.x}px 0`, "0 0"] }, { duration: 300, delay: Math.max(0, total - each), fill: "backwards", easing: "ease" });
  }
  return total;
}

/** @param {HTMLElement} node */
function entrance(node) {
  return box(node.querySelector(".slots") ?? node);
}

/**
 * fly moves a copy of a chip through the points at an even pace. One that waits
 * is shown at its start until its turn.
 * @param {HTMLElement} copy
 * @param {{x: number, y: number}[]} points
 * @param {{delay: number, duration: number, waits: boolean}} timing
 */
function fly(copy, points, { delay, duration, waits }) {
  copy.classList.add("flying");
  copy.tabIndex = -1;
  copy.onpointerdown = () => copy.click(); // it has moved on by the time the button is released
  $("board").append(copy);
  let length = 0;
  const marks = points.map((p, i) => length += i && Math.hypot(p.x - points[i - 1].x, p.y - points[i - 1].y));
  const keyframes = points.map((p, i) => ({
    offset: length ? marks[i] / length : i / (points.length - 1),
    translate: `${p.x - copy.offsetWidth / 2}px ${p.y - copy.offsetHeight / 2}px`,
    visibility: "visible",
  }));
  copy.animate(keyframes, { delay, duration, easing: "ease-in-out", fill: waits ? "backwards" : "none" }).onfinish = () => copy.remove();
}
