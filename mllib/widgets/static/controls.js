// Sliders and choices. Each returns its row, and calls `changed` with every new value.

function slider(label, { steps, at, name }, changed) {
  const input = element("input", {
    type: "range", min: 0, max: steps, step: 1, value: at, "aria-label": label,
    autocomplete: "off",  // or Back would restore the thumb without its picture
  });
  const shown = box("value"), show = (position) => {
    shown.textContent = name(position);
    input.setAttribute("aria-valuetext", name(position));
  };
  const commit = () => {
    if (input.valueAsNumber === at) return;
    show(at = input.valueAsNumber);
    changed(at);
  };

  // A finger that lands on a slider may be about to scroll. Wait until it slides or lifts.
  let landed = null, scrolling = false;
  input.onpointerdown = ({ pointerType, clientX }) => {
    landed = pointerType === "mouse" ? null : clientX;
    scrolling = false;
  };
  input.onpointermove = ({ clientX }) => {
    if (landed !== null && Math.abs(clientX - landed) > 8) input.onpointerup();
  };
  input.onpointerup = () => { landed = null; commit(); };
  input.onpointercancel = () => { scrolling = landed !== null; landed = null; input.value = at; };
  input.addEventListener("touchend", () => setTimeout(() => { scrolling = false; }));
  input.onkeydown = () => { scrolling = false; };
  input.oninput = () => {
    if (scrolling) input.value = at;
    else if (landed === null) commit();
  };
  show(at);
  return box("control", element("span", {}, label), input, shown);
}

// A slider over any number from low to high, in equal ratios.
function dial({ label, low, high, start }, changed) {
  const steps = 400, at = Math.round(steps * Math.log(start / low) / Math.log(high / low));
  const value = (position) =>
    position === at ? start : Number(digits(low * (high / low) ** (position / steps)));
  return slider(label, { steps, at, name: (p) => digits(value(p)) }, (p) => changed(value(p)));
}

function choice(label, words, at, changed) {
  const name = `nf-${Math.random()}`;
  const options = words.map((word, i) => element("label", {},
    Object.assign(element("input", { type: "radio", name, autocomplete: "off" }),
      { checked: i === at, onchange: () => changed(i) }),
    word));
  const group = element("div", { class: "nf-choice", role: "radiogroup", "aria-label": label }, ...options);
  return box("control", element("span", {}, label), group);
}
