// Small helpers for building the page.

import { element } from "../web/dom.js";

export { element };

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [ariaLabel]
 */
export const button = (label, onclick, ariaLabel) =>
  element("button", { type: "button", className: "small", onclick, ariaLabel }, label);

/**
 * @param {string} heading
 * @param {string} text
 */
export const emptyState = (heading, text) =>
  element("div", { className: "empty" }, element("strong", {}, heading), element("p", {}, text));

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function download(name, content) {
  // With its own type, a file that a program wrote could open as a page of this origin.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {number} seconds */
export function formatSeconds(seconds) {
  const [scale, unit] = seconds >= 0.9995 ? [1, "s"] : seconds >= 0.0009995 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
