// The wheels that Python starts with. The page fetches and unzips them meanwhile, and they are only put in place here.

/**
 * The runtime's own, and those of `requirements` if they are all names of the site's packages. Anything else is left
 * to `webjax.install`, which weighs versions against each other.
 * @param {import("../site.js").Manifest} manifest
 * @param {string[]} requirements
 * @returns {{wheels: string[], left: string[]}}
 */
export function chooseWheels({ wheels, packages, preinstall = [] }, requirements) {
  const left = requirements.every((name) => Object.hasOwn(packages, name)) ? [] : requirements;
  const needed = new Set([...preinstall, ...(left.length ? [] : requirements)]);
  for (const name of needed) for (const other of packages[name]?.requires ?? []) needed.add(other);
  return { wheels: [...wheels, ...[...needed].flatMap((name) => packages[name]?.wheel ?? [])], left };
}

/**
 * @param {any} pyodide
 * @param {import("../zip.js").Unpacked} wheel
 */
export function installWheel({ FS, _api: { sitePackages } }, { bytes, files }) {
  const made = new Set();
  for (const [name, start, end] of files) {
    const path = `${sitePackages}/${name.replace(/^[^/]+\.data\/(pure|plat)lib\//, "")}`;
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!made.has(folder)) FS.mkdirTree(folder);
    made.add(folder);
    FS.writeFile(path, bytes.subarray(start, end), { canOwn: true });
  }
}
