// Calls between the page and the worker, in both directions. Nothing that arrives is taken on trust.

/** @typedef {Record<string, (...args: any[]) => unknown>} Methods */

/** The milliseconds that a page is allowed for one message of output. */
export const outputCost = (text = "") => 2 + text.length / 2000;

/** A result whose buffers are moved to the other side, not copied. */
export class Moved {
  /**
   * @param {unknown} value
   * @param {Transferable[]} buffers
   */
  constructor(value, buffers) {
    this.value = value;
    this.buffers = buffers;
  }
}

export class Peer {
  #port;
  #methods;
  #lastId = 0;
  /** @type {Map<unknown, {resolve: (value: any) => void, reject: (error: Error) => void}>} */
  #waiting = new Map();
  /** @type {Error | undefined} */
  #closed;
  #failure;

  /**
   * @param {MessagePort} port
   * @param {Methods} methods What the other side may call.
   * @param {new (message: string) => Error} failure The class of the errors that it answers with.
   */
  constructor(port, methods, failure = Error) {
    this.#port = port;
    this.#methods = methods;
    this.#failure = failure;
    port.onmessage = ({ data }) => void this.#receive(data);
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   * @param {Transferable[]} transfer
   * @returns {Promise<any>}
   */
  ask(method, args = [], transfer = []) {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw this.#closed;
      this.#port.postMessage({ id: ++this.#lastId, method, args }, transfer);
      this.#waiting.set(this.#lastId, { resolve, reject });
    });
  }

  /**
   * A call that gets no answer.
   * @param {string} method
   * @param {unknown[]} args
   * @param {Transferable[]} transfer
   */
  tell(method, args = [], transfer = []) {
    this.#port.postMessage({ method, args }, transfer);
  }

  /** @param {Error} reason What every call, open or later, rejects with. */
  close(reason) {
    this.#closed ??= reason;
    this.#port.onmessage = null;
    this.#port.close();
    for (const { reject } of this.#waiting.values()) reject(reason);
    this.#waiting.clear();
  }

  /** @param {any} message */
  async #receive(message) {
    const { id, method, args, value, error } = message ?? {};
    if (method === undefined) {
      const call = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (typeof error === "string") call?.reject(new this.#failure(error));
      else call?.resolve(value);
    } else if (typeof method === "string" && Object.hasOwn(this.#methods, method) && Array.isArray(args)) {
      try {
        const result = await this.#methods[method](...args);
        if (id === undefined) return;
        if (result instanceof Moved) this.#port.postMessage({ id, value: result.value }, result.buffers);
        else this.#port.postMessage({ id, value: result });
      } catch (error) {
        if (id === undefined) console.error(error);
        else this.#port.postMessage({ id, error: error instanceof Error ? error.message : String(error) });
      }
    }
  }
}
