// An opaque origin cannot import from a server that sends no CORS headers. So modules get there as text, and are tied
// together with blob URLs.

/** @typedef {Record<string, string>} Sources Each module's text by its path, after all that it imports. */

const IMPORT = /(\b(?:import|export)\b[^"'`;()]*?\bfrom\s*|\bimport\s*)(["'])(\.\.?\/[^"']+\.m?js)\2/g;
const ROOT = "file:///";

/**
 * @param {string} name
 * @param {string} importer
 */
const resolve = (name, importer) => new URL(name, ROOT + importer).href.slice(ROOT.length);

/**
 * A module and what it imports, each with its imports written as "webjax:PATH".
 * @param {string} entry
 * @param {(path: string) => Promise<Uint8Array>} read
 * @returns {Promise<Sources>}
 */
export async function gather(entry, read) {
  const imports = new Set();
  const text = new TextDecoder().decode(await read(entry)).replace(IMPORT, (_, start, _quote, name) => {
    imports.add(resolve(name, entry));
    return `${start}"webjax:${resolve(name, entry)}"`;
  });
  const imported = await Promise.all([...imports].map((path) => gather(path, read)));
  return Object.assign({}, ...imported, { [entry]: text });
}

/**
 * The URL of the last module. A sandbox's first script gets this function as text, so it uses nothing around it.
 * @param {Sources} sources
 * @param {Record<string, string>} urls The modules that are linked already.
 */
export function link(sources, urls) {
  let url = "";
  for (const [path, text] of Object.entries(sources)) {
    const linked = text.replace(/"webjax:([^"\s]+\.m?js)"/g, (_, imported) => `"${urls[imported]}"`);
    const parts = [linked, `\n//# sourceURL=webjax/${path}`];
    url = urls[path] ??= URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
  }
  return url;
}
