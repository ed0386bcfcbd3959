// The tabs beside the output, with the keys that a tab list should have.

import { byId } from "./dom.js";

const tabs = [...document.querySelectorAll("button[role=tab]")].map((tab) => /** @type {HTMLElement} */ (tab));

/** @param {string} name the id of a panel, which gets a `show` event */
export function showTab(name) {
  for (const tab of tabs) {
    const panel = byId(tab.id.slice("tab-".length));
    panel.hidden = panel.id !== name;
    tab.ariaSelected = String(!panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
  byId(name).dispatchEvent(new Event("show"));
}

tabs.forEach((tab, i) => {
  tab.onclick = () => showTab(tab.id.slice("tab-".length));
  tab.onkeydown = (event) => {
    const next = { ArrowLeft: i - 1, ArrowRight: (i + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    tabs.at(next)?.focus();
    tabs.at(next)?.click();
  };
});
showTab("output");
