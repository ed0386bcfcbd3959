// Long lines wrap, and go on a little to the right of their own indentation, since that means something in Python.

import { Decoration, EditorView } from "@codemirror/view";

const hangingIndents = EditorView.decorations.of(({ state, viewport }) => {
  const ranges = [];
  for (let position = viewport.from; position <= viewport.to;) {
    const line = state.doc.lineAt(position);
    // A negative indent would move the tab stops.
    const indent = line.text.includes("\t") ? 0 : Math.min(line.text.search(/[^ ]|$/), 16) + 2;
    ranges.push(Decoration.line({ attributes: { style: `--hang: ${indent}ch` } }).range(line.from));
    position = line.to + 1;
  }
  return Decoration.set(ranges);
});

export const wrapping = [EditorView.lineWrapping, hangingIndents];
