// What webjax.display needs of the GPU: pictures that never leave it, and many small reads as one.

/** @import { Executor } from "./executor.js" */

/** @param {number} value @param {number} unit */
const roundUp = (value, unit) => Math.ceil(value / unit) * unit;

/** Once a canvas has stayed blank, no later device tries one: the attempt may be what lost the last device. */
let blank = false;

export class Presenter {
  #executor;
  /** @type {GPUCanvasContext | null} */
  #context = null;
  /** @type {Promise<unknown> | undefined} */
  #lastFrame;

  /** @param {Executor} executor */
  constructor(executor) {
    this.#executor = executor;
  }

  /** Whether a GPU canvas shows what is drawn on it. Some browsers leave it blank, and raise no error. */
  works() {
    if (blank || this.#context) return !blank;
    const { device } = this.#executor;
    const pattern = Uint8Array.of(255, 0, 64, 255, 1, 128, 254, 255);
    const buffer = device.createBuffer({ size: 256, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, pattern);
    // An error here must not be taken for one in the user's arrays.
    device.pushErrorScope("validation");
    device.pushErrorScope("internal");
    try {
      this.#context = /** @type {GPUCanvasContext} */ (new OffscreenCanvas(2, 1).getContext("webgpu"));
      const usage = GPUTextureUsage.COPY_DST | GPUTextureUsage.RENDER_ATTACHMENT;
      this.#context.configure({ device, format: "rgba8unorm", usage, alphaMode: "premultiplied" });
      const probe = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(2, 1).getContext("2d"));
      probe.drawImage(this.#bitmap(buffer, 2, 1), 0, 0);
      // Browsers that resist fingerprinting add a little noise.
      blank = probe.getImageData(0, 0, 2, 1).data.some((byte, i) => Math.abs(byte - pattern[i]) > 3);
    } catch {
      blank = true;
    }
    for (let scopes = 2; scopes--; ) device.popErrorScope().catch(() => null);
    buffer.destroy();
    return !blank;
  }

  /**
   * @param {number} handle RGBA bytes with premultiplied alpha, in rows padded to 256 bytes
   * @param {number} width
   * @param {number} height
   */
  draw(handle, width, height) {
    return this.#bitmap(this.#executor.bufferOf(handle), width, height);
  }

  /** @param {GPUBuffer} buffer @param {number} width @param {number} height */
  #bitmap(buffer, width, height) {
    const context = /** @type {GPUCanvasContext} */ (this.#context);
    const canvas = /** @type {OffscreenCanvas} */ (context.canvas);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const encoder = this.#executor.device.createCommandEncoder();
    const source = { buffer, bytesPerRow: roundUp(4 * width, 256) };
    encoder.copyBufferToTexture(source, { texture: context.getCurrentTexture() }, [width, height]);
    this.#executor.device.queue.submit([encoder.finish()]);
    return canvas.transferToImageBitmap();
  }

  /** Waits for the frame before this one, so that the GPU always has work and never a backlog. */
  async keepPace() {
    const previous = this.#lastFrame;
    this.#lastFrame = this.#executor.finish().catch((/** @type {Error} */ error) => error);
    const failure = await previous;
    if (failure instanceof Error) throw failure;
  }

  /**
   * The bytes of several buffers, each padded to whole words.
   * @param {number[]} pairs a handle, its number of bytes, and so on
   */
  async gather(pairs) {
    const { device } = this.#executor;
    const size = pairs.reduce((sum, bytes, i) => (i % 2 ? sum + roundUp(bytes, 4) : sum), 4);
    const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    try {
      const encoder = device.createCommandEncoder();
      for (let i = 0, offset = 0; i < pairs.length; i += 2) {
        const bytes = roundUp(pairs[i + 1], 4);
        encoder.copyBufferToBuffer(this.#executor.bufferOf(pairs[i]), 0, staging, offset, bytes);
        offset += bytes;
      }
      device.queue.submit([encoder.finish()]);
      await Promise.all([this.#executor.finish(), staging.mapAsync(GPUMapMode.READ)]);
      return new Uint8Array(staging.getMappedRange().slice(0));
    } finally {
      staging.destroy();
    }
  }
}
