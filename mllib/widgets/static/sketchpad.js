// The sketchpad: a pen, and a list of what has been taught. sketchpad.py reads the drawings.

const SIDE = 220, FADE_MS = 3000, LONGEST_NAME = 40;
const inked = (strokes) => strokes.map((stroke) => `M${stroke.join("L")}h0`).join("");

function thumbnail(strokes) {
  const [xs, ys] = [0, 1].map((axis) => strokes.flat().map((point) => point[axis]));
  const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
  const side = 1.3 * Math.max(right - left, bottom - top) || 1;
  const viewBox = [(left + right - side) / 2, (top + bottom - side) / 2, side, side].join(" ");
  return element("svg:svg", { viewBox, "aria-hidden": "true" },
    path(inked(strokes), "currentColor", side / 18));
}

// The pad calls `lifted` after each stroke. Its ink fades after a pause, and is then drawn over.
function pen(touched, lifted) {
  const ink = path("", "currentColor", 7);
  const node = element("svg:svg", {
    class: "nf-pad", viewBox: `0 0 ${SIDE} ${SIDE}`, role: "img", "aria-label": "Drawing area",
  }, ink);
  let strokes = [], replaced = [], finger = null, timer = 0;
  const set = (next) => {
    clearTimeout(timer);
    node.classList.remove("nf-faded");
    ink.setAttribute("d", inked(strokes = next));
  };
  const extend = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(node.getScreenCTM().inverse());
    strokes.at(-1).push([x, y].map((value) => Math.round(Math.max(0, Math.min(SIDE, value)))));
    set(strokes);
  };
  node.onpointerdown = (event) => {
    if (finger !== null || event.button) return;
    node.setPointerCapture(finger = event.pointerId);
    const afresh = node.classList.contains("nf-faded");
    if (afresh) replaced = strokes;
    strokes = [...(afresh ? [] : strokes), []];
    extend(event);
    touched();
  };
  node.onpointermove = (event) => { if (event.pointerId === finger) extend(event); };
  node.onpointerup = node.onpointercancel = (event) => {
    if (event.pointerId !== finger) return;
    finger = null;
    lifted();
  };
  node.addEventListener("nf-moved", () => { if (finger !== null) node.setPointerCapture(finger); });
  return {
    node,
    strokes: () => strokes,
    clear: () => { finger = null; replaced = []; set([]); },
    undo: () => {
      finger = null;
      set(strokes.length > 1 ? strokes.slice(0, -1) : replaced.splice(0));
    },
    fadeSoon: () => {
      clearTimeout(timer);
      if (finger === null) timer = setTimeout(() => node.classList.add("nf-faded"), FADE_MS);
    },
  };
}

function sketchpad(root, host) {
  const me = `${Math.random()}`, embeddings = new WeakMap();
  let examples = [], distances = new Map(), portable = false, idle = "";
  const classes = () => [...new Set(examples.map(({ name }) => name))];
  const status = element("div", { role: "status", class: "nf-message" });
  const say = (words) => { status.textContent = words; };
  const ask = (name, inputs) => host.ask(name, inputs, say, portable);

  async function embedding(strokes) {
    const lines = strokes.flatMap((stroke) => stroke.map((point, i) => [stroke[i - 1] ?? point, point]));
    return Array.from((await ask("sketchpad-read", { lines: tensor(lines) })).z.data);
  }
  async function support(known) {
    for (const { strokes } of known)
      if (!embeddings.has(strokes)) embeddings.set(strokes, await embedding(strokes));
    return known.map(({ strokes }) => embeddings.get(strokes));
  }

  const read = latest(async () => {
    const strokes = pad.strokes(), known = examples, names = classes();
    try {
      const rows = await support(known), found = new Map();
      if (strokes.length && known.length) {
        const member = names.map((name) => known.map((example) => +(example.name === name)));
        const query = tensor([await embedding(strokes)]);
        const { distance } = await ask("sketchpad-compare", { support: tensor(rows), member: tensor(member), query });
        names.forEach((name, c) => found.set(name, distance.data[c]));
      }
      if (strokes !== pad.strokes() || known !== examples) return;  // a newer reading will follow
      distances = found;
      const ranked = [...found.keys()].sort((a, b) => found.get(a) - found.get(b));
      const best = ranked.slice(0, 2).map((name) => `“${name}”`).join(", then ");
      say(best ? `Best match: ${best}.` : idle);
      if (best) pad.fadeSoon();
      list();
    } catch (error) {
      say(error.message);
    }
  });
  const pad = pen(() => support(examples).catch(() => {}), read);

  function keep(next, news) {
    examples = next;
    distances = new Map();
    say(idle = news);
    list();
    if (host.kernel()) host.ask("keep", { examples, edit: me }).catch((error) => say(error.message));
    read();
  }

  const nameBox = (value, label) => element("input", {
    type: "text", value, placeholder: "Name", "aria-label": label, maxlength: LONGEST_NAME,
    autocomplete: "off", enterkeyhint: "done",
  });
  const name = nameBox("", "Name");
  function teach({ detail = 0 } = {}) {
    const strokes = pad.strokes(), called = name.value.trim();
    if (detail > 1) return;  // the second half of a double click
    if (!strokes.length) return say("Draw something first.");
    if (!called) return say("Give your character a name first."), name.focus();
    pad.clear();
    name.value = "";
    keep([...examples, { name: called, strokes }], `Learned “${called}”. Now draw it again.`);
  }
  name.onkeydown = ({ key, isComposing }) => { if (key === "Enter" && !isComposing) teach(); };

  function renaming(label, old) {
    const field = nameBox(old, `New name for ${old}`);
    const finish = (wanted) => {
      field.onblur = null;
      if (!wanted || wanted === old) return list();
      keep(examples.map((x) => x.name === old ? { ...x, name: wanted } : x), `“${old}” is now “${wanted}”.`);
    };
    field.onblur = () => finish(field.value.trim());
    field.onkeydown = ({ key, isComposing }) => {
      if (isComposing || !["Enter", "Escape"].includes(key)) return;
      finish(key === "Enter" ? field.value.trim() : "");
      name.focus({ preventScroll: true });
    };
    label.replaceWith(field);
    field.focus();
    field.select();
  }

  const rows = box("classes");
  function list() {
    if (rows.querySelector("input")?.onblur) return;  // a name is being typed
    const [nearest, farthest] = [Math.min, Math.max].map((pick) => pick(...distances.values()));
    rows.replaceChildren(...classes().map((called) => {
      const label = button([unseen("Rename "), called], () => renaming(label, called), { title: "Rename" });
      const shots = examples.filter((example) => example.name === called).map((example, i) => button(
        [thumbnail(example.strokes), unseen(`Remove example ${i + 1} of ${called}`)],
        () => keep(examples.filter((x) => x !== example), `Removed an example of “${called}”.`),
        { class: "nf-example", title: "Remove this example" }));
      const distance = distances.get(called), known = distance !== undefined;
      const bar = element("i", { style: `width: ${known ? 100 * distance / (farthest || 1) : 0}%` });
      return box(distance === nearest ? "class nf-best" : "class",
        box("examples", ...shots), label, box("distance", bar), box("value", known ? distance.toFixed(2) : ""));
    }));
  }

  const redo = (change) => () => { change(); read(); };
  root.setAttribute("aria-label", "Sketchpad");
  root.append(
    box("desk", box("paper", pad.node, box("tools", button("Undo", redo(pad.undo)), button("Clear", redo(pad.clear)))),
      box("buttons", name, button("Teach", teach))),
    box("memory", status, rows,
      box("hint", "A shorter bar is a nearer prototype. Press a name to change it, or a picture to remove it.")));

  return (content) => {
    if (content.edit === me) return;
    ({ examples, portable } = content);
    distances = new Map();
    say(idle = examples.length ? "Draw one of these, or invent a character and teach it."
      : "Draw a character, name it, and press Teach.");
    list();
  };
}
