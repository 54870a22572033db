
// The playground's worker. It plays each scenario that the page sends, and says when it starts, as loading does not count towards a run's time.

async function loadSimulator() {
  const response = await fetch("rabbitsim.wasm");
  if (!response.ok) throw new Error(`rabbitsim.wasm gave the status ${response.status}`);
  // Not instantiateStreaming, which needs a host that knows the file's media type.
  const go = new Go(), { instance } = await WebAssembly.instantiate(await response.arrayBuffer(), go.importObject);
  go.run(instance);
}

/** @type {Promise<void> | undefined} */
let loaded;

/** @param {MessageEvent<{name: string, source: string}>} e */
onmessage = async ({ data: { name, source } }) => {
  try {
    await (loaded ??= loadSimulator());
    postMessage({ started: true });
    postMessage({ answer: play(name, source) });
  } catch (e) {
    postMessage({ failure: `The simulator could not run: ${e}` });
  }
};
