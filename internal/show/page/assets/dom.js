// Small tools for the other scripts, which are joined into one scope.

/** @typedef {Node | string | false | 0 | null | undefined} Child */
/** @typedef {{left: number, top: number, width: number, height: number, right: number, bottom: number, x: number, y: number}} Box */

/**
 * @template {string} K
 * @param {K} id
 */
const $ = id => /** @type {K extends keyof Elements ? Elements[K] : HTMLElement} */ (document.getElementById(id));

/** @type {(parent: ParentNode, selector: string) => HTMLElement[]} */
const all = (parent, selector) => [.../** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll(selector))];

/**
 * one finds an element that is known to be there.
 * @type {(parent: ParentNode, selector: string) => HTMLElement}
 */
const one = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

const focused = () => /** @type {HTMLElement} */ (document.activeElement);
/** @param {Event} e */
const targetOf = e => /** @type {HTMLElement} */ (e.target);
/** @param {Document} page */
const dataOf = page => JSON.parse(one(page, "#data").textContent);

/** @param {(Child | Child[])[]} children */
const present = children => children.flat().flatMap(child => child || []);

/**
 * el makes an element. A string child becomes a text node, so that names and
 * bodies are never read as markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Child | Child[])[]} children
 */
function el(tag, className, ...children) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  e.append(...present(children));
  return e;
}

/**
 * @param {string} className
 * @param {() => void} onclick
 * @param {(Child | Child[])[]} children
 */
function button(className, onclick, ...children) {
  const e = el("button", className, ...children);
  e.onclick = onclick;
  return e;
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes, ...children) {
  const e = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) e.setAttribute(name, String(value));
  e.append(...children);
  return e;
}

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const narrow = () => matchMedia("(max-width: 1099px)").matches;
/** @param {number} n */
const grouped = n => n.toLocaleString("en-US");

const segmenter = new Intl.Segmenter();
/**
 * lettersOf splits a text where it may be cut, so that a joined emoji stays whole.
 * @param {string} text
 */
const lettersOf = text => /^[ -~]*$/.test(text) ? [...text] : Array.from(segmenter.segment(text), part => part.segment);

/**
 * duration writes milliseconds in at most `parts` units: 1h30m, 2.5s, 200ms.
 * @param {number} ms
 */
function duration(ms, parts = 4) {
  if (ms < 1000) return ms ? `${ms}ms` : "0s";
  const units = [
    [Math.floor(ms / 864e5), "d"],
    [Math.floor(ms / 36e5) % 24, "h"],
    [Math.floor(ms / 6e4) % 60, "m"],
    [parts < 4 ? Math.floor(ms % 6e4 / (ms < 1e4 ? 100 : 1000)) / (ms < 1e4 ? 10 : 1) : ms % 6e4 / 1000, "s"],
  ];
  const first = units.findIndex(([n]) => n);
  return units.slice(first, first + parts).filter(([n]) => n).map(u => u.join("")).join("");
}

/** @param {number} n */
function bytes(n) {
  const { size, unit } = [{ size: 1e9, unit: "GB" }, { size: 1e6, unit: "MB" }, { size: 1e3, unit: "kB" }].find(({ size }) => n >= size) ?? { size: 1, unit: "B" };
  return `${+(n / size).toFixed(1)} ${unit}`;
}

/**
 * box measures an element in the coordinates of the board.
 * @param {Element} e
 * @returns {Box}
 */
function box(e) {
  const r = e.getBoundingClientRect(), origin = $("board").getBoundingClientRect();
  const left = r.left - origin.left, top = r.top - origin.top;
  return {
    left, top, width: r.width, height: r.height,
    right: left + r.width, bottom: top + r.height, x: left + r.width / 2, y: top + r.height / 2,
  };
}

/**
 * reveal scrolls a pane, and never the window, to show each element in turn. If not all fit, the later ones win.
 * @param {Element} pane
 * @param {Element[]} elements
 */
function reveal(pane, ...elements) {
  const margin = rem() / 2, view = pane.getBoundingClientRect();
  for (const e of elements) {
    pane.scrollTop += Math.min(0, e.getBoundingClientRect().top - view.top - margin);
    pane.scrollTop += Math.max(0, e.getBoundingClientRect().bottom - view.bottom + margin);
  }
}
