// The line at the foot of the page.

import { byId } from "./dom.js";

const status = byId("status");
const bar = /** @type {HTMLProgressElement} */ (byId("progress"));

/** @typedef {"loading" | "ready" | "running" | "done" | "incomplete" | "failed" | "stopped"} State */

/**
 * @param {State} state
 * @param {string} text
 */
export function setStatus(state, text) {
  status.dataset.state = state;
  if (status.textContent !== text) status.textContent = text; // A screen reader speaks at each change.
}

/** @param {{loaded: number, total: number} | null} progress in bytes */
export function setProgress(progress) {
  bar.hidden = !progress;
  const [loaded, total] = [progress?.loaded ?? 0, progress?.total ?? 1];
  bar.value = loaded / total;
  byId("placeholder").style.setProperty("--loaded", `${100 * bar.value}%`);
  byId("amount").textContent = progress ? `${(loaded / 1e6).toFixed(1)} of ${(total / 1e6).toFixed(1)} MB` : "";
}
