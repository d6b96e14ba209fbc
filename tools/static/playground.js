// The playground: deals batches, and draws. Each step and score comes from playground.py's graphs.

const BATCHES = [8, 16, 32, 64, 128], DIGITS = [...Array(10).keys()];
const RATE = { label: "learning rate", low: 1e-4, high: 1 };
const LOOK_MS = 60, LAST_STEP = 20000, CURVE_POINTS = 200;
const playgroundData = once(() => fetched("playground"));
const percent = (share) => `${(100 * share).toFixed(0)}%`;

// Every run deals from the same stream of random numbers, so that two can be compared.
function dealer({ x, y }) {
  const byDigit = DIGITS.map((digit) => x.filter((_, i) => y[i] === digit));
  let seed = 1;
  const pick = (list) => list[(seed = (seed * 48271) % 2147483647) % list.length];
  return (batch, seen) => {
    const labels = Array.from({ length: batch / 2 }, () => pick(seen)).flatMap((digit) => [digit, digit]);
    const pixels = new Float32Array(64 * batch);
    labels.forEach((digit, i) => pixels.set(pick(byDigit[digit]), 64 * i));
    return {
      x: { dims: [batch / 2, 2, 64], data: pixels.map((level) => level / 16) },
      y: { dims: [batch / 2, 2], data: labels },
    };
  };
}

// One network in training. `settings` may change between any two steps.
function learner(settings, data, content, ask) {
  const { weights, shown } = data, deal = dealer(data.train), zeros = weights.map(() => 0);
  const view = { x: tensor(shown.x.map((row) => row.map((level) => level / 16))), y: tensor(shown.y) };
  view.x.data = Float32Array.from(view.x.data);
  let state = tensor([weights, zeros, zeros]);
  const losses = [];
  return {
    losses,
    async step() {
      const seen = DIGITS.filter((digit) => !settings.hidden.includes(digit));
      const { next, value } = await ask(`playground-${settings.loss}`, {
        state, count: tensor(losses.length + 1), ...deal(settings.batch, seen),
        setting: tensor(settings.setting), rate: tensor(settings.rate),
      });
      state = next;
      losses.push(value.data[0]);
    },
    look: () => ask("playground-look", {
      state, ...view, seen: tensor(shown.y.map((digit) => +!settings.hidden.includes(digit))),
      by_direction: tensor(+content.losses[settings.loss].byDirection),
    }),
  };
}

function lossControls(settings, content, changed) {
  const names = Object.keys(content.losses), family = (name) => name.replace(/^triplet-.*/, "triplet");
  const menu = element("select", { "aria-label": "loss", autocomplete: "off" },
    ...[...new Set(names.map(family))].map((name) => element("option", {}, name)));
  const minings = names.filter((name) => family(name) === "triplet"), details = box("controls");
  const fill = () => {
    const loss = content.losses[settings.loss];
    const start = settings.setting ??= loss.start, low = Math.min(loss.low, start);
    details.replaceChildren(dial({ ...loss, low, start }, (value) => { settings.setting = value; }));
    if (minings.includes(settings.loss))
      details.append(choice("mining", minings.map((name) => name.split("-")[1]),
        minings.indexOf(settings.loss), (i) => { settings.loss = minings[i]; }));
  };
  menu.value = family(settings.loss);
  menu.onchange = () => {
    Object.assign(settings, { loss: names.find((name) => family(name) === menu.value), setting: null });
    fill();
    changed();
  };
  fill();
  return [box("control", element("span", {}, "loss"), menu), details];
}

function runControls(settings, content, changed) {
  const boxes = DIGITS.map((digit) => Object.assign(
    element("input", { type: "checkbox", autocomplete: "off" }), { checked: settings.hidden.includes(digit) }));
  const hold = element("div", { class: "nf-choice nf-digits", role: "group", "aria-label": "hold out" },
    ...boxes.map((input, digit) => element("label", {}, input, `${digit}`)));
  hold.onchange = ({ target }) => {
    if (boxes.filter(({ checked }) => !checked).length < 2) target.checked = false;  // contrast needs two
    settings.hidden = DIGITS.filter((digit) => boxes[digit].checked);
    changed();
  };
  const sizes = { steps: BATCHES.length - 1, at: BATCHES.indexOf(settings.batch), name: (i) => BATCHES[i] };
  return box("settings", ...lossControls(settings, content, changed),
    slider("batch", sizes, (i) => { settings.batch = BATCHES[i]; }),
    dial({ ...RATE, start: settings.rate }, (value) => { settings.rate = value; }),
    box("control", element("span", {}, "hold out"), hold));
}

// The embedding of the digits that no run trains on, with its scores and its loss curve.
function runPicture(title, settings, content) {
  const canvas = element("canvas", { role: "img", "aria-label": `The embedding of ${title}` });
  const curve = path("", "var(--accent)", 1.5, { "vector-effect": "non-scaling-stroke" });
  const chart = element("svg:svg", {
    class: "nf-curve", viewBox: `0 0 ${CURVE_POINTS} 28`, preserveAspectRatio: "none", role: "img",
    "aria-label": "The loss so far",
  }, curve);
  const readout = box("readout");
  const write = (loss = "–", radius = "–", seen = "–", unseenDigits = "–") => readout.replaceChildren(
    reading("loss", loss), reading("radius", radius), reading("recall@1", seen),
    ...settings.hidden.length ? [reading("held out", unseenDigits)] : []);
  let reach = 0;

  function scatter(points, labels) {
    const side = canvas.clientWidth, pen = canvas.getContext("2d");
    canvas.width = canvas.height = side * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const middle = [0, 1].map((axis) => content.losses[settings.loss].byDirection ? 0
      : (Math.min(...points.map((p) => p[axis])) + Math.max(...points.map((p) => p[axis]))) / 2);
    // The view follows the cloud, but never zooms in on a collapse.
    const needed = 1.08 * Math.max(0.3, ...points.flatMap((p) => p.map((x, axis) => Math.abs(x - middle[axis]))));
    reach = Math.max(needed, 0.9 * reach || 0);
    Object.assign(pen, { font: "bold 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    const ink = getComputedStyle(canvas).color;
    for (const held of [false, true]) points.forEach(([x, y], i) => {
      if (settings.hidden.includes(labels[i]) !== held) return;
      pen.fillStyle = held ? ink : content.palette[labels[i]];
      pen.fillText(labels[i], side / 2 * (1 + (x - middle[0]) / reach), side / 2 * (1 - (y - middle[1]) / reach));
    });
  }

  function draw({ z, recall, radius }, losses, labels) {
    scatter(rowsOf(z), labels);
    const stretch = Math.ceil(losses.length / CURVE_POINTS), means = [];
    const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
    for (let i = 0; i < losses.length; i += stretch) means.push(mean(losses.slice(i, i + stretch)));
    const top = Math.max(...means.filter(Number.isFinite)) || 1;
    const line = means.map((x, i) => [i * CURVE_POINTS / means.length, Number.isFinite(x) ? 28 - 26 * x / top : 0]);
    curve.setAttribute("d", line.length ? `M${line.join("L")}` : "");
    write(losses.length ? digits(mean(losses.slice(-20))) : "–", digits(radius.data[0]),
      percent(recall.data[0]), percent(recall.data[1]));
  }
  write();
  return { node: box("picture", box("heading", title), canvas, chart, readout), draw };
}

VIEWS.playground = (root, host) => (content) => {
  const status = element("div", { role: "status", class: "nf-hint" }), counter = box("count");
  const [pictures, tabs, panels] = ["pictures", "tabs", "runs"].map((name) => box(name));
  const ask = (name, inputs) => host.ask(name, inputs, (news) => { status.textContent = news; });
  let runs = [], training = false, started = false, lastLook = 0;

  const advance = latest(async () => {
    const current = runs;
    try {
      const data = await playgroundData();
      for (const run of current) run.learner ??= learner(run.settings, data, content, ask);
      while (training && current === runs && performance.now() - lastLook < LOOK_MS)
        await Promise.all(current.map((run) => run.learner.step()));
      for (const run of current) run.picture.draw(await run.learner.look(), run.learner.losses, data.shown.y);
      lastLook = performance.now();
      if (current !== runs) return;
      const { length } = current[0].learner.losses;
      counter.replaceChildren(reading("step", length.toLocaleString("en")));
      status.textContent = "";
      if (current.some((run) => Number.isNaN(run.learner.losses.at(-1))))
        throw new Error("The loss is NaN. Lower the learning rate, and start again.");
      if (length >= LAST_STEP) throw new Error("That is enough steps. Start again to see more.");
      if (training) advance();
    } catch (error) {
      status.textContent = error.message;
      train(false);
    }
  });
  function train(on) {
    training = on;
    go.textContent = on ? "Pause" : "Train";
    if (on) started = true, advance();
  }

  function arrange(list) {
    const redraw = () => { if (started) advance(); };
    runs = list.map((given, i) => {
      const settings = structuredClone(given), title = list.length > 1 ? `run ${"AB"[i]}` : "the run";
      const controls = runControls(settings, content, redraw);
      controls.setAttribute("role", "group");
      controls.setAttribute("aria-label", `Settings of ${title}`);
      return { settings, controls, picture: runPicture(title, settings, content) };
    });
    root.dataset.runs = runs.length;
    root.dataset.editing = 0;
    second.checked = runs.length > 1;
    pictures.replaceChildren(...runs.map((run) => run.picture.node));
    panels.replaceChildren(...runs.map((run) => run.controls));
    tabs.replaceChildren(choice("settings of", ["run A", "run B"], 0, (i) => { root.dataset.editing = i; }));
    counter.replaceChildren(reading("step", "0"));
    redraw();
  }

  const go = button("Train", () => train(!training), { class: "nf-main" });
  const again = button("Start again", () => arrange(runs.map((run) => run.settings)));
  const second = element("input", { type: "checkbox", autocomplete: "off" });
  second.onchange = () => arrange(Array(second.checked ? 2 : 1).fill(runs[0].settings));
  const presets = element("select", { "aria-label": "preset", autocomplete: "off" },
    ...Object.keys(content.presets).map((name) => element("option", { value: name }, name.replaceAll("-", " "))));
  presets.onchange = () => arrange(content.presets[presets.value]);

  // A link to a heading below the playground loads the preset of that name.
  function follow() {
    const name = location.hash.slice(1);
    if (!Object.hasOwn(content.presets, name)) return;
    arrange(content.presets[presets.value = name]);
    requestAnimationFrame(() => root.scrollIntoView({ behavior: "instant" }));
  }
  root.setAttribute("aria-label", "Playground");
  root.append(box("buttons", go, again, counter, presets, element("label", {}, second, " two runs")),
    status, pictures, tabs, panels);
  status.textContent = "Press Train.";
  presets.onchange();
  addEventListener("hashchange", follow);
  addEventListener("load", follow);
};
