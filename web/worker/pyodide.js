// Starts Pyodide from bytes that the page has fetched.

// Pyodide insists on fetching its own files. It gets this address, and a `fetch` that knows it.
const INDEX = "https://pyodide.invalid/";
const TYPES = { "pyodide.asm.wasm": "application/wasm", "python_stdlib.zip": "application/zip" };

/**
 * @param {(path: string) => Promise<Uint8Array<ArrayBuffer>>} read
 * @param {(path: string) => Promise<any>} load
 * @returns {Promise<import("pyodide").PyodideAPI>}
 */
export async function loadPython(read, load) {
  const responses = Object.entries(TYPES).map(async ([name, type]) => {
    const response = new Response(await read(`pyodide/${name}`), { headers: { "Content-Type": type } });
    return /** @type {const} */ ([INDEX + name, response]);
  });
  // Pyodide would wait for ever for a file that fails to load, so they are all here first.
  const [{ loadPyodide }, { default: createModule }, ...files] = await Promise.all([
    load("pyodide/pyodide.js"),
    load("pyodide/pyodide.asm.js"),
    ...responses,
  ]);
  const { fetch } = self;
  const { instantiateStreaming } = WebAssembly;
  try {
    return await new Promise((resolve, reject) => {
      self.fetch = async (url, options) => new Map(files).get(String(url)) ?? fetch(url, options);
      // It also keeps quiet about a module that does not compile, as under a policy without 'wasm-unsafe-eval'.
      WebAssembly.instantiateStreaming = (...args) => {
        const instance = instantiateStreaming(...args);
        instance.catch((error) => reject(new Error(`Could not start Pyodide: ${error.message}`)));
        return instance;
      };
      /** @type {any} */
      let api;
      // The site has none of the packages of Pyodide's distribution, and so no use for its list of them.
      const lockFileContents = {
        packages: {},
        get info() {
          return { abi_version: api.abiVersion };
        },
      };
      const createPyodideModule = (/** @type {any} */ settings) => ((api = settings.API), createModule(settings));
      loadPyodide({ indexURL: INDEX, lockFileContents, createPyodideModule }).then(resolve, reject);
    });
  } finally {
    self.fetch = fetch;
    WebAssembly.instantiateStreaming = instantiateStreaming;
  }
}
