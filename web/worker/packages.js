// The site's own wheels. The page fetches and unzips them, and they are only written into place here.

/** @typedef {import("../zip.js").Unpacked} Unpacked */

export class Packages {
  #manifest;
  #unpack;
  /** @type {Unpacked[]} */
  #fetched = [];
  /** @type {Set<string>} The wheels that are in place, or in `#fetched`. */
  #present = new Set();
  /** @type {import("pyodide").PyodideAPI | undefined} */
  #pyodide;

  /**
   * @param {import("../site.js").Manifest} manifest
   * @param {(path: string) => Promise<Unpacked>} unpack
   */
  constructor(manifest, unpack) {
    this.#manifest = manifest;
    this.#unpack = unpack;
  }

  /**
   * Gets what Python starts with, while it starts.
   * @param {string[]} requirements
   */
  prefetch(requirements) {
    return this.#fetch([...this.#manifest.wheels, ...this.#wheelsOf([...(this.#manifest.preinstall ?? []), ...requirements])]);
  }

  /** @param {import("pyodide").PyodideAPI} pyodide */
  installInto(pyodide) {
    this.#pyodide = pyodide;
    return this.install([]);
  }

  /** @param {string[]} names Those that the site lacks are passed over. */
  async install(names) {
    await this.#fetch(this.#wheelsOf(names));
    const { FS, _api: api } = /** @type {any} */ (this.#pyodide);
    const made = new Set();
    for (const { bytes, files } of this.#fetched.splice(0)) {
      for (const [name, start, end] of files) {
        const path = `${api.sitePackages}/${name.replace(/^[^/]+\.data\/(pure|plat)lib\//, "")}`;
        const folder = path.slice(0, path.lastIndexOf("/"));
        if (!made.has(folder)) FS.mkdirTree(folder);
        made.add(folder);
        FS.writeFile(path, bytes.subarray(start, end), { canOwn: true });
      }
    }
  }

  /** @param {string[]} wheels */
  async #fetch(wheels) {
    const missing = [...new Set(wheels)].filter((wheel) => !this.#present.has(wheel));
    // All or none, so that no package is there without what it needs.
    this.#fetched.push(...(await Promise.all(missing.map(this.#unpack))));
    for (const wheel of missing) this.#present.add(wheel);
  }

  /** @param {string[]} names */
  #wheelsOf(names) {
    const normal = (/** @type {string} */ name) => name.toLowerCase().replace(/[-_.]+/g, "-");
    const known = new Map(Object.entries(this.#manifest.packages).map(([name, entry]) => [normal(name), entry]));
    const needed = new Set(names.map(normal));
    for (const name of needed) for (const other of known.get(name)?.requires ?? []) needed.add(normal(other));
    return [...needed].flatMap((name) => known.get(name)?.wheel ?? []);
  }
}
