// Printed text. Only the newest is kept, so that an endless loop of prints cannot slow the page down.

import { make } from "./dom.js";

const MAX_CHARACTERS = 200_000;
const MAX_BLOCKS = 500;
/** Text is laid out in blocks of about this size, so that a new line does not lay out all the others again. */
const BLOCK_CHARACTERS = 2000;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

export class Transcript {
  #element;
  /** @type {{element: HTMLElement, text: Text, stream: string}[]} */
  #blocks = [];
  #characters = 0;
  /** Whether the last character was a carriage return, after which text replaces its line. */
  #returned = false;
  #note = make("p", "note", {}, "Earlier output was dropped.");

  /** @param {HTMLElement} element */
  constructor(element) {
    this.#element = element;
  }

  /** @param {string} stream @param {string} text */
  write(stream, text) {
    if (!text) return;
    if (text.length > MAX_CHARACTERS) this.noteDropped();
    const node = this.#open(stream);
    this.#characters -= node.length;
    for (const [i, piece] of text.slice(-MAX_CHARACTERS).replace(TERMINAL_CODES, "").split("\r").entries()) {
      this.#returned ||= i > 0;
      if (!piece) continue;
      if (this.#returned && piece[0] !== "\n") node.deleteData(node.data.lastIndexOf("\n") + 1, node.length);
      this.#returned = false;
      node.appendData(piece);
    }
    this.#characters += node.length;
    while (this.#characters > MAX_CHARACTERS || this.#blocks.length > MAX_BLOCKS) this.#dropOldest();
  }

  /** @param {string} stream */
  #open(stream) {
    const last = this.#blocks.at(-1);
    const continues = last?.stream === stream && last.element === this.#element.lastChild;
    if (continues && !(last.text.length > BLOCK_CHARACTERS && last.text.substringData(last.text.length - 1, 1) === "\n")) {
      return last.text;
    }
    const text = new Text();
    this.#blocks.push({ element: this.#element.appendChild(make("pre", stream, {}, text)), text, stream });
    return text;
  }

  #dropOldest() {
    const { element, text } = this.#blocks[0];
    const excess = this.#characters - MAX_CHARACTERS;
    if (excess > 0 && excess < text.length) {
      text.deleteData(0, excess);
      this.#characters -= excess;
    } else {
      this.#characters -= text.length;
      this.#blocks.shift();
      element.remove();
    }
    this.noteDropped();
  }

  noteDropped() {
    if (!this.#note.parentNode) this.#element.prepend(this.#note);
  }

  clear() {
    [this.#blocks, this.#characters, this.#returned] = [[], 0, false];
  }
}
