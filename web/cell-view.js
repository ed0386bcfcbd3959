// What a cell looks like. It is built without markup or <style>, so that a strict security policy allows it.

import { element } from "./dom.js";

const sheet = new CSSStyleSheet();
sheet.replaceSync(`
:host {
  --line: var(--webjax-border, light-dark(#d9dde3, #303743));
  --code: var(--webjax-code-background, light-dark(#f7f8fa, #171b22));
  --muted: var(--webjax-comment, light-dark(#5f6875, #9aa4b2));
  --accent: var(--webjax-accent, light-dark(#2457d6, #8ab4ff));
  --error: light-dark(#b3232a, #ffa3a6);
  --mono: var(--webjax-mono, ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace);
  display: block;
  min-width: 0;
  margin-block: 1.25em;
}
:host([hidden]), [hidden], :empty:is(.note, .error) { display: none !important; }
* { box-sizing: border-box; }
.frame {
  border: 1px solid var(--line);
  border-radius: var(--webjax-radius, 10px);
  overflow: hidden;
  color: light-dark(#1c2128, #e3e8ef);
  background: var(--webjax-background, light-dark(#fff, #10131a));
  font: 14px/1.4 system-ui, sans-serif;
  text-align: start;
}
.frame:has(.editor:focus-within) { border-color: var(--accent); box-shadow: 0 0 0 1px var(--accent); }
.editor { background: var(--code); font-size: var(--webjax-font-size, 13.5px); direction: ltr; }
pre { margin: 0; font: inherit; font-family: var(--mono); line-height: 1.55; }
.preview { padding: 12px 14px 12px 38px; overflow-x: auto; tab-size: 4; outline: none; }
.bar {
  position: relative; display: flex; align-items: center; gap: 12px;
  padding: 0 12px 10px; background: var(--code); color: var(--muted); font-size: 13px;
}
.status { flex: 1; min-width: 0; }
.device { font-family: var(--mono); font-size: 12px; }
:host([state="error"]) .status { color: var(--error); }
button {
  display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 7px;
  min-width: 76px; height: 30px; padding: 0 12px;
  border: 1px solid transparent; border-radius: 7px;
  background: var(--accent); color: light-dark(#fff, #0d1526);
  font: inherit; font-weight: 600; cursor: pointer;
}
button::before {
  content: ""; width: 9px; height: 10px;
  background: currentColor; clip-path: polygon(0 0, 100% 50%, 0 100%);
}
button:hover { filter: brightness(1.1); }
button:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
button.busy { border-color: var(--muted); background: none; color: light-dark(#1c2128, #e3e8ef); }
button.busy::before { height: 9px; clip-path: none; border-radius: 1.5px; }
progress {
  position: absolute; inset: auto 0 0; width: 100%; height: 3px;
  border: 0; appearance: none; background: none;
}
progress::-webkit-progress-bar { background: none; }
progress::-webkit-progress-value { background: var(--accent); }
progress::-moz-progress-bar { background: var(--accent); }
/* In reverse, a box that scrolls stays at its end as it fills. */
.result {
  display: flex; flex-direction: column-reverse; max-height: var(--webjax-output-height, 48em);
  overflow: auto; padding: 12px 14px; border-top: 1px solid var(--line);
}
.result:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
.note, .error {
  padding: 10px 14px; border-top: 1px solid var(--line); font-size: 12.5px;
  white-space: pre-wrap; overflow-wrap: anywhere;
}
.note { color: var(--muted); }
.error { color: var(--error); background: light-dark(#fdf3f3, #26161a); }

:host([output-only]) {
  & .frame {
    border: 0; border-radius: 0; overflow: visible; color: inherit;
    background: none; display: flex; flex-direction: column;
  }
  & .editor, & .device { display: none; }
  & .bar { order: 1; padding: 8px 0; background: none; }
  & button.busy { background: Canvas; }
  & .bar:has(.busy) { position: sticky; bottom: 0; }
  & .result, & .note { padding-inline: 0; border: 0; }
  & .result { padding: 0; max-height: none; overflow: visible; }
  & .error { margin-top: 8px; border: 0; border-radius: 7px; }
}
:host([output-only][state="done"]:not([run="click"])) .bar:not(.again) { display: none; }
@media (pointer: coarse) {
  button { height: 40px; min-width: 88px; }
  /* Phones zoom in on text that is smaller. */
  .editor { font-size: var(--webjax-font-size, 16px); }
}
@media (forced-colors: active) { button::before { background: ButtonText; } }
`);

/**
 * @param {HTMLElement} host
 * @param {() => void} onClick
 */
export function buildView(host, onClick) {
  const preview = element("pre", { className: "preview", tabIndex: 0 });
  const editor = element("div", { className: "editor", part: "editor" }, preview);
  const button = element("button", { part: "button", type: "button" });
  const status = element("span", { className: "status", role: "status" });
  const device = element("span", { className: "device" });
  const progress = element("progress", { ariaLabel: "Download", hidden: true });
  const note = element("div", { className: "note" });
  const output = element("div", { part: "output" });
  const result = element("div", { className: "result", hidden: true, role: "group", ariaLabel: "Output" }, output);
  const error = element("pre", { className: "error", part: "error" });
  const bar = element("div", { className: "bar", part: "bar" }, button, status, device, progress);
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.append(element("div", { className: "frame", part: "frame" }, editor, bar, note, result, error));
  button.onclick = onClick;
  new MutationObserver(() => {
    result.hidden = !output.hasChildNodes();
    result.tabIndex = host.hasAttribute("output-only") ? -1 : 0;
  }).observe(output, { childList: true });
  // Once its controls or its animation have ended, even an output-only cell offers to run again.
  output.addEventListener("livechange", () => bar.classList.toggle("again", !("live" in output.dataset)));

  // A screen reader speaks at each change.
  const say = (/** @type {string} */ text) => status.textContent !== text && (status.textContent = text);
  return {
    ...{ preview, editor, status, device, note, output },
    showError: (/** @type {string | null} */ text) => void (error.textContent = text?.trimEnd() ?? ""),
    /**
     * @param {boolean} busy
     * @param {string} text
     */
    showState(busy, text) {
      button.textContent = busy ? "Stop" : "Run";
      button.title = busy ? "" : "Ctrl+Enter";
      button.classList.toggle("busy", busy);
      bar.classList.remove("again");
      progress.hidden = true;
      say(text);
    },
    /** @param {import("./webjax.js").Progress} report */
    showProgress({ loaded, total, stage }) {
      Object.assign(progress, { hidden: false, max: total, value: loaded });
      if (stage !== "ready") say(stage === "download" ? "Downloading Python…" : "Starting Python…");
    },
  };
}
