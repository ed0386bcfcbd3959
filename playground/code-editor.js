// The editor: web/editor.js, with completion, signatures, search and the message of an error under its line.

import { acceptCompletion, autocompletion } from "@codemirror/autocomplete";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, highlightActiveLineGutter, keymap } from "@codemirror/view";
import { createEditor, markErrorLine } from "../web/editor.js";
import { treeOf } from "./api.js";
import { apiCompletion } from "./completion.js";
import { element } from "./dom.js";
import { signatureHelp } from "./signatures.js";
import { wrapping } from "./wrapping.js";

class Message extends WidgetType {
  /** @param {string} text */
  constructor(text) {
    super();
    this.text = text;
  }

  toDOM() {
    return element("div", { className: "line-message" }, this.text);
  }
}

/** @type {import("@codemirror/state").StateEffectType<import("@codemirror/view").DecorationSet>} */
const setMessage = StateEffect.define();
const message = StateField.define({
  create: () => Decoration.none,
  update: (before, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMessage))?.value ?? (docChanged ? Decoration.none : before),
  provide: (field) => EditorView.decorations.from(field),
});

export class CodeEditor {
  /** @type {EditorView | undefined} */
  #view;
  #create;

  /**
   * @param {HTMLElement} parent
   * @param {(code: string) => void} onEdit
   * @param {() => void} onRun
   */
  constructor(parent, onEdit, onRun) {
    const extensions = [
      autocompletion({ icons: false, filterStrict: true, optionClass: ({ type }) => `kind-${type}` }),
      apiCompletion,
      signatureHelp,
      search({ top: true }),
      highlightSelectionMatches({ minSelectionLength: 2 }),
      highlightActiveLineGutter(),
      keymap.of([{ key: "Tab", run: acceptCompletion }, ...searchKeymap]),
      message,
      wrapping,
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onEdit(state.doc.toString())),
    ];
    this.#create = (/** @type {string} */ code) => createEditor(parent, code, { onRun, extensions });
  }

  get #open() {
    return /** @type {EditorView} */ (this.#view);
  }

  /**
   * It starts with no history, so that Undo cannot carry a link's code into another draft.
   * @param {string} code
   */
  open(code) {
    this.#view?.destroy();
    this.#view = this.#create(code);
  }

  /** Whether the editor's own parser finds nothing missing. Only Python's verdict is final. */
  looksWhole() {
    const cursor = treeOf(this.#open.state).cursor();
    while (cursor.next()) if (cursor.type.isError) return false;
    return true;
  }

  /**
   * @param {string} code the text that `line` counts in. Nothing is marked if it has been edited since.
   * @param {number | null} line
   * @param {boolean} quietly without moving any text, for someone who is typing
   */
  markLine(code, line, text = "", quietly = true) {
    const view = this.#open;
    const { doc } = view.state;
    if (!doc.eq(view.state.toText(code))) return;
    const found = line && Number.isInteger(line) && line > 0 ? doc.line(Math.min(line, doc.lines)) : null;
    markErrorLine(view, found?.number ?? null);
    if (!found || quietly) return view.dispatch({ effects: setMessage.of(Decoration.none) });
    const widget = Decoration.widget({ widget: new Message(text.split("\n")[0].slice(0, 300)), block: true, side: 1 });
    const scroll = EditorView.scrollIntoView(found.from, { yMargin: 80 });
    view.dispatch({ effects: [setMessage.of(Decoration.set(widget.range(found.to))), scroll] });
  }

  /** @param {number} number */
  goToLine(number) {
    const { doc } = this.#open.state;
    const line = doc.line(Math.max(1, Math.min(Math.floor(number), doc.lines)));
    const anchor = line.from + line.text.length - line.text.trimStart().length;
    this.#open.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(line.from, { y: "center" }) });
    this.#open.focus();
  }

  /** Where the docstring and the imports at the top end. */
  #endOfImports() {
    const { state } = this.#open;
    let end = 0;
    for (let node = treeOf(state).topNode.firstChild; node; node = node.nextSibling) {
      if (node.name === "Comment") continue;
      // The first part of a statement tells a docstring, and an import that another statement follows after `;`.
      if (node.name !== "ImportStatement" && !/^(String|ImportStatement)$/.test(node.firstChild?.name ?? "")) break;
      end = state.doc.lineAt(node.to).to;
    }
    return end;
  }

  /** @param {string} statement */
  imports(statement) {
    return this.#open.state.sliceDoc(0, this.#endOfImports()).split("\n").includes(statement);
  }

  /**
   * Adds a line below the imports, where everything can use it.
   * @param {string} text
   */
  insertLine(text) {
    const end = this.#endOfImports();
    const insert = end ? `\n${text}` : `${text}\n`;
    const selection = { anchor: end + text.length + Number(end > 0) };
    this.#open.dispatch({ changes: { from: end, insert }, selection, scrollIntoView: true });
    this.#open.focus();
  }
}
