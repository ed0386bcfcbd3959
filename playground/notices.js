// The messages under the header. There is at most one for each topic.

import { button, byId, element } from "./dom.js";

/** @type {Map<string, HTMLElement>} */
const shown = new Map();

/** @param {string} topic */
export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/**
 * @param {string} topic
 * @param {"info" | "error"} kind
 * @param {string} text
 * @param {Record<string, () => unknown>} actions by label
 */
export function notify(topic, kind, text, actions = {}) {
  if (!Object.keys(actions).length && shown.get(topic)?.firstChild?.textContent === text) return;
  dismiss(topic);
  const notice = element(
    "div",
    { className: `notice ${kind}` },
    element("p", {}, text),
    ...Object.entries(actions).map(([label, action]) => button(label, action)),
    button("Dismiss", () => dismiss(topic)),
  );
  notice.dataset.topic = topic;
  shown.set(topic, notice);
  byId("notices").append(notice);
}
