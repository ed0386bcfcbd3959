// Records commands into batches, and decides when to submit them.

/** A submit costs about 0.1 ms, so a batch should hold several times that much work. */
const BATCH_MICROSECONDS = 600;
/** Python may run ahead of the GPU by up to twice this many batches. More would only pile up in memory. */
const BACKLOG_BATCHES = 64;

export class Queue {
  #device;
  /** @type {GPUCommandEncoder | null} */
  #encoder = null;
  /** @type {GPUComputePassEncoder | null} */
  #pass = null;
  #pending = 0;
  #scheduled = false;
  /** @type {Promise<unknown> | null} */
  #milestone = null;
  #milestoneBatch = 0;
  /** @type {((encoder: GPUCommandEncoder) => void) | null} */
  onOpen = null;
  /** The number of the batch that is being recorded. */
  batch = 1;
  dispatches = 0;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /** The newest batch that holds any command. */
  get lastBatch() {
    return this.#encoder ? this.batch : this.batch - 1;
  }

  /** The encoder, outside any pass. */
  encoder() {
    this.#pass?.end();
    this.#pass = null;
    if (!this.#scheduled) {
      // Whatever is left when Python yields is sent then.
      this.#scheduled = true;
      queueMicrotask(() => {
        this.#scheduled = false;
        this.submit();
      });
    }
    if (!this.#encoder) {
      this.#encoder = this.#device.createCommandEncoder();
      this.onOpen?.(this.#encoder);
    }
    return this.#encoder;
  }

  get isBacklogged() {
    return this.batch - this.#milestoneBatch > BACKLOG_BATCHES;
  }

  /**
   * Returns the milestone before this one. Waiting for that bounds the backlog, yet never leaves the GPU idle.
   * @param {Promise<unknown>} reached settles when all that is submitted so far is done
   */
  setMilestone(reached = this.#device.queue.onSubmittedWorkDone()) {
    const earlier = this.#milestone;
    this.#milestone = reached.catch(() => null);
    this.#milestoneBatch = this.batch;
    return earlier;
  }

  /**
   * @param {GPUComputePipeline} pipeline
   * @param {GPUBindGroup} group
   * @param {number[]} grid
   * @param {number} microseconds a guess at the time that it takes
   * @param {GPUComputePassTimestampWrites} [timestampWrites]
   */
  dispatch(pipeline, group, grid, microseconds, timestampWrites) {
    if (timestampWrites) this.#pass = this.encoder().beginComputePass({ timestampWrites });
    const pass = (this.#pass ??= this.encoder().beginComputePass());
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(grid[0], grid[1]);
    if (timestampWrites) this.encoder();
    this.dispatches++;
    this.#pending += microseconds;
    if (this.#pending >= BATCH_MICROSECONDS) this.submit();
  }

  submit() {
    if (!this.#encoder) return;
    this.#pass?.end();
    this.#device.queue.submit([this.#encoder.finish()]);
    this.#encoder = this.#pass = null;
    this.#pending = 0;
    this.batch++;
  }
}
