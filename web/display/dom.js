// Small helpers that the views share.

import { element } from "../dom.js";

/**
 * A message from Python. The code that sent it is not trusted: its strings may only ever become text.
 * @typedef {Record<string, any>} Message
 *
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {(message: Message) => void} show Takes the options. It is called again when a callback reuses the view.
 * @property {(message: Message) => void} update
 * @property {HTMLElement} [slot] Where the views inside it go.
 * @property {() => void} [dispose]
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} name the class, without its prefix
 * @param {Record<string, unknown>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, name = "", properties = {}, ...children) {
  return element(tag, /** @type {{}} */ (name ? { ...properties, className: `wj-${name}` } : properties), ...children);
}

/** @param {Node} node @param {unknown} value */
export function setText(node, value) {
  const text = String(value ?? "");
  if (node.textContent !== text) node.textContent = text;
}

/** @param {number} value */
export function formatNumber(value, digits = 4) {
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (Number.isInteger(value) && size < 1e7)) return String(value);
  if (size >= 1e7 || size < 1e-4) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  return String(Number(value.toPrecision(Math.max(digits, Math.ceil(Math.log10(size))))));
}

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {Record<string, number[] | undefined>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
