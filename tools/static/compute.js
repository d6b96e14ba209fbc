// Runs mllib's exported graphs in a worker, so that scrolling never waits for them.
// Nothing is loaded until it is first needed. Files come as scripts, since file:// allows no fetch.

const FOLDER = new URL("compute/", document.currentScript.src), arrivals = new Map();
const once = (make, made = new Map()) => (key) => {
  if (!made.has(key)) made.set(key, make(key).catch((error) => { made.delete(key); throw error; }));
  return made.get(key);
};

shared.arrived = (name, content) => arrivals.get(name)(content);
const fetched = (name) => new Promise((resolve, reject) => {
  if (!BUILT_WITH_NODE) throw new Error(NO_NODE);
  const script = element("script", { src: new URL(`${name}.js?v=${EDITION}`, FOLDER) });
  arrivals.set(name, resolve);
  script.onload = () => script.remove();
  script.onerror = () => reject(new Error("The page could not load what it computes with. Try again."));
  document.head.append(script);
});

function inWorker() {
  const unzipped = async (base64) => {
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  };
  let ort = null, queue = Promise.resolve();
  const sessions = {}, jobs = {
    async start({ script, wasm }) {
      ort = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
      Object.assign(ort.env.wasm, { numThreads: 1, wasmBinary: await unzipped(wasm) });
    },
    async open({ name, graph }) {
      sessions[name] = await ort.InferenceSession.create(await unzipped(graph), { logSeverityLevel: 3 });
    },
    async run({ name, inputs }) {
      const mapped = (tensors, each) =>
        Object.fromEntries(Object.entries(tensors).map(([key, x]) => [key, each(x)]));
      const feeds = mapped(inputs, ({ data, dims }) => new ort.Tensor(new Float32Array(data), dims));
      return mapped(await sessions[name].run(feeds), ({ data, dims }) => ({ data, dims }));
    },
  };
  onmessage = ({ data: [id, job, given] }) => {
    queue = queue.then(() => jobs[job](given)).then(
      (result) => postMessage([id, result]), (error) => postMessage([id, null, String(error)]));
  };
}

const worker = once(async () => {
  const runtime = await fetched("runtime"), waiting = new Map();
  const thread = new Worker(URL.createObjectURL(new Blob([`(${inWorker})()`], { type: "text/javascript" })));
  let count = 0;
  thread.onmessage = ({ data: [id, result, error] }) => {
    if (error) waiting.get(id).reject(new Error(`This browser could not compute it (${error}).`));
    else waiting.get(id).resolve(result);
    waiting.delete(id);
  };
  const call = (job, given) => new Promise((resolve, reject) => {
    waiting.set(++count, { resolve, reject });
    thread.postMessage([count, job, given]);
  });
  await call("start", runtime);
  return call;
});

const ready = new Set(), session = once(async (name) => {
  const [call, graph] = await Promise.all([worker(), fetched(name)]);
  await call("open", { name, graph });
  ready.add(name);
  return call;
});

shared.compute = async (name, inputs, onProgress) => {
  if (!ready.has(name)) onProgress?.("Getting ready …");
  return (await session(name))("run", { name, inputs });
};
