// CodeMirror, set up for Python. Its colours follow `color-scheme`, and each can be set with a --webjax-* property.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { HighlightStyle, bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorState, Prec, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, drawSelection, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";

/** @type {(name: string, light: string, dark: string) => string} */
const colour = (name, light, dark) => `var(--webjax-${name}, light-dark(${light}, ${dark}))`;

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.modifier], color: colour("keyword", "#8a2bb8", "#d6a5f7") },
  { tag: [tags.string, tags.escape], color: colour("string", "#17703a", "#95d5a0") },
  { tag: [tags.number, tags.bool, tags.null], color: colour("number", "#a34700", "#f5b479") },
  { tag: tags.comment, color: colour("comment", "#5f6875", "#9aa4b2"), fontStyle: "italic" },
  {
    tag: [
      tags.function(tags.variableName),
      tags.function(tags.propertyName),
      tags.function(tags.definition(tags.variableName)),
      tags.className,
      tags.meta,
    ],
    color: colour("function", "#1c56c4", "#8fbcff"),
  },
]);

const theme = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": {
    fontFamily: "var(--webjax-mono, ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace)",
    lineHeight: "1.55",
  },
  ".cm-content": { padding: "12px 0" },
  ".cm-line": { padding: "0 14px 0 6px" },
  ".cm-cursor": { borderLeft: "2px solid currentColor" },
  ".cm-gutters": {
    background: colour("code-background", "#f7f8fa", "#171b22"),
    color: colour("comment", "#5f6875", "#9aa4b2"),
    border: "none",
  },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 8px 0 12px", minWidth: "32px" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: colour("selection", "#d3e1fb", "#2b3f63"),
  },
  "&.cm-focused .cm-matchingBracket": { background: colour("selection", "#d3e1fb", "#2b3f63") },
  ".cm-errorLine": { background: colour("error-line", "#e5484d1a", "#ff63691f") },
});

/** @type {import("@codemirror/state").StateEffectType<number | null>} */
const setErrorLine = StateEffect.define();
const errorLine = StateField.define({
  create: () => Decoration.none,
  update(marks, { docChanged, effects, state }) {
    const effect = effects.findLast((candidate) => candidate.is(setErrorLine));
    if (!effect) return docChanged ? Decoration.none : marks;
    if (!effect.value || effect.value < 1 || effect.value > state.doc.lines) return Decoration.none;
    return Decoration.set(Decoration.line({ class: "cm-errorLine" }).range(state.doc.line(effect.value).from));
  },
  provide: (field) => EditorView.decorations.from(field),
});

/**
 * @typedef {object} EditorOptions
 * @property {() => void} onRun For Ctrl-Enter, Cmd-Enter and Shift-Enter.
 * @property {string} [label] What a screen reader calls the editor.
 */

/**
 * Tab indents. As in any CodeMirror, Escape and then Tab moves on.
 * @param {EditorOptions} options
 * @returns {import("@codemirror/state").Extension[]}
 */
export function pythonExtensions({ onRun, label = "Python code" }) {
  const run = () => (onRun(), true);
  return [
    Prec.highest(keymap.of(["Mod-Enter", "Ctrl-Enter", "Shift-Enter"].map((key) => ({ key, run })))),
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
    Prec.low(keymap.of([indentWithTab])),
    // CodeMirror does this only for an Escape that has no selection to drop and no list to close.
    EditorView.domEventObservers({ keydown: ({ key }, view) => void (key === "Escape" && view.setTabFocusMode(2000)) }),
    EditorView.contentAttributes.of({
      "aria-label": label,
      "aria-description": "Control and Enter runs it. Escape and then Tab leaves it.",
      tabindex: "0",
    }),
    EditorState.allowMultipleSelections.of(true),
    indentUnit.of("    "),
    python(),
    syntaxHighlighting(highlighting),
    lineNumbers(),
    history(),
    drawSelection(),
    highlightSpecialChars(),
    indentOnInput(),
    bracketMatching(),
    closeBrackets(),
    errorLine,
    theme,
  ];
}

/**
 * @param {Element} parent
 * @param {string} code
 * @param {EditorOptions & {extensions?: import("@codemirror/state").Extension}} options
 */
export function createEditor(parent, code, options) {
  // Python refuses a block that mixes tabs with spaces, so code that is indented with tabs stays so.
  const tabs = /^\t/m.test(code) && !/^ /m.test(code) ? indentUnit.of("\t") : [];
  return new EditorView({ parent, doc: code, extensions: [options.extensions ?? [], tabs, pythonExtensions(options)] });
}

/**
 * Tints a line, counted from 1, until the next edit. Null takes the tint away.
 * @param {EditorView} view
 * @param {number | null} line
 */
export function markErrorLine(view, line) {
  view.dispatch({ effects: setErrorLine.of(line) });
}
