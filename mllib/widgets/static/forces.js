// A force field. The loss, its gradient and each step downhill come from forces.py.

const FIELD = 320, REACH = 1.6, NUDGE = 0.05, MOST_STEPS = 1500;
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

function forces(root, host) {
  return (content) => {
    const { labels, graphs } = content, variants = Object.keys(graphs);
    let variant = variants[0], setting = content.setting.start, found = content.first;
    let points = rowsOf(found.points), chosen = 0, held = null, stepsLeft = 0, edits = 0;
    let reach = REACH;

    const [guides, arrows] = [0, 1].map(() => element("svg:g"));
    const dots = labels.map((label, i) => element("svg:g", {
      class: "nf-point", tabindex: 0, role: "button",
      "aria-label": `Point ${i + 1}, of class ${label + 1}. The arrow keys move it.`,
    }, element("svg:circle", { r: 22, fill: "transparent" }),
      element("svg:circle", { r: 10, style: `fill: ${paint(content, label)}` }),
      text(0, 4.5, String.fromCharCode(65 + label % 26))));
    const viewBox = `${-FIELD / 2} ${-FIELD / 2} ${FIELD} ${FIELD}`;
    const field = element("svg:svg", { class: "nf-field", viewBox }, guides, ...dots, arrows);
    const readout = box("readout"), status = element("div", { role: "status", class: "nf-hint" });

    function draw() {
      if (held === null) reach = Math.max(REACH, ...points.flat().map((x) => 1.1 * Math.abs(x)));
      const scale = FIELD / 2 / reach, place = ([x, y]) => [x * scale, -y * scale];
      const ring = ([cx, cy], radius, dashes) => element("svg:circle", {
        cx, cy, r: radius * scale, class: "nf-guide", "stroke-dasharray": dashes,
      });
      const [near, far] = rowsOf(found.rings)[chosen], centre = place(points[chosen]);
      guides.replaceChildren(ring([0, 0], content.circle ? 1 : 0, "none"),
        ring(centre, near, "none"), ring(centre, far, "5 5"));
      dots.forEach((dot, i) => dot.setAttribute("transform", `translate(${place(points[i])})`));
      const starts = rowsOf(found.points).map(place), tips = rowsOf(found.tips).map(place);
      arrows.replaceChildren(...starts.map(([x, y], i) => {  // each begins at the rim of its dot
        const [dx, dy] = [tips[i][0] - x, tips[i][1] - y], length = Math.hypot(dx, dy);
        const rim = [x + 10 * dx / length, y + 10 * dy / length];
        return path(length > 0.5 ? arrow(rim, [rim[0] + dx, rim[1] + dy]) : "", "currentColor", 2);
      }));
      readout.replaceChildren(reading("loss", digits(found.value.data[0])),
        reading("strongest force", digits(found.strongest.data[0])));
    }

    const run = (steps) => {
      stepsLeft = steps;
      go.textContent = steps ? "Hold" : "Let go";
    };
    const refresh = latest(async () => {
      const asked = edits, inputs = { z: tensor(points), labels: tensor(labels), setting: tensor(setting) };
      try {
        found = await host.ask(graphs[variant], inputs, (news) => { status.textContent = news; });
      } catch (error) {
        status.textContent = error.message;
        return run(0);
      }
      status.textContent = hint;
      if (asked === edits) points = rowsOf(found.points);
      draw();
      if (!stepsLeft || asked !== edits) return;
      run(found.strongest.data[0] > 1e-5 || held !== null ? stepsLeft - 1 : 0);
      points = rowsOf(found.next).map((next, i) => i === held ? points[i] : next);
      await new Promise(requestAnimationFrame);
      refresh();
    });
    const edit = (change) => (...given) => { change(...given); edits++; draw(); refresh(); };

    const move = edit((i, xy) => {
      if (Math.hypot(...xy) > 1e-3 || !content.circle)
        points[i] = xy.map((x) => Math.max(-reach / 1.1, Math.min(reach / 1.1, x)));
    });
    const pointer = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(field.getScreenCTM().inverse());
      return [x, -y].map((value) => value * reach / (FIELD / 2));
    };
    field.onpointerdown = (event) => {
      if (!event.target.closest(".nf-point")) return;
      const [x, y] = pointer(event), gaps = points.map(([a, b]) => Math.hypot(a - x, b - y));
      held = chosen = gaps.indexOf(Math.min(...gaps));
      field.setPointerCapture(event.pointerId);
      move(held, points[held]);
    };
    field.onpointermove = (event) => { if (held !== null) move(held, pointer(event)); };
    field.onpointerup = field.onpointercancel = () => { held = null; };
    // A finger on a point drags it, and one anywhere else scrolls the page.
    field.addEventListener("touchstart", (event) => held === null || event.preventDefault(), { passive: false });
    dots.forEach((dot, i) => dot.addEventListener("keydown", (event) => {
      if (!NUDGES[event.key]) return;
      event.preventDefault();
      move(chosen = i, points[i].map((x, axis) => x + NUDGE * NUDGES[event.key][axis]));
    }));

    const hint = "Drag a point. Each arrow shows the force on one.";
    const go = button("Let go", edit(() => run(stepsLeft ? 0 : MOST_STEPS)));
    const reset = button("Start again", edit(() => { run(0); points = rowsOf(content.first.points); }));
    const controls = box("controls", dial(content.setting, edit((value) => { setting = value; })));
    if (content.choice)
      controls.append(choice(content.choice, variants, 0, edit((i) => { variant = variants[i]; })));
    root.setAttribute("aria-label", "Force field");
    root.append(box("title", content.title), controls, readout, field, box("buttons", go, reset), status);
    status.textContent = hint;
    draw();
  };
}
