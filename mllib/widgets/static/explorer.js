// The sliders of an explorer. Each combination of their positions picks one finished frame.

// Returns load(content). The static page calls it once, and a live widget on every change.
function mount(el) {
  const title = element("div", { class: "nf-title" });
  const controls = element("div", { class: "nf-controls" });
  const root = element("div", { class: "nf-widget nf-explorer" }, title, controls);
  const show = stage(root);
  el.replaceChildren(root);
  let inputs = [];

  return (content) => {
    const outputs = content.controls.map(() => element("output", { "aria-hidden": "true" }));
    inputs = content.controls.map(({ label, values, start, moved }, i) => element("input", {
      type: "range", min: 0, max: values.length - 1, step: 1, "aria-label": label,
      value: moved ? start : inputs[i]?.value ?? start,
    }));
    const update = () => {
      let index = 0;
      content.controls.forEach(({ values }, i) => {
        outputs[i].textContent = values[inputs[i].value];
        inputs[i].setAttribute("aria-valuetext", values[inputs[i].value]);
        index = index * values.length + Number(inputs[i].value);
      });
      show(content, content.frames[index]);
    };
    title.textContent = content.title;
    controls.replaceChildren(...content.controls.map(({ label }, i) =>
      element("label", {}, element("span", {}, label), inputs[i], outputs[i])));
    controls.oninput = update;
    controls.onkeydown = (event) => {  // the book turns its pages on the arrow keys
      if (event.key.startsWith("Arrow")) event.stopPropagation();
    };
    update();
  };
}

export default {
  render({ model, el }) {
    const load = mount(el), refresh = () => load(JSON.parse(model.get("content")));
    model.on("change:content", refresh);
    refresh();
  },
};
