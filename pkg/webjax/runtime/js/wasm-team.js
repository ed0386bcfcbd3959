// Threads that share a large kernel's items. They meet only in memory, because the caller never yields to its event
// loop, and the caller works too, so nothing depends on a worker having started.

/**
 * @typedef {(start: number, stop: number, scratch: number) => void} Kernel
 * @typedef {Record<string, Kernel>} Exports
 * @typedef {{handle: number, binary: number, length: number, exports: Exports}} SharedModule
 */

/** Positions of the control words at the start of memory. Those from `handle` on describe the current job. */
const WORDS = {
  tickets: 0,
  pending: 16,
  failed: 17,
  helped: 18,
  handle: 32,
  binary: 33,
  length: 34,
  kernel: 35,
  items: 36,
  shares: 37,
  pages: 38,
};

/**
 * Workers get this function, like the next two, as source text. They may use nothing else from this file.
 * @param {BufferSource} binary
 * @param {WebAssembly.Memory} memory
 * @param {Record<string, Function>} calls
 */
export function instantiate(binary, memory, calls) {
  const { exp, expm1, log, log1p, sin, cos, tanh, atan2 } = Math;
  /** @type {Record<string, (x: number, y: number) => number>} */
  const more = {
    exp2: (x) => 2 ** x,
    // JavaScript departs from IEEE 754 for powers of 1 and -1.
    pow: (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y),
    rem: (x, y) => x % y,
  };
  const e = { exp, expm1, log, log1p, sin, cos, tanh, atan2, ...more, ...calls, memory };
  return /** @type {Exports} */ (new WebAssembly.Instance(new WebAssembly.Module(binary), { e }).exports);
}

/**
 * Does shares of the current job until none is left. The job cannot end or change while a thread holds a ticket.
 * @param {Int32Array} control
 * @param {typeof WORDS} at
 * @param {() => Exports} find
 * @param {number} scratch
 */
function takeShares(control, at, find, scratch) {
  for (let ticket; (ticket = Atomics.load(control, at.tickets)); ) {
    if (Atomics.compareExchange(control, at.tickets, ticket, ticket - 1) !== ticket) continue;
    const [items, shares] = [control[at.items] >>> 0, control[at.shares]];
    const edge = (/** @type {number} */ share) => Math.floor((items * share) / shares);
    try {
      find()[control[at.kernel]](edge(shares - ticket), edge(shares - ticket + 1), scratch);
    } catch (error) {
      console.error(error);
      Atomics.store(control, at.failed, 1);
    }
    Atomics.sub(control, at.pending, 1);
  }
}

/** @param {MessageEvent<{memory: WebAssembly.Memory, at: typeof WORDS, scratch: number}>} message */
function serve({ data: { memory, at, scratch } }) {
  const control = new Int32Array(memory.buffer, 0, 64);
  /** @type {Map<number, Exports>} */
  const instances = new Map();
  let pages = 0;
  const find = () => {
    Atomics.add(control, at.helped, 1);
    // This thread's view of the memory's size may be stale.
    if (pages !== control[at.pages]) pages = memory.grow(0);
    let exports = instances.get(control[at.handle]);
    if (!exports) {
      if (instances.size >= 256) instances.clear();
      const binary = new Uint8Array(memory.buffer, control[at.binary] >>> 0, control[at.length]).slice();
      exports = instantiate(binary, memory, { spread() {}, host() {} });
      instances.set(control[at.handle], exports);
    }
    return exports;
  };
  postMessage("ready");
  for (;;) {
    takeShares(control, at, find, scratch);
    // The next kernel usually follows sooner than a sleeping thread wakes.
    for (const until = performance.now() + 0.2; !Atomics.load(control, at.tickets) && performance.now() < until; );
    Atomics.wait(control, at.tickets, 0);
  }
}

const WORKER_NAME = "webjax-wasm";
if (Reflect.get(globalThis, "name") === WORKER_NAME) globalThis.onmessage = serve;

export class Team {
  #memory;
  #control;

  /**
   * @param {WebAssembly.Memory} memory a shared one
   * @param {number[]} scratches an address for each worker
   */
  constructor(memory, scratches) {
    this.#memory = memory;
    this.#control = new Int32Array(memory.buffer, 0, 64);
    const source = `${instantiate}\n${takeShares}\nonmessage = ${serve}`;
    // Where this file has an address of this origin, it is its own worker, which a strict security policy allows.
    const hosted = import.meta.url.startsWith(`${globalThis.location?.origin}/`);
    const url = hosted ? import.meta.url : URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    /** How many workers have started. A page's security policy may forbid them. */
    this.size = 0;
    const start = (/** @type {number} */ scratch) =>
      new Promise((resolve) => {
        const worker = new Worker(url, hosted ? { type: "module", name: WORKER_NAME } : {});
        worker.onmessage = () => resolve(this.size++);
        worker.onerror = (event) => resolve(event.preventDefault());
        worker.postMessage({ memory, at: WORDS, scratch });
        this.workers.push(worker);
      });
    /** @type {Worker[]} */
    this.workers = [];
    this.ready = Promise.allSettled(scratches.map(start));
  }

  /** How many shares the workers have taken. */
  get helped() {
    return Atomics.load(this.#control, WORDS.helped) >>> 0;
  }

  /**
   * @param {SharedModule} module
   * @param {number} kernel
   * @param {number} items
   * @param {number} shares
   * @param {number} scratch
   */
  run({ handle, binary, length, exports }, kernel, items, shares, scratch) {
    const control = this.#control;
    control.set([handle, binary, length, kernel, items, shares, this.#memory.buffer.byteLength / 65536], WORDS.handle);
    Atomics.store(control, WORDS.pending, shares);
    Atomics.store(control, WORDS.tickets, shares);
    Atomics.notify(control, WORDS.tickets, shares - 1);
    takeShares(control, WORDS, () => exports, scratch);
    // A page's main thread may not sleep, and the wait is at most one share long.
    while (Atomics.load(control, WORDS.pending));
    if (Atomics.exchange(control, WORDS.failed, 0)) throw new Error("A thread of the wasm device failed.");
  }
}
