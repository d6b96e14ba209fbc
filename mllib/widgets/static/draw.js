// Draws the frames that packing.py makes. Positions arrive in thousandths of a panel's side.
// Nothing here knows any machine learning. Text keeps its size, and the panels fit around it.

const TOP = 8, RIGHT = 12, NARROWEST = 270, WIDEST = 400, LOWEST = 96, PAGE_HEADER = 64;
const GLIDE_MS = 180;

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
    for (let i = 0; i < points.length; i += 2)
      d += look.arrows ? arrow(points[i], points[i + 1]) : `M${points[i]}L${points[i + 1]}`;
    return [path(d, colour(0), look.arrows ? 1.8 : 1.2, { opacity: look.arrows ? 1 : 0.65 })];
  },
  Bars(look, points, { colour, zero, across }) {
    const width = 0.8 * (points.length > 1 ? points[1][0] - points[0][0] : across(500));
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

function drawPanel(content, panel, positions, room) {
  const { pool } = content, axes = pool[panel.axes];
  const left = axes.labels[1] ? 50 : 36, bottom = axes.labels[0] ? 40 : 22;
  const natural = (room.width - left - RIGHT) * (axes.aspect ?? 0.7);
  const height = Math.min(natural, Math.max(LOWEST, room.height));
  const width = axes.aspect ? height / axes.aspect : room.width - left - RIGHT;
  const across = (x) => (x * width) / 1000, down = (y) => height - (y * height) / 1000;
  const thinned = (ticks, length, gap) => ticks.filter((_, i) => length > gap * ticks.length || i % 2);
  let xTicks = thinned(axes.ticks[0], width, 32);
  const marks = panel.marks.flatMap(([lookId], m) => {
    const look = pool[lookId], xy = positions[m], points = [];
    for (let i = 0; i < xy.length; i += 2) points.push([across(xy[i]), down(xy[i + 1])]);
    if (look.kind === "Bars") xTicks = look.names.map((name, i) => [xy[2 * i], name]);
    const colour = (i) => paint(content, look.colours[i] ?? look.colours[0]);
    return MARKS[look.kind](look, points, { colour, pool, across, zero: down(axes.zero) });
  });
  const size = { width: left + width + RIGHT, height: TOP + height + bottom };
  const viewBox = `${-left} ${-TOP} ${size.width} ${size.height}`;
  const svg = element("svg:svg", { ...size, viewBox, role: "img", "aria-label": panel.title },
    path(`M0 0V${height}H${width}`, "currentColor", 1, { opacity: 0.5 }),
    ...xTicks.map(([x, name]) => text(across(x), height + 16, name)),
    ...thinned(axes.ticks[1], height, 15).map(([y, name]) => text(-5, down(y) + 4, name, "end")),
    text(width / 2, height + 34, axes.labels[0]),
    text(-height / 2, 11 - left, axes.labels[1], "middle", { transform: "rotate(-90)" }),
    element("svg:svg", { width, height }, ...marks));
  return element("div", { class: "nf-panel", style: `width: ${room.width}px` },
    box("heading", panel.title), svg);
}

function drawLegend(content, entries) {
  const distinct = new Map(entries.map((entry) => [String(entry), entry]));
  return [...distinct.values()].map(([name, index, shape]) => element("span", {},
    element("i", { class: `nf-${shape}`, style: `color: ${paint(content, index)}` }), name));
}

function drawGallery({ pool }, { title, columns, tiles }) {
  const cells = tiles.map(([image, caption, wrong]) =>
    element("div", { class: wrong ? "nf-tile nf-wrong" : "nf-tile" },
      element("img", { src: pool[image], alt: wrong ? "a picture, misclassified" : "a picture" }),
      element("div", {}, caption)));
  const style = `--columns: ${Math.min(columns, 10)}`;
  return box("gallery", box("heading", title), element("div", { class: "nf-tiles", style }, ...cells));
}

// Returns show(content, frame). Marks glide from where they stand to their new places.
function stage(root) {
  const [readout, panels, legend, galleries] = ["readout", "panels", "legend", "galleries"]
    .map((name) => root.appendChild(box(name)));
  readout.setAttribute("aria-live", "polite");
  let now = [], request = 0, shown = null, room = null;

  const drawPanels = () => panels.replaceChildren(...shown.frame.panels.map((panel, p) =>
    drawPanel(shown.content, panel, now[p], room)));

  // Lower the panels until they share the screen with the controls above them.
  function fit() {
    const count = shown.frame.panels.length, width = panels.clientWidth || 2 * WIDEST;
    const columns = Math.max(1, Math.min(count, Math.floor(width / NARROWEST)));
    const screenful = (window === parent ? innerHeight : screen.availHeight) - PAGE_HEADER;
    const top = () => root.querySelector(".nf-controls").getBoundingClientRect().top;
    room = { width: Math.min(WIDEST, Math.floor(width / columns)), height: WIDEST };
    drawPanels();
    while (room.height > LOWEST && galleries.getBoundingClientRect().bottom - top() > screenful) {
      room.height -= 16;
      drawPanels();
    }
  }
  whenWidthChanges(root, fit);

  return (content, frame) => {
    shown = { content, frame };
    readout.replaceChildren(...frame.readout.map(([name, value]) => reading(name, value)));
    legend.replaceChildren(
      ...drawLegend(content, frame.panels.flatMap(({ axes }) => content.pool[axes].legend)));
    galleries.replaceChildren(...frame.galleries.map((id) => drawGallery(content, content.pool[id])));
    const from = now, began = performance.now();
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const step = () => {
      const t = still ? 1 : Math.min(1, (performance.now() - began + 16) / GLIDE_MS);
      now = frame.panels.map((panel, p) => panel.marks.map(([, id], m) => {
        const start = from[p]?.[m], end = content.pool[id];
        if (t === 1 || start?.length !== end.length) return end;
        return end.map((value, i) => start[i] + (value - start[i]) * t * (2 - t));
      }));
      if (room) drawPanels();
      else fit();
      if (t < 1) request = requestAnimationFrame(step);
    };
    cancelAnimationFrame(request);
    step();
  };
}
