// Brings each <near-and-far> element to life, and finds it something to compute with:
// the kernel that made it or, on a page of the book, the runtime in compute.js.

const VIEWS = { explorer, forces, sketchpad };
const shared = (globalThis.nearAndFar ??= { kernels: new Map(), roots: new Map(), news: new EventTarget() });

function mount(parent, content, key) {
  const root = element("div", {
    class: `nf-widget nf-${content.kind} mathjax_ignore tex2jax_ignore`, role: "group",
    "data-lm-suppress-shortcuts": "true",  // or JupyterLab would take the keys for its own
  });
  root.onkeydown = (event) => {  // and the book turns its pages on the arrow keys
    if (event.key.startsWith("Arrow")) event.stopPropagation();
  };
  parent.replaceChildren(element("style", {}, STYLE), root);
  const kernel = () => shared.kernels.get(key);
  const watch = (react) => { shared.news.addEventListener(`kernel ${key}`, react); react(); };
  const ask = async (name, inputs, onProgress, portable = true) => {
    const compute = kernel() ?? (portable && shared.compute);
    if (!compute) throw new Error("Run this cell, in Colab or JupyterLab, to make it compute.");
    return compute(name, inputs, onProgress);
  };
  const load = VIEWS[content.kind](root, { ask, kernel, watch });
  shared.news.addEventListener(`content ${key}`, ({ detail }) => load(detail));
  load(content);
  return root;
}

// JupyterLab draws an output afresh when Python rewrites it. Keep the view that the reader is using.
function adopt(parent, key) {
  const kept = shared.roots.get(key);
  if (!kept || kept.root.isConnected || !shared.kernels.has(key)) return false;
  parent.replaceChildren(element("style", {}, STYLE), kept.root);
  if (document.activeElement === document.body) kept.focused?.focus({ preventScroll: true });
  kept.root.querySelector(".nf-pad")?.dispatchEvent(new Event("nf-moved"));
  return true;
}

class Stored extends HTMLElement {
  connectedCallback() {
    const stored = this.querySelector("script"), key = this.getAttribute("kernel");
    if (!stored || adopt(this, key)) return;
    const kept = { root: mount(this, JSON.parse(stored.textContent), key) };
    kept.root.addEventListener("focusin", ({ target }) => { kept.focused = target; });
    if (key) shared.roots.set(key, kept);
  }
}
const start = () => customElements.get("near-and-far") || customElements.define("near-and-far", Stored);
queueMicrotask(start);  // once a page has added views of its own

const ANYWIDGET = {
  initialize({ model }) {
    const key = model.get("key"), waiting = new Map();
    const tell = (what, detail) => shared.news.dispatchEvent(new CustomEvent(`${what} ${key}`, { detail }));
    const disconnect = () => {
      shared.kernels.delete(key);
      for (const { reject } of waiting.values()) reject(new Error("The kernel has stopped."));
      tell("kernel");
    };
    model.on("msg:custom", ({ id, progress, error, result }) => {
      const request = waiting.get(id);
      if (progress) return request?.onProgress?.(progress);
      waiting.delete(id);
      if (error) request?.reject(new Error(error));
      else request?.resolve(result);
    });
    model.on("change:content", () => tell("content", model.get("content")));
    model.on("comm_live_update", disconnect);
    shared.kernels.set(key, (name, inputs, onProgress) => new Promise((resolve, reject) => {
      const id = `${Math.random()}`;
      waiting.set(id, { resolve, reject, onProgress });
      model.send({ id, name, inputs });
    }));
    tell("kernel");
    return disconnect;
  },
  render({ model, el }) {
    mount(el, model.get("content"), model.get("key"));
  },
};
