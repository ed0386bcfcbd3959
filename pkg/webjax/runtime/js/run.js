// A run that cannot end within one call. It is a generator of needs, met with waiting or, where Python cannot, without.

/**
 * @import { Reader, Source } from "./reader.js"
 * @typedef {{call: number, args: Uint8Array[]}} HostCall Python answers with the handles of the results, in JSON.
 * @typedef {HostCall | {reads: [Source, number][]} | {wait: Promise<unknown> | null}} Need
 * @typedef {Generator<Need, void, any>} Needs
 */

/** Python notices KeyboardInterrupt only while it runs. */
const TURN_MILLISECONDS = 100;

export class Run {
  #needs;
  #reader;
  #state;

  /**
   * @param {Needs} needs
   * @param {Reader} reader
   */
  constructor(needs, reader) {
    this.#needs = needs;
    this.#reader = reader;
    this.#state = needs.next();
  }

  /**
   * Goes on until a host call, which it returns. Otherwise it says whether the run has ended.
   * @param {string} [results] of the last host call
   */
  async advance(results) {
    if (results) this.#state = this.#needs.next(results);
    for (const end = performance.now() + TURN_MILLISECONDS; !this.#state.done && performance.now() < end; ) {
      const need = this.#state.value;
      if ("call" in need) return need;
      const answer = "wait" in need ? need.wait : Promise.all(need.reads.map((read) => this.#reader.read(...read)));
      this.#state = this.#needs.next(await answer);
    }
    return Boolean(this.#state.done);
  }

  /**
   * The same without waiting. What only waits, and reads nothing, is left out.
   * @param {string} [results]
   */
  advanceNow(results) {
    if (results) this.#state = this.#needs.next(results);
    if (this.#state.done) return true;
    const need = this.#state.value;
    if ("call" in need) return need;
    this.#state = this.#needs.next("reads" in need && need.reads.map((read) => this.#reader.readNow(...read)));
    return false;
  }

  /** Frees what an unfinished run holds. */
  abandon() {
    this.#needs.return();
  }
}
