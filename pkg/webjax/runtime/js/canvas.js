// Reads a buffer without waiting, for browsers where Python cannot block: it is drawn on a canvas, whose pixels can be
// had at once. A canvas may stay blank or have noise added without any error, so each word travels with a checksum.

/** @import { Queue } from "./queue.js" */

/** Alpha does not survive, so a word and its checksum take two pixels. */
const ROW_WORDS = 512;
const MAX_ROWS = 2048;
/** The first row holds the tally. */
const PIECE_BYTES = 4 * ROW_WORDS * (MAX_ROWS - 1);

const SHADERS = `
@group(0) @binding(0) var<storage, read_write> count: u32;
@compute @workgroup_size(1) fn add_one() { count++; }

@group(0) @binding(1) var<storage> tally: u32;
@group(0) @binding(2) var<storage> words: array<u32>;
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1u) * 4 - 1, f32(i >> 1u) * 4 - 1, 0, 1);
}
@fragment fn paint(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let at = u32(pixel.y) * ${ROW_WORDS}u + u32(pixel.x) / 2u;
  let word = select(words[at - ${ROW_WORDS}u], tally, at < ${ROW_WORDS}u);
  let checksum = ((word ^ at) * 0x9e3779b1u + 0x7f4a7c15u) >> 16u;
  return vec4f(unpack4x8unorm(select(word, (word >> 24u) | (checksum << 8u), u32(pixel.x) % 2u == 1u)).rgb, 1);
}`;

export class CanvasReader {
  /** @type {Map<number, {gpu: GPUCanvasContext, pixels: OffscreenCanvasRenderingContext2D}>} */
  #canvases = new Map();
  #device;
  #queue;
  #tally;
  #paint;
  /** What the tally should be. */
  #expected = 0;

  /**
   * @param {GPUDevice} device
   * @param {Queue} queue
   */
  constructor(device, queue) {
    this.#device = device;
    this.#queue = queue;
    this.#tally = device.createBuffer({ size: 4, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST });
    const module = device.createShaderModule({ code: SHADERS });
    const fragment = { module, targets: [{ format: /** @type {const} */ ("rgba8unorm") }] };
    this.#paint = device.createRenderPipeline({ layout: "auto", vertex: { module }, fragment });
    const addOne = device.createComputePipeline({ layout: "auto", compute: { module } });
    const entries = [{ binding: 0, resource: { buffer: this.#tally } }];
    const group = device.createBindGroup({ layout: addOne.getBindGroupLayout(0), entries });
    // Errors cannot be asked for without waiting. But a batch that fails does nothing, and so is missing from the tally.
    queue.onOpen = (encoder) => {
      const pass = encoder.beginComputePass();
      pass.setPipeline(addOne);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(1);
      pass.end();
      this.#expected++;
    };
  }

  /**
   * A reader, if one returns a known pattern.
   * @param {GPUDevice} device
   * @param {Queue} queue
   */
  static probe(device, queue) {
    const pattern = Uint8Array.from({ length: 4096 }, (_, i) => i * 7 + (i >> 8));
    const buffer = device.createBuffer({ size: pattern.length, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, pattern);
    try {
      const reader = new CanvasReader(device, queue);
      if (reader.read(buffer, pattern.length).every((byte, i) => byte === pattern[i])) return reader;
    } catch {
      // No OffscreenCanvas, or a blank one.
    }
    queue.onOpen = null;
    return null;
  }

  /** Starts counting afresh, once a failure has been reported. Every batch must have been submitted. */
  forgive() {
    this.#device.queue.writeBuffer(this.#tally, 0, Uint32Array.of(this.#expected));
  }

  /** @param {number} rows */
  #canvas(rows) {
    let found = this.#canvases.get(rows);
    if (!found) {
      const make = () => new OffscreenCanvas(2 * ROW_WORDS, rows);
      const gpu = /** @type {GPUCanvasContext} */ (make().getContext("webgpu"));
      const pixels = /** @type {OffscreenCanvasRenderingContext2D} */ (make().getContext("2d", { willReadFrequently: true }));
      gpu.configure({ device: this.#device, format: "rgba8unorm", alphaMode: "opaque" });
      this.#canvases.set(rows, (found = { gpu, pixels }));
    }
    return found;
  }

  /**
   * Throws if the canvas does not show the buffer, or if any batch since the last read failed.
   * @param {GPUBuffer} buffer
   * @param {number} bytes
   */
  read(buffer, bytes) {
    const words = new Uint32Array(Math.ceil(bytes / 4) || 1);
    for (let offset = 0; offset < words.byteLength; offset += PIECE_BYTES) {
      this.#readPiece(buffer, offset, words.subarray(offset / 4, (offset + PIECE_BYTES) / 4));
    }
    return new Uint8Array(words.buffer, 0, bytes);
  }

  /**
   * @param {GPUBuffer} buffer
   * @param {number} offset
   * @param {Uint32Array} words
   */
  #readPiece(buffer, offset, words) {
    const rows = 1 + Math.ceil(words.length / ROW_WORDS);
    const { gpu, pixels } = this.#canvas(2 ** Math.ceil(Math.log2(rows)));
    const entries = [
      { binding: 1, resource: { buffer: this.#tally } },
      { binding: 2, resource: { buffer, offset, size: words.byteLength } },
    ];
    const view = gpu.getCurrentTexture().createView();
    const pass = this.#queue.encoder().beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(this.#paint);
    pass.setBindGroup(0, this.#device.createBindGroup({ layout: this.#paint.getBindGroupLayout(0), entries }));
    pass.draw(3);
    pass.end();
    this.#queue.submit();
    const picture = /** @type {OffscreenCanvas} */ (gpu.canvas).transferToImageBitmap();
    pixels.clearRect(0, 0, 2 * ROW_WORDS, rows);
    pixels.drawImage(picture, 0, 0);
    picture.close();
    const seen = new Uint32Array(pixels.getImageData(0, 0, 2 * ROW_WORDS, rows).data.buffer);

    const wordAt = (/** @type {number} */ at) => {
      const word = (seen[2 * at] & 0xffffff) | (seen[2 * at + 1] << 24);
      if (((seen[2 * at + 1] >>> 8) & 0xffff) === (Math.imul(word ^ at, 0x9e3779b1) + 0x7f4a7c15) >>> 16) return word;
      throw new Error("the canvas that reads go through stayed blank or was altered. The device may be lost or full.");
    };
    if (wordAt(0) !== (this.#expected | 0)) throw new Error("some of its commands were refused. It may be out of memory.");
    for (let at = 0; at < words.length; at++) words[at] = wordAt(ROW_WORDS + at);
  }
}
