// The examples, and the data files that come with them.

import { byId, element } from "./dom.js";

/** @typedef {{file: string, title: string, summary: string, files?: string[], download?: string}} Example */

/** @param {string} name */
export async function fetchExample(name) {
  const response = await fetch(new URL(`examples/${name}`, import.meta.url));
  if (!response.ok) throw new Error(`The server answered ${response.status} for examples/${name}.`);
  return response;
}

/** @param {Example} example */
export const slugOf = ({ file }) => file.replace(/\.py$/, "");

/** @type {Promise<Example[]>} */
export const gallery = fetchExample("gallery.json")
  .then(async (response) => (await response.json()).examples)
  .catch(() => []);

/**
 * The gallery's data files that `code` names. So an example keeps its data as a draft, and behind a link.
 * @param {string} code
 */
export async function dataFor(code) {
  return [...new Set((await gallery).flatMap(({ files }) => files ?? []))].filter((name) => code.includes(name));
}

void gallery.then((examples) => {
  const items = examples.map((example) => {
    const summary = example.summary + (example.download ? ` Downloads ${example.download}.` : "");
    const parts = [element("strong", {}, example.title), element("span", { className: "hint" }, summary)];
    return element("li", {}, element("a", { href: `#example=${slugOf(example)}` }, ...parts));
  });
  const failed = element("li", { className: "hint" }, "The examples did not load. Reload to try again.");
  byId("examples").children[0].append(...(items.length ? items : [failed]));
});
