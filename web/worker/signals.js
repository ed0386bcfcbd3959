// Python polls for signals as it computes. That is how a request to stop gets in, and the only clock that ticks in a
// busy worker. Polling costs a little, so it is on only while it can find something.

const SIGINT = 2;

export class Signals {
  #pyodide;
  #shared;
  #raised = false;
  /** @type {(() => void) | null} */
  #onTick = null;
  /** Stands in for the typed array that Pyodide reads, and then clears, at each poll. */
  #buffer = Object.defineProperty({}, 0, { get: () => this.#poll(), set() {} });

  /**
   * @param {import("pyodide").PyodideAPI} pyodide
   * @param {Int32Array | null} shared Memory that the page can write a signal to.
   */
  constructor(pyodide, shared) {
    this.#pyodide = pyodide;
    this.#shared = shared;
    this.#update();
  }

  raise() {
    this.#raised = true;
    this.#update();
  }

  clear() {
    this.#raised = false;
    this.#shared?.fill(0);
    this.#update();
  }

  /** @param {(() => void) | null} onTick Called very often, while Python computes. */
  set onTick(onTick) {
    this.#onTick = onTick;
    this.#update();
  }

  #poll() {
    this.#onTick?.();
    if (this.#shared?.[0]) return Atomics.exchange(this.#shared, 0, 0);
    if (!this.#raised) return 0;
    this.#raised = false;
    return SIGINT;
  }

  #update() {
    const buffer = this.#raised || this.#onTick || this.#shared ? this.#buffer : undefined;
    // After a crash every part of Pyodide throws, and the last output still has to get out.
    try {
      this.#pyodide.setInterruptBuffer(/** @type {any} */ (buffer));
    } catch {
      this.#onTick = null;
    }
  }
}
