// Collects pen strokes and sends them to Python, which answers with a message and a frame.

const SIDE = 220;

export default {
  render({ model, el }) {
    const ink = path("", "#222", 8);
    const pad = element("svg:svg", {
      class: "nf-pad", viewBox: `0 0 ${SIDE} ${SIDE}`, role: "img", "aria-label": "Drawing area",
    }, ink);
    const name = element("input", { type: "text", placeholder: "Name", "aria-label": "Name" });
    const message = element("div", { class: "nf-message", role: "status" });
    let strokes = [], drawing = false, taught = 0;

    const redraw = () => ink.setAttribute("d", strokes.map((s) => `M${s.join("L")}h0`).join(""));
    const clear = () => { strokes = []; redraw(); };
    const extend = ({ clientX, clientY }) => {
      const { left, top, width } = pad.getBoundingClientRect();
      strokes.at(-1).push([(clientX - left) * SIDE / width, (clientY - top) * SIDE / width]);
      redraw();
    };
    pad.onpointerdown = (event) => {
      pad.setPointerCapture(event.pointerId);
      drawing = true;
      strokes.push([]);
      extend(event);
    };
    pad.onpointermove = (event) => drawing && extend(event);
    pad.onpointerup = pad.onpointercancel = () => { drawing = false; };

    const send = (action) => () => {
      if (strokes.length || action === "forget") model.send({ action, name: name.value, strokes });
      else message.textContent = "Draw something first.";
    };
    const actions = {
      Teach: send("teach"), Classify: send("classify"), Clear: clear, "Forget all": send("forget"),
    };
    const buttons = Object.entries(actions).map(([label, onclick]) =>
      Object.assign(element("button", { type: "button" }, label), { onclick }));

    const root = element("div", { class: "nf-widget nf-sketchpad" },
      pad, element("div", { class: "nf-buttons" }, name, ...buttons), message);
    const show = stage(root);
    const refresh = () => {
      const content = model.get("content");
      if (content.taught > taught) { clear(); name.value = ""; }  // only once Python has kept it
      taught = content.taught;
      message.textContent = content.message;
      show(content, content.frames[0]);
    };
    model.on("change:content", refresh);
    el.replaceChildren(root);
    refresh();
  },
};
