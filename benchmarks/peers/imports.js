// Times imports in a second, fresh Pyodide that has the first one's sources and none of its bytecode.

import { IN_NODE } from "./trial.js";

const PYODIDE = new URL("../pyodide-dist/", import.meta.url);
const EMPTY_ZIP = "data:application/zip;base64,UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA==";

function copySources(from, to, folder) {
  to.mkdirTree(folder);
  for (const name of from.readdir(folder)) {
    if ([".", "..", "__pycache__"].includes(name)) continue;
    const path = `${folder}/${name}`;
    if (from.isDir(from.stat(path).mode)) copySources(from, to, path);
    else to.writeFile(path, from.readFile(path));
  }
}

/**
 * @param {any} files The running Pyodide's file system.
 * @param {string} library The standard library's folder there, which holds site-packages.
 * @returns {Promise<number[]>} The milliseconds that numpy took, and that webjax took after it.
 */
export async function timeImports(files, library) {
  const { loadPyodide } = await import(`${PYODIDE}pyodide.mjs`);
  const pyodide = await loadPyodide({
    indexURL: IN_NODE ? (await import("node:url")).fileURLToPath(PYODIDE) : PYODIDE.href,
    stdLibURL: IN_NODE ? (await import("node:os")).devNull : EMPTY_ZIP,
    env: { PYTHONPATH: library },
    fsInit: async (fresh) => copySources(files, fresh, library),
  });
  return ["import numpy", "import webjax, webjax.numpy"].map((statement) => {
    const start = performance.now();
    pyodide.runPython(statement);
    return performance.now() - start;
  });
}
