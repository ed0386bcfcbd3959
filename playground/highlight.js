// Colours for jaxprs and WGSL, which are only read here.

import { element } from "./dom.js";

/** The rest of a longer text stays plain, since each span costs time. */
const COLOURED_CHARACTERS = 40_000;

const TOKENS = {
  jaxpr:
    /(?<keyword>\b(?:lambda|let|in)\b)|(?<type>:~?[a-z]+\d*(?:<\w+>)?\[[\d,]*\])|(?<= = )(?<call>[\w-]+)|(?<number>\b\d[\d.]*(?:e[-+]?\d+)?)/g,
  wgsl: /(?<comment>\/\/.*)|(?<keyword>@\w+|\b(?:fn|let|var|const|if|else|for|loop|while|return|break|continue|struct|switch|case|default)\b)|(?<type>\b(?:[fiu]32|f16|bool|array|atomic|vec[234][fiuh]?)\b)|(?<number>\b\d[\w.]*)|(?<call>\b\w{1,64}(?=\())/g,
};

/**
 * @param {string} text
 * @param {keyof typeof TOKENS} language
 */
export function highlight(text, language) {
  const pieces = new DocumentFragment();
  let end = 0;
  for (const match of text.slice(0, COLOURED_CHARACTERS).matchAll(TOKENS[language])) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, found]) => found) ?? [];
    pieces.append(text.slice(end, match.index), element("span", { className: `code-${kind}` }, match[0]));
    end = match.index + match[0].length;
  }
  if (end < text.length) pieces.append(text.slice(end));
  return [pieces];
}
