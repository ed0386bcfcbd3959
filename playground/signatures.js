// Shows the signature of the call around the cursor.

import { completionStatus } from "@codemirror/autocomplete";
import { StateEffect, StateField } from "@codemirror/state";
import { EditorView, keymap, showTooltip } from "@codemirror/view";
import { lookUp, treeOf } from "./api.js";
import { element } from "./dom.js";

/**
 * @import { EditorState } from "@codemirror/state"
 * @import { Tooltip } from "@codemirror/view"
 */

/** @param {string} parameter */
export const parameterName = (parameter) => /^\**\w*/.exec(parameter)?.[0] ?? "";

/**
 * The innermost call that is open at `position`, with the place in its signature of the argument there.
 * @param {EditorState} state
 * @param {number} position
 */
export function callAt(state, position) {
  /** @type {ReturnType<ReturnType<typeof treeOf>["resolveInner"]> | null} */
  let list = treeOf(state).resolveInner(position, -1);
  while (list && !(list.name === "ArgList" && !(list.lastChild?.name === ")" && list.to <= position)))
    list = list.parent;
  const found = list && lookUp(state, list.from);
  const parameters = found?.member[1];
  if (!list || !found || !parameters) return null;
  const commas = list.getChildren(",").filter((comma) => comma.to <= position);
  const argument = state.sliceDoc(commas.at(-1)?.to ?? list.from + 1, position).trimStart();
  const keyword = /^(\w+)\s*=(?!=)/.exec(argument)?.[1];
  const names = parameters.map(parameterName);
  let active;
  if (keyword) {
    active = names.includes(keyword) ? names.indexOf(keyword) : names.findIndex((name) => name.startsWith("**"));
  } else {
    const positional = names.map((_, i) => i).filter((i) => names[i]);
    const star = positional.findIndex((i) => names[i].startsWith("*"));
    active = positional[star < 0 ? commas.length : Math.min(commas.length, star)];
    if (/^\*($|\*)/.test(names[active] ?? "")) active = -1;
  }
  return { name: found.name, doc: found.member[2], parameters, active, argument, from: list.from };
}

/**
 * @param {string} name
 * @param {string[] | null} parameters
 * @param {string} doc
 */
export function describeMember(name, parameters, doc, active = -1) {
  const listed = parameters?.flatMap((text, i) => [i ? ", " : "", i === active ? element("mark", {}, text) : text]);
  return element(
    "div",
    { className: "signature" },
    ...(listed ? [element("code", {}, element("b", {}, name), "(", ...listed, ")")] : []),
    ...(doc ? [element("p", {}, ...doc.split("`").map((part, i) => (i % 2 ? element("code", {}, part) : part)))] : []),
  );
}

/** @type {import("@codemirror/state").StateEffectType<boolean>} */
const showHelp = StateEffect.define();

/** Typing opens it, and it follows the cursor until that leaves the call. Merely moving through code shows nothing. */
const help = StateField.define({
  create: () => /** @type {{key: string, tooltip: Tooltip} | null} */ (null),
  update(before, transaction) {
    const { state } = transaction;
    const asked = transaction.effects.find((effect) => effect.is(showHelp))?.value;
    if (asked === undefined && !transaction.docChanged && !transaction.selection) return before;
    if (!(asked ?? (before || transaction.isUserEvent("input.type")))) return null;
    const { head, empty } = state.selection.main;
    const call = empty && callAt(state, head);
    if (!call) return null;
    const pos = Math.max(call.from - call.name.length, state.doc.lineAt(head).from);
    const key = `${call.name} ${pos} ${call.active}`;
    if (before?.key === key) return before;
    const create = () => ({ dom: describeMember(call.name, call.parameters, call.doc, call.active) });
    return { key, tooltip: { pos, above: true, create } };
  },
  provide: (field) => showTooltip.from(field, (value) => value?.tooltip ?? null),
});

export const signatureHelp = [
  help,
  EditorView.focusChangeEffect.of((_, focused) => (focused ? null : showHelp.of(false))),
  keymap.of([
    { key: "Mod-Shift-Space", run: (view) => (view.dispatch({ effects: showHelp.of(true) }), true) },
    {
      key: "Escape",
      run(view) {
        if (view.state.field(help) && !completionStatus(view.state)) view.dispatch({ effects: showHelp.of(false) });
        return false; // Escape also lets the next Tab leave the editor.
      },
    },
  ]),
];
