// The look of an output. Colours derive from the text's own, or follow `color-scheme`.

const CSS = `
.wj-output {
  --wj-accent: var(--webjax-accent, light-dark(#3b5bdb, #8ea4ff));
  --wj-series-0: var(--wj-accent);
  --wj-series-1: light-dark(#e8590c, #ffa260);
  --wj-series-2: light-dark(#0c9a70, #4fd6a8);
  --wj-series-3: light-dark(#c2368f, #f58ccb);
  --wj-series-4: light-dark(#a07800, #ead05c);
  --wj-series-5: light-dark(#1790ad, #62cfe8);
  --wj-muted: color-mix(in srgb, currentColor 76%, transparent);
  --wj-line: color-mix(in srgb, currentColor 12%, transparent);
  --wj-edge: color-mix(in srgb, currentColor 32%, transparent);
  --wj-mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
.wj-output [class^="wj-"] { box-sizing: border-box; min-width: 0; }
.wj-output :is(.wj-text, .wj-progress, .wj-bars, .wj-image, .wj-plot, .wj-row, .wj-interaction, .wj-note) {
  margin: 14px 0; font: 14px/1.45 var(--webjax-font, system-ui, sans-serif); white-space: normal;
}
.wj-output :is(.wj-stdout, .wj-stderr, .wj-text[data-style="code"]) {
  font: 13px/1.55 var(--wj-mono); white-space: pre-wrap; overflow-wrap: anywhere;
}
.wj-output :is(.wj-stdout, .wj-stderr) { margin: 0; padding: 0; border: 0; background: none; overflow: visible; }
.wj-output .wj-stderr { color: light-dark(#b3261e, #ff9d94); }
.wj-output .wj-text { white-space: pre-wrap; overflow-wrap: anywhere; }
.wj-output .wj-text[data-style="heading"] { margin: 22px 0 6px; font-size: 17px; font-weight: 650; }
.wj-output > [class^="wj-"]:first-child, .wj-output .wj-slot > [class^="wj-"]:first-child { margin-top: 0; }
.wj-output > [class^="wj-"]:last-child, .wj-output .wj-slot > [class^="wj-"]:last-child { margin-bottom: 0; }
.wj-output :is(.wj-title, .wj-note, .wj-stderr, .wj-controls):empty { display: none; }
.wj-title { font-weight: 600; overflow-wrap: anywhere; }
figcaption.wj-title { margin-bottom: 6px; }
.wj-detail { color: var(--wj-muted); font-size: 13px; font-variant-numeric: tabular-nums; }
.wj-output .wj-note { margin: 6px 0; color: var(--wj-muted); font-size: 12px; }

.wj-row { max-width: 720px; display: flex; flex-wrap: wrap; gap: 14px 20px; align-items: start; }
.wj-output .wj-row > [class^="wj-"] { flex: 1 1 240px; margin: 0; }
.wj-output .wj-row > .wj-image { flex-basis: min(var(--wj-width), 220px); max-width: min(var(--wj-width), 100%); }

.wj-image { width: var(--wj-width, auto); max-width: 100%; }
.wj-image canvas { display: block; width: 100%; border-radius: 6px; }

.wj-progress { display: flex; flex-wrap: wrap; gap: 4px 12px; align-items: baseline; max-width: 720px; }
.wj-progress .wj-detail { margin-left: auto; }
.wj-progress progress { appearance: none; width: 100%; height: 6px; border: 0; border-radius: 3px; overflow: hidden; background: var(--wj-line); }
.wj-progress progress:indeterminate { background: repeating-linear-gradient(120deg, var(--wj-accent) 0 6px, var(--wj-line) 6px 12px); }
.wj-progress ::-webkit-progress-bar { background: none; }
.wj-progress ::-webkit-progress-value { background: var(--wj-accent); }
.wj-progress ::-moz-progress-bar { background: var(--wj-accent); }
.wj-progress :indeterminate::-moz-progress-bar { background: none; }

.wj-bars { max-width: 720px; }
.wj-bar-list { display: grid; grid-template-columns: fit-content(55%) minmax(48px, 1fr) minmax(3.2em, auto); gap: 4px 10px; }
.wj-bar { display: grid; grid-column: 1 / -1; grid-template-columns: subgrid; align-items: center; overflow-wrap: anywhere; }
.wj-bar .wj-detail { text-align: right; }
.wj-track { height: 10px; border-radius: 5px; overflow: hidden; background: var(--wj-line); }
.wj-track span { display: block; height: 100%; border-radius: 5px; background: var(--wj-accent); opacity: 0.55; }
.wj-largest { font-weight: 650; }
.wj-largest .wj-track span { opacity: 1; }

.wj-plot { max-width: 720px; caret-color: var(--wj-accent); transition: color 1ms, caret-color 1ms; }
.wj-plot figcaption { display: flex; flex-wrap: wrap; gap: 0 16px; align-items: baseline; min-height: 1.45em; }
.wj-legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin-left: auto; font-size: 13px; }
.wj-key { display: inline-flex; gap: 6px; align-items: center; }
.wj-key i { width: 14px; height: 3px; border-radius: 4px; background: var(--wj-colour); }
.wj-key.wj-dots i { width: 8px; height: 8px; }
.wj-key.wj-unnamed i, .wj-key :not(i):empty { display: none; }
.wj-chart { position: relative; height: 240px; color: var(--wj-muted); outline-color: var(--wj-line); }
.wj-plot.wj-square { max-width: 380px; }
.wj-square .wj-chart { height: auto; aspect-ratio: 1; }
.wj-chart .uplot, .wj-chart :is(.u-over, .u-under, .u-axis, .u-select, .u-cursor-x) { position: absolute; }
.wj-chart .u-wrap { position: relative; user-select: none; }
.wj-chart canvas { display: block; width: 100%; height: 100%; }
.wj-chart .u-cursor-x { height: 100%; border-right: 1px solid var(--wj-edge); pointer-events: none; }
.wj-chart .u-off { display: none; }

.wj-interaction { display: flex; flex-wrap: wrap; gap: 12px 24px; align-items: start; }
.wj-interaction > * { flex: 1 1 100%; }
.wj-interaction > .wj-controls { flex: 1 1 260px; }
.wj-interaction:has(> .wj-transport) > .wj-controls { max-width: min(100%, 520px); align-self: center; }
.wj-interaction:has(> * > .wj-pad) > .wj-controls { flex: 0 1 260px; }
.wj-interaction:has(> * > .wj-pad) > .wj-stage { flex: 1 1 200px; }
.wj-stage[aria-busy] { opacity: 0.75; transition: opacity 0.2s 0.5s; }
.wj-controls { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr) auto; gap: 6px 12px; max-width: min(100%, 720px); margin: 0; padding: 0; border: 0; }
.wj-controls > * { grid-column: 1 / -1; }
.wj-controls:disabled, .wj-transport :disabled { opacity: 0.6; }
.wj-field { display: grid; grid-template-columns: subgrid; align-items: center; overflow-wrap: anywhere; }
.wj-output .wj-field > .wj-detail { min-width: 4.2em; }
.wj-field input[type="range"] { width: 100%; height: 28px; margin: 0; accent-color: var(--wj-accent); }
.wj-field select { justify-self: start; max-width: 100%; }
.wj-field option { color: CanvasText; background: Canvas; }
.wj-entry { display: flex; grid-column: 2 / -1; gap: 8px; }
.wj-entry input { flex: 1; min-width: 0; }
.wj-interaction :is(button, select, input[type="text"]) {
  box-sizing: border-box; min-height: 32px; padding: 0 12px; border: 1px solid var(--wj-edge); border-radius: 7px;
  background: none; color: inherit; font: inherit;
}
.wj-interaction button { flex: none; font-weight: 550; }
.wj-interaction button:enabled:hover { background: var(--wj-line); cursor: pointer; }
.wj-output :focus-visible, .wj-drop:has(:focus-visible) { outline: 2px solid var(--wj-accent); outline-offset: 2px; }
.wj-transport { flex: 0 0 176px; display: flex; gap: 12px; align-items: center; }
.wj-transport button { min-width: 72px; }
.wj-drop { position: relative; display: grid; gap: 2px; padding: 18px; border: 1.5px dashed var(--wj-edge); border-radius: 10px; text-align: center; cursor: pointer; }
.wj-drop:is(:hover, .wj-over) { border-color: var(--wj-accent); }
.wj-drop input { position: absolute; inset: 0; width: 100%; opacity: 0; cursor: inherit; }
.wj-pad { display: grid; grid-template-columns: 1fr auto; gap: 6px; align-items: center; }
.wj-pad .wj-surface { grid-column: 1 / -1; border-radius: 10px; }
.wj-pad canvas { display: block; width: 100%; border-radius: 10px; background: #14161f; box-shadow: 0 0 0 1px var(--wj-line); }
.wj-surface { position: relative; }
.wj-pad canvas, .wj-surface .wj-image canvas { touch-action: none; cursor: crosshair; user-select: none; }
.wj-cursor { display: none; position: absolute; z-index: 1; width: 16px; height: 16px; margin: -8px; border: 2px solid white; border-radius: 50%; box-shadow: 0 0 0 2px black; pointer-events: none; }
.wj-cursor.wj-down { background: var(--wj-accent); }
:focus-visible > .wj-cursor { display: block; }
@media (pointer: coarse) {
  .wj-interaction :is(button, select, input[type="text"], input[type="range"]) { min-height: 44px; font-size: 16px; }
}
`;

/** @type {CSSStyleSheet | undefined} */
let sheet;

/**
 * Gives the styles to the document or shadow root that holds `element`. An adopted sheet needs no `style-src`.
 * @param {HTMLElement} element
 */
export function adoptStyles(element) {
  const root = element.getRootNode();
  const holder = root instanceof ShadowRoot ? root : element.ownerDocument;
  if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(CSS);
  if (!holder.adoptedStyleSheets.includes(sheet)) holder.adoptedStyleSheets = [...holder.adoptedStyleSheets, sheet];
}
