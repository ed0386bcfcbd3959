// Where a cell's code and data come from: its own content, or the URLs in its attributes.

import { WebjaxError } from "./errors.js";
import { fetchBytes } from "./site.js";

/** The encodings that Python and the web name differently. */
const WEB_NAMES = new Map(
  Object.entries({ cp932: "shift_jis", cp936: "gbk", cp949: "euc-kr", cp950: "big5", "mac-roman": "macintosh" }),
);

/**
 * The code between a cell's tags. Inside a <script>, `<` and `&` need no escaping.
 * @param {HTMLElement} cell
 */
export async function inlineCode(cell) {
  // The element can be upgraded before the parser, or the script that made it, has added its content.
  await (document.readyState === "loading"
    ? new Promise((resolve) => addEventListener("DOMContentLoaded", resolve))
    : null);
  const holder = cell.querySelector("script, pre, code");
  const stray = holder ? null : cell.firstElementChild;
  if (stray) {
    throw new WebjaxError(
      `The browser took "<${stray.localName}" in this code for a tag. Put the code inside <script type="text/python">.`,
    );
  }
  return dedent((holder ?? cell).textContent);
}

/** @param {string} text */
function dedent(text) {
  const lines = text
    .replace(/^\s*\n/, "")
    .trimEnd()
    .split(/\r\n?|\n/);
  let margin = /^[ \t]*/.exec(lines[0])?.[0] ?? "";
  for (const line of lines) while (line.trim() && !line.startsWith(margin)) margin = margin.slice(0, -1);
  return lines.map((line) => (line.startsWith(margin) ? line.slice(margin.length) : "")).join("\n");
}

/** @param {string} src */
export async function loadSource(src) {
  const url = new URL(src, document.baseURI);
  const filename = nameOf(url, new URL(".", url));
  return { code: decodeSource(await fetchBytes(url), filename).replace(/\r\n?/g, "\n"), filename };
}

/**
 * The text of a Python file: in UTF-8, unless a byte order mark or a `coding:` comment says otherwise.
 * @param {Uint8Array} bytes
 * @param {string} name
 */
export function decodeSource(bytes, name) {
  const start = new TextDecoder("latin1").decode(bytes.subarray(0, 512));
  const declared = /^(?:.*\r?\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)/
    .exec(start)?.[1]
    .replace(/_/g, "-")
    .replace(/^latin-/i, "latin");
  const encoding = start.startsWith("ÿþ")
    ? "utf-16le"
    : start.startsWith("þÿ")
      ? "utf-16be"
      : (declared?.replace(/-sig$/i, "") ?? "utf-8");
  try {
    return new TextDecoder(WEB_NAMES.get(encoding.toLowerCase()) ?? encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new WebjaxError(`${name} cannot be read as ${encoding}. Save it as UTF-8.`);
  }
}

/**
 * @param {string} list URLs with spaces between them, relative to the page.
 * @param {string | null} src Files in or under its folder keep their path from there. Others keep their name.
 */
export function loadFiles(list, src) {
  const folder = new URL(".", new URL(src ?? ".", document.baseURI));
  const urls = list
    .split(/\s+/)
    .filter(Boolean)
    .map((file) => new URL(file, document.baseURI));
  const names = urls.map((url) => nameOf(url, folder));
  const twice = names.find((name, i) => urls[names.indexOf(name)].href !== urls[i].href);
  if (twice) throw new WebjaxError(`Two of this cell's files would both be ${twice}.`);
  return Promise.all(urls.map(async (url, i) => /** @type {const} */ ([names[i], await fetchBytes(url)])));
}

/**
 * @param {URL} url
 * @param {URL} folder
 */
function nameOf({ href, pathname }, folder) {
  const path = pathname.slice(href.startsWith(folder.href) ? folder.pathname.length : pathname.lastIndexOf("/") + 1);
  try {
    return decodeURIComponent(path);
  } catch {
    return path; // It has a bare per cent sign.
  }
}
