// Completes the API's names, under whatever aliases the program imports them.

import { pythonLanguage } from "@codemirror/lang-python";
import { apiLoaded, bindingsOf, membersAfter, membersOf, treeOf } from "./api.js";
import { callAt, describeMember, parameterName } from "./signatures.js";

/**
 * @import { Completion, CompletionContext } from "@codemirror/autocomplete"
 * @import { Member } from "./api.js"
 */

const MODULES = ["jax", "webjax", "numpy"];

/**
 * @param {Iterable<[string, Member]>} members
 * @returns {Completion[]}
 */
const optionsFor = (members = []) =>
  Array.from(members, ([label, [type, parameters, doc]]) => ({
    label,
    type,
    info: parameters || doc ? () => describeMember(label, parameters, doc) : undefined,
  }));

/**
 * @param {CompletionContext} context
 * @param {number} from where the word at the cursor starts
 * @returns {Completion[]}
 */
function optionsAt({ state, pos, explicit }, from) {
  const before = state.sliceDoc(Math.max(state.doc.lineAt(from).from, from - 200), from);
  const source = /^\s*from\s+([\w.]+)\s+import\s+\(?(?:[\w\s]+,\s*)*$/.exec(before)?.[1];
  if (source) return optionsFor(membersOf(source));
  const parent = /^\s*(?:from|import)\s+((?:\w+\.)*)$/.exec(before)?.[1];
  if (parent === "") return MODULES.map((label) => ({ label, type: "namespace" }));
  if (parent) return optionsFor(membersOf(parent.slice(0, -1))).filter(({ type }) => type === "namespace");
  if (before.endsWith(".")) return optionsFor(membersAfter(state, before.slice(0, -1)));
  if (from === pos && !explicit) return [];
  const options = bindingsOf(state).starred.flatMap((path) => optionsFor(membersOf(path)));
  const call = callAt(state, pos);
  if (call?.argument.length !== pos - from) return options;
  const keywords = call.parameters.slice(call.parameters.indexOf("/") + 1).map(parameterName);
  return options.concat(
    keywords.filter((name) => /^\w/.test(name)).map((name) => ({ label: `${name}=`, type: "property", boost: -1 })),
  );
}

/** @param {CompletionContext} context */
async function complete(context) {
  await apiLoaded;
  if (/String|Comment/.test(treeOf(context.state).resolveInner(context.pos, -1).name)) return null;
  const from = context.matchBefore(/\w*/)?.from ?? context.pos;
  const options = optionsAt(context, from);
  return options.length ? { from, options, validFor: /^\w*$/ } : null;
}

export const apiCompletion = pythonLanguage.data.of({ autocomplete: complete });
