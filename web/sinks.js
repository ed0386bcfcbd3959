// Where each run's output goes. Python names a run by its number, also long after its end, from a task or a widget.

/**
 * @typedef {import("./display/outputs.js").Outputs} Outputs
 * @typedef {import("./webjax.js").RunOptions["onOutput"]} OnOutput
 * @typedef {Pick<import("./webjax.js").RunOptions, "onOutput" | "onMessage">} Listeners
 * @typedef {{id: number, outputs: Outputs}} Panel An element's output, and the run that has it now.
 */

// Runs without an element are never replaced by a later one, so only the latest are remembered.
const KEPT_CALLBACKS = 16;

export class Sinks {
  /** @type {WeakMap<HTMLElement, Panel>} */
  #panels = new WeakMap();
  /** @type {Map<unknown, {panel?: WeakRef<Panel>} & Listeners>} */
  #runs = new Map();
  #lastId = 0;
  #sendToPython;
  #fallback;

  /**
   * @param {(id: number, message: unknown) => void} sendToPython
   * @param {OnOutput} fallback Gets the text of runs that named no place for it.
   */
  constructor(sendToPython, fallback) {
    this.#sendToPython = sendToPython;
    this.#fallback = fallback ?? toConsole;
  }

  /**
   * Empties `element`, and gives the number of a new run that writes to it.
   * @param {HTMLElement | undefined} element
   * @param {Listeners} listeners
   */
  async open(element, { onOutput, onMessage }) {
    const id = ++this.#lastId;
    const panel = element && (this.#panels.get(element) ?? (await this.#newPanel(element)));
    if (panel) {
      panel.outputs.clear();
      this.#runs.delete(panel.id);
      panel.id = id;
    }
    this.#runs.set(id, {
      panel: panel && new WeakRef(panel),
      onOutput: onOutput ?? (panel ? undefined : this.#fallback),
      onMessage,
    });
    const bare = [...this.#runs].filter(([, run]) => !run.panel?.deref());
    for (const [old] of bare.slice(0, -KEPT_CALLBACKS)) this.#runs.delete(old);
    return id;
  }

  /** @param {HTMLElement} element */
  async #newPanel(element) {
    const { Outputs } = await import("./display/outputs.js");
    /** @type {Panel} */
    const panel = {
      id: 0,
      outputs: new Outputs(element, (message) => this.#runs.has(panel.id) && this.#sendToPython(panel.id, message)),
    };
    this.#panels.set(element, panel);
    return panel;
  }

  /**
   * @param {unknown} id 0 is output that belongs to no run.
   * @param {"stdout" | "stderr"} stream
   * @param {string} text
   */
  write(id, stream, text) {
    const run = id === 0 ? { panel: undefined, onOutput: this.#fallback } : this.#runs.get(id);
    run?.panel?.deref()?.outputs.write(stream, text);
    run?.onOutput?.({ stream, text });
  }

  /**
   * @param {unknown} id
   * @param {any} message
   */
  display(id, message) {
    const run = this.#runs.get(id);
    // A type with a dot in it, like "editor.profile", is the page's own business.
    if (!String(message.type).includes(".")) {
      // Any output can pass an update on to the view that it is for.
      const panel = run?.panel?.deref() ?? (message.type === "update" || message.parent ? this.#openPanels()[0] : null);
      panel?.outputs.handle(message);
    }
    run?.onMessage?.(message);
  }

  #openPanels() {
    return [...this.#runs.values()].flatMap(({ panel }) => panel?.deref() ?? []);
  }

  /** Ends animations and controls. */
  stop() {
    for (const { outputs } of this.#openPanels()) outputs.end();
  }

  /** Cuts every output off from a Python that is gone. What they show stays. */
  forget() {
    this.stop();
    this.#runs.clear();
  }
}

/** @type {NonNullable<OnOutput>} */
function toConsole({ stream, text }) {
  if (text !== "\n") console[stream === "stdout" ? "log" : "warn"](text.replace(/\n$/, ""));
}
