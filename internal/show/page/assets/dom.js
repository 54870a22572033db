// Small tools for the other scripts, which are joined into one scope.

const $ = id => document.getElementById(id);

// el makes an element. A string child becomes a text node, so that names and
// bodies are never read as markup.
function el(tag, className, ...children) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  e.append(...children.flat().filter(Boolean));
  return e;
}

function button(className, onclick, ...children) {
  return Object.assign(el("button", className, ...children), { onclick });
}

function svg(tag, attributes, ...children) {
  const e = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) e.setAttribute(name, value);
  e.append(...children);
  return e;
}

const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const narrow = () => matchMedia("(max-width: 1099px)").matches;
const grouped = n => n.toLocaleString("en-US");

// duration writes milliseconds in at most `parts` units: 1h30m, 2.5s, 200ms.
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

function bytes(n) {
  const [size, unit] = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([size]) => n >= size) ?? [1, "B"];
  return `${+(n / size).toFixed(1)} ${unit}`;
}

// box measures an element in the coordinates of the board.
function box(e) {
  const r = e.getBoundingClientRect(), origin = $("board").getBoundingClientRect();
  const left = r.left - origin.left, top = r.top - origin.top;
  return {
    left, top, width: r.width, height: r.height,
    right: left + r.width, bottom: top + r.height, x: left + r.width / 2, y: top + r.height / 2,
  };
}

// reveal scrolls a pane, and never the window, until it shows from `first` to
// `last`. If both do not fit, `last` wins.
function reveal(pane, first, last = first) {
  const margin = rem() / 2, view = () => pane.getBoundingClientRect();
  pane.scrollTop += Math.min(0, first.getBoundingClientRect().top - view().top - margin);
  pane.scrollTop += Math.max(0, last.getBoundingClientRect().bottom - view().bottom + margin);
}
