// The output of Python code: printed text, and the views of webjax.display. webjax/display/channel.py is the other end.

import { ImageView } from "./image.js";
import { InteractionView } from "./interaction.js";
import { PlotView } from "./plot.js";
import { BarsView, ProgressView, RowView, TextView } from "./readouts.js";
import { adoptStyles } from "./styles.js";
import { Transcript } from "./transcript.js";

/**
 * @import { Message, View } from "./dom.js"
 * @typedef {{id: string, kind: string, view: View, owner: Outputs, parent?: Entry, children: Entry[]}} Entry
 */

const MAX_VIEWS = 300;
const MAX_DEPTH = 8;
const KINDS = new Map(
  Object.entries({ text: TextView, progress: ProgressView, bars: BarsView, row: RowView, image: ImageView, plot: PlotView }),
);

/**
 * The views of all outputs, since one cell may update what another has shown. Ids cannot be guessed.
 * @type {Map<string, WeakRef<Entry>>}
 */
const entries = new Map();

export class Outputs {
  #element;
  #send;
  #transcript;
  /** @type {Set<Entry>} oldest first */
  #own = new Set();
  #wasLive = false;

  /**
   * @param {HTMLElement} element It gets a `livechange` event when `live` changes.
   * @param {(message: Message) => unknown} sendToPython
   */
  constructor(element, sendToPython) {
    this.#element = element;
    this.#send = sendToPython;
    this.#transcript = new Transcript(element);
    element.classList.add("wj-output");
    adoptStyles(element);
  }

  /** Whether an animation or a control here can still call Python. */
  get live() {
    return [...this.#own].some(({ view }) => view instanceof InteractionView && !view.ended);
  }

  /** @param {string} stream "stdout" or "stderr" @param {string} text */
  write(stream, text) {
    adoptStyles(this.#element);
    this.#transcript.write(stream === "stderr" ? "stderr" : "stdout", String(text));
  }

  /** @param {Message} message */
  handle(message) {
    try {
      if (message.type === "show") return this.#show(message);
      const entry = entries.get(message.id)?.deref();
      if (!entry) return void message.bitmap?.close?.();
      // After an error, what the last good call showed stays.
      if (Number.isInteger(message.count) && !message.error) {
        for (const child of entry.children.slice(message.count)) entry.owner.#remove(child);
      }
      entry.view.update(message);
    } catch (error) {
      this.write("stderr", `A display could not be shown: ${error}\n`);
    }
  }

  /** Ends animations and disables controls, and keeps what they show. For when Python has been stopped. */
  end() {
    for (const { view } of this.#own) if (view instanceof InteractionView) view.end();
  }

  clear() {
    for (const entry of this.#own) this.#remove(entry);
    this.#transcript.clear();
    this.#element.replaceChildren();
  }

  /** @param {Message} message */
  #show(message) {
    const [id, kind, parent] = [String(message.id), message.kind, entries.get(message.parent)?.deref()];
    if (message.parent && !parent?.view.slot) return;
    if (parent && parent.owner !== this) return void parent.owner.handle(message);
    const old = entries.get(id)?.deref();
    if (old && old.kind === kind && kind !== "interaction") return old.view.show(message);
    if (id.split(".").length > MAX_DEPTH) throw new Error("it is nested too deeply.");
    adoptStyles(this.#element);
    const view = this.#create(kind, id);
    view.show(message);
    const entry = { id, kind, view, owner: this, parent, children: [] };
    const place = old && parent ? parent.children.indexOf(old) : Infinity;
    if (old) {
      old.view.element.before(view.element);
      old.owner.#remove(old, false);
    } else {
      (parent?.view.slot ?? this.#element).append(view.element);
    }
    parent?.children.splice(place, 0, entry);
    entries.set(id, new WeakRef(entry));
    this.#own.add(entry);
    if (this.#own.size > MAX_VIEWS) this.#dropOldest();
    if (kind === "interaction") this.#announce();
  }

  /** @param {string} kind @param {string} id @returns {View} */
  #create(kind, id) {
    if (kind === "interaction") return new InteractionView((message) => this.#send({ ...message, id }), this.#announce);
    const Kind = KINDS.get(kind);
    if (!Kind) throw new Error(`there is no kind "${kind}".`);
    return new Kind();
  }

  #dropOldest() {
    const all = [...this.#own];
    this.#remove(all.find(({ view }) => !view.slot) ?? all[0]);
    this.#transcript.noteDropped();
  }

  /** @param {Entry} entry @param {boolean} tellPython false if Python has given the id to another view */
  #remove(entry, tellPython = true) {
    for (const child of [...entry.children]) this.#remove(child, tellPython);
    entry.parent?.children.splice(entry.parent.children.indexOf(entry), 1);
    entries.delete(entry.id);
    this.#own.delete(entry);
    if (entry.view instanceof InteractionView) entry.view.end(tellPython);
    entry.view.dispose?.();
    entry.view.element.remove();
  }

  #announce = () => {
    if (this.#wasLive === this.live) return;
    this.#wasLive = !this.#wasLive;
    this.#element.toggleAttribute("data-live", this.#wasLive);
    this.#element.dispatchEvent(new Event("livechange"));
  };
}
