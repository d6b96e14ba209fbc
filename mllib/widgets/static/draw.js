// Draws the frames that packing.py makes. Positions arrive in thousandths of a panel's side.
// Nothing here knows any machine learning, and all text goes in as text, never as markup.

const WIDTH = 280, LEFT = 48, TOP = 8, RIGHT = 12, BOTTOM = 40;
const GLIDE_MS = 180;

function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const text = (x, y, words, anchor = "middle", more = {}) =>
  element("svg:text", { x, y, "text-anchor": anchor, ...more }, words);
const path = (d, stroke, width, more = {}) =>
  element("svg:path", { d, style: `stroke: ${stroke}`, "stroke-width": width, fill: "none", ...more });
// A little of the text's colour lifts dark colours off a dark page, and pale ones off a light one.
const paint = ({ palette }, index) => index === -1 ? "currentColor"
  : `color-mix(in srgb, ${palette.at(index % palette.length)} 88%, currentColor)`;

// Each kind of mark: (its look, its points in pixels, the panel's tools) => SVG nodes.
const MARKS = {
  Points(look, points, { colour }) {
    const r = look.size / 2, groups = new Map();
    points.forEach(([x, y], i) => {
      const dot = look.ring ? `M${x - r} ${y}a${r} ${r} 0 1 0 0 -.01` : `M${x} ${y}h0`;
      groups.set(colour(i), (groups.get(colour(i)) ?? "") + dot);
    });
    const opacity = points.length > 100 ? 0.8 : 1;
    return [
      ...[...groups].map(([c, d]) => path(d, c, look.ring ? 2.5 : look.size, { opacity })),
      ...look.names.map((name, i) => text(points[i][0] + r + 2, points[i][1] - r, name, "start")),
    ];
  },
  Line: (look, points, { colour }) => [
    path(points.length ? `M${points.join("L")}` : "", colour(0), 2, {
      "stroke-dasharray": look.dashed ? "5 5" : "none",
    }),
  ],
  Segments(look, points, { colour }) {
    let d = "";
    for (let i = 0; i < points.length; i += 2) {
      const [[x0, y0], [x, y]] = [points[i], points[i + 1]];
      d += `M${x0} ${y0}L${x} ${y}`;
      if (!look.arrows) continue;
      const angle = Math.atan2(y0 - y, x0 - x), head = Math.min(7, Math.hypot(x - x0, y - y0));
      for (const turn of [-0.45, 0.45])
        d += `M${x} ${y}l${head * Math.cos(angle + turn)} ${head * Math.sin(angle + turn)}`;
    }
    return [path(d, colour(0), look.arrows ? 1.8 : 1.2, { opacity: look.arrows ? 1 : 0.65 })];
  },
  Bars(look, points, { colour, zero }) {
    const width = 0.8 * (points.length > 1 ? points[1][0] - points[0][0] : WIDTH / 2);
    return points.map(([x, y], i) =>
      path(`M${x} ${zero}V${y}`, colour(i), width, { "stroke-linecap": "butt" }));
  },
  Regions: (look, [[x, bottom], [right, y]], { pool }) => [
    element("svg:image", {
      href: pool[look.image], x, y, width: right - x, height: bottom - y,
      preserveAspectRatio: "none",
    }),
  ],
};

function drawPanel(content, panel, positions) {
  const { pool } = content, axes = pool[panel.axes], height = WIDTH * axes.aspect;
  const across = (x) => (x * WIDTH) / 1000, down = (y) => height - (y * height) / 1000;
  let xTicks = axes.ticks[0];
  const marks = panel.marks.flatMap(([lookId], m) => {
    const look = pool[lookId], xy = positions[m], points = [];
    for (let i = 0; i < xy.length; i += 2) points.push([across(xy[i]), down(xy[i + 1])]);
    if (look.kind === "Bars") xTicks = look.names.map((name, i) => [xy[2 * i], name]);
    const colour = (i) => paint(content, look.colours[i] ?? look.colours[0]);
    return MARKS[look.kind](look, points, { colour, pool, zero: down(axes.zero) });
  });
  const viewBox = `${-LEFT} ${-TOP} ${LEFT + WIDTH + RIGHT} ${TOP + height + BOTTOM}`;
  const svg = element("svg:svg", { viewBox, role: "img", "aria-label": panel.title },
    path(`M0 0V${height}H${WIDTH}`, "currentColor", 1, { opacity: 0.5 }),
    ...xTicks.map(([x, name]) => text(across(x), height + 16, name)),
    ...axes.ticks[1].map(([y, name]) => text(-5, down(y) + 4, name, "end")),
    text(WIDTH / 2, height + 34, axes.labels[0]),
    text(-height / 2, 11 - LEFT, axes.labels[1], "middle", { transform: "rotate(-90)" }),
    element("svg:svg", { width: WIDTH, height }, ...marks));
  const legend = axes.legend.map(([name, index, shape]) => element("span", {},
    element("i", { class: `nf-${shape}`, style: `color: ${paint(content, index)}` }), name));
  return element("div", { class: "nf-panel" },
    element("div", { class: "nf-heading" }, panel.title), svg,
    element("div", { class: "nf-legend" }, ...legend));
}

function drawGallery({ pool }, { title, columns, tiles }) {
  const cells = tiles.map(([image, caption, wrong]) =>
    element("div", { class: wrong ? "nf-tile nf-wrong" : "nf-tile" },
      element("img", { src: pool[image], alt: wrong ? "a drawing, misclassified" : "a drawing" }),
      element("div", {}, caption)));
  return element("div", { class: "nf-gallery" },
    element("div", { class: "nf-heading" }, title),
    element("div", { class: "nf-tiles", style: `--columns: ${columns}` }, ...cells));
}

// Returns show(content, frame). Marks glide from where they stand to their new places.
function stage(parent) {
  const [readout, panels, galleries] = ["nf-readout", "nf-panels", "nf-galleries"].map((name) =>
    parent.appendChild(element("div", { class: name })));
  readout.setAttribute("aria-live", "polite");
  let now = [], request = 0;

  return (content, frame) => {
    readout.replaceChildren(...frame.readout.map(([name, value]) =>
      element("span", {}, `${name} `, element("b", {}, value))));
    galleries.replaceChildren(
      ...frame.galleries.map((id) => drawGallery(content, content.pool[id])));
    const from = now, began = performance.now();
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const t = still ? 1 : Math.min(1, (performance.now() - began + 16) / GLIDE_MS);
      now = frame.panels.map((panel, p) => panel.marks.map(([, id], m) => {
        const start = from[p]?.[m], end = content.pool[id];
        if (t === 1 || start?.length !== end.length) return end;
        return end.map((value, i) => start[i] + (value - start[i]) * t * (2 - t));
      }));
      panels.replaceChildren(...frame.panels.map((panel, p) => drawPanel(content, panel, now[p])));
      if (t < 1) request = requestAnimationFrame(step);
    };
    cancelAnimationFrame(request);
    step();
  };
}
