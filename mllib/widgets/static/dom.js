// Small helpers for every view. All text goes in as text, never as markup.

function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const box = (name, ...children) => element("div", { class: `nf-${name}` }, ...children);
const unseen = (words) => element("span", { class: "nf-unseen" }, words);
const button = (label, onclick, attributes = {}) =>
  Object.assign(element("button", { type: "button", ...attributes }, ...[label].flat()), { onclick });
const text = (x, y, words, anchor = "middle", more = {}) =>
  element("svg:text", { x, y, "text-anchor": anchor, ...more }, words);
const path = (d, stroke, width, more = {}) =>
  element("svg:path", { d, style: `stroke: ${stroke}`, "stroke-width": width, fill: "none", ...more });
const digits = (value) => value && Math.abs(value) < 1e-3
  ? Number(value.toPrecision(2)).toExponential() : String(Number(value.toPrecision(3)));
const reading = (name, value) => element("span", {}, `${name} `, element("b", {}, value));

// A little of the text's colour lifts dark colours off a dark page, and pale ones off a light one.
const paint = ({ palette }, index) => index === -1 ? "currentColor"
  : `color-mix(in srgb, ${palette.at(index % palette.length)} 88%, currentColor)`;

function arrow([x0, y0], [x, y], longest = 7) {
  const angle = Math.atan2(y0 - y, x0 - x), head = Math.min(longest, Math.hypot(x - x0, y - y0));
  const barb = (turn) => `M${x} ${y}l${head * Math.cos(angle + turn)} ${head * Math.sin(angle + turn)}`;
  return `M${x0} ${y0}L${x} ${y}${barb(-0.45)}${barb(0.45)}`;
}

// A tensor travels as its shape and a flat list of its numbers.
function tensor(values) {
  const dims = [];
  for (let part = values; Array.isArray(part); part = part[0]) dims.push(part.length);
  return { dims, data: [values].flat(Infinity) };
}
const rowsOf = ({ dims: [count, width], data }) =>
  Array.from({ length: count }, (_, i) => Array.from(data.slice(i * width, (i + 1) * width)));

// Returns a function that runs `work`, or has it run once more if it is running already.
function latest(work) {
  let busy = false, again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      busy = false;
    }
  };
}

function whenWidthChanges(node, react) {
  let width = node.clientWidth;
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== width) requestAnimationFrame(react);
    width = node.clientWidth;
  }).observe(node);
}
