// An explorer. Each combination of its controls' positions picks one finished frame.

// A box that asks the kernel for one more value of a slider.
function valueBox({ name, label, values, start }, host, status) {
  const field = element("input", {
    type: "number", step: "any", value: values[start], "aria-label": `Another ${label}`,
  });
  const compute = button("Compute", async () => {
    const wanted = `${label} = ${field.value}`;
    if (Number.isNaN(field.valueAsNumber)) return status.replaceChildren("Type a number first.");
    compute.disabled = true;
    status.textContent = `Computing ${wanted} …`;
    try {
      await host.ask("add", { name, value: field.valueAsNumber }, (bar) =>
        status.replaceChildren(`Computing ${wanted} …`, box("progress", bar)));
      status.textContent = `Added ${wanted} to the slider.`;
    } catch (error) {
      status.textContent = `Could not compute ${wanted}: ${error.message}`;
    }
    compute.disabled = false;
  });
  field.onkeydown = ({ key }) => { if (key === "Enter") compute.click(); };
  return box("buttons", element("span", {}, label), field, compute);
}

function explorer(root, host) {
  const [title, controls] = ["title", "controls"].map((name) => root.appendChild(box(name)));
  const show = stage(root), status = element("div", { role: "status" });
  const boxes = root.appendChild(box("boxes"));
  host.watch(() => { boxes.hidden = !host.kernel(); });
  const positions = [];

  return (content) => {
    const update = () => show(content, content.frames[
      content.controls.reduce((index, { values }, i) => index * values.length + positions[i], 0)]);
    title.textContent = content.title;
    root.setAttribute("aria-label", content.title || "Explorer");
    controls.replaceChildren(...content.controls.map(({ label, values, start, numeric, moved }, i) => {
      const at = positions[i] = moved ? start : positions[i] ?? start;
      const changed = (position) => { positions[i] = position; update(); };
      if (!numeric) return choice(label, values, at, changed);
      return slider(label, { steps: values.length - 1, at, name: (p) => values[p] }, changed);
    }));
    if (!boxes.firstChild) {
      const live = content.controls.filter((control) => control.live);
      boxes.append(...live.map((control) => valueBox(control, host, status)), status);
    }
    update();
  };
}
