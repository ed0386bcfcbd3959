// The choices that outlast a visit.

import { withStorage } from "./drafts.js";

const KEY = "webjax.settings";

/** @returns {{live?: boolean, device?: string}} */
export function loadSettings() {
  const stored = withStorage((storage) => JSON.parse(storage.getItem(KEY) ?? "null"));
  return stored?.version === 1 ? stored : {};
}

/** @param {{live?: boolean, device?: string}} changes */
export function saveSettings(changes) {
  withStorage((storage) => storage.setItem(KEY, JSON.stringify({ ...loadSettings(), ...changes, version: 1 })));
}
