// What the names in a program refer to: its imports and functions, and the index in api.json.

import { ensureSyntaxTree, syntaxTree } from "@codemirror/language";

/**
 * @import { EditorState } from "@codemirror/state"
 * @typedef {[kind: string, parameters: string[] | null, doc: string]} Member
 * @typedef {{aliases: Map<string, string>, starred: string[], functions: Map<string, Member>}} Bindings
 */

/** @type {Map<string, Map<string, Member>>} By the path of a module, and under "Array" and "at". */
const scopes = new Map();

/** Without the index, the editor completes only Python's own names and the program's. */
export const apiLoaded = fetch(new URL("api.json", import.meta.url))
  .then((response) => response.json())
  .then((index) => {
    for (const [path, members] of Object.entries(index.scopes)) scopes.set(path, new Map(Object.entries(members)));
  })
  .catch((error) => console.warn("api.json did not load:", error));

/** @param {string} path */
export const membersOf = (path) => scopes.get(path.replace(/^jax\b/, "webjax"));

/** @type {WeakMap<object, Bindings>} */
const bindingsByTree = new WeakMap();

/** @param {EditorState} state */
export const treeOf = (state) => ensureSyntaxTree(state, state.doc.length, 30) ?? syntaxTree(state);

/** @param {EditorState} state */
export function bindingsOf(state) {
  const tree = treeOf(state);
  const known = bindingsByTree.get(tree);
  if (known) return known;
  /** @type {Bindings} */
  const bindings = { aliases: new Map(), starred: [], functions: new Map() };
  tree.iterate({
    enter({ name, node, from, to }) {
      if (name === "ImportStatement") addImport(state.sliceDoc(from, to), bindings);
      if (name !== "FunctionDefinition" || node.parent?.parent?.name === "ClassDefinition") return;
      const [title, list] = [node.getChild("VariableName"), node.getChild("ParamList")];
      if (!title || !list) return;
      const commas = [list.from, ...list.getChildren(",").map((comma) => comma.from), list.to - 1];
      const parameters = commas.slice(1).map((end, i) => state.sliceDoc(commas[i] + 1, end).trim());
      bindings.functions.set(state.sliceDoc(title.from, title.to), ["function", parameters.filter(Boolean), ""]);
    },
  });
  bindingsByTree.set(tree, bindings);
  return bindings;
}

/**
 * @param {string} statement
 * @param {Bindings} bindings
 */
function addImport(statement, { aliases, starred }) {
  const [, module, items] = /^(?:from\s+(\S+)\s+)?import(.*)/s.exec(statement.replace(/#.*|[()\\]/g, " ")) ?? [];
  for (const item of items?.split(",") ?? []) {
    const [path, , alias] = item.trim().split(/\s+/);
    if (path === "*") starred.push(module);
    else if (module) aliases.set(alias ?? path, `${module}.${path}`);
    else if (alias) aliases.set(alias, path);
    else aliases.set(path.split(".")[0], path.split(".")[0]);
  }
}

/**
 * The members of whatever `text` ends in. What is not an import is taken for an array.
 * @param {EditorState} state
 * @param {string} text
 */
export function membersAfter(state, text) {
  if (/\.at\[(?:[^[\]]|\[[^[\]]*\])*\]$/.test(text)) return membersOf("at");
  const [first, ...rest] = (/[\w.]*$/.exec(text)?.[0] ?? "").split(".");
  const imported = bindingsOf(state).aliases.get(first);
  if (imported) return membersOf([imported, ...rest].join("."));
  return /^\d|^(self|cls)$/.test(first) || !/[\w)\]]$/.test(text) ? undefined : membersOf("Array");
}

/**
 * The function or class whose name ends at `position`.
 * @param {EditorState} state
 * @param {number} position
 * @returns {{name: string, member: Member} | null}
 */
export function lookUp(state, position) {
  const text = state.sliceDoc(Math.max(position - 200, 0), position);
  const name = /\w*$/.exec(text)?.[0] ?? "";
  const before = text.slice(0, text.length - name.length);
  const { aliases, starred, functions } = bindingsOf(state);
  const [, module, original] = /^(.*)\.(\w+)$/.exec(aliases.get(name) ?? "") ?? [];
  const member = before.endsWith(".")
    ? membersAfter(state, before.slice(0, -1))?.get(name)
    : (functions.get(name) ??
      (module ? membersOf(module)?.get(original) : starred.map((path) => membersOf(path)?.get(name)).find(Boolean)));
  return member ? { name, member } : null;
}
