// A picture. It arrives as a bitmap that is still on the GPU, or as pixels.

import { clamp, make, setText } from "./dom.js";

/** @import { Message } from "./dom.js" */

/** Without a width, a picture is enlarged until its longer side has this many CSS pixels. */
const LEAST_SIDE = 224;

/** @param {Uint32Array<ArrayBuffer>} pixels @param {number} width @param {number} height */
function toBitmap(pixels, width, height) {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer, pixels.byteOffset, pixels.byteLength), width, height);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas.transferToImageBitmap();
}

export class ImageView {
  #canvas = make("canvas", "", { role: "img", width: 0, height: 0 });
  #context = /** @type {ImageBitmapRenderingContext} */ (this.#canvas.getContext("bitmaprenderer"));
  #title = make("figcaption", "title");
  #note = make("p", "note");
  #width = 0;
  element = make("figure", "image", {}, this.#title, this.#canvas, this.#note);

  /** @param {Message} message */
  show({ title, width }) {
    setText(this.#title, title);
    this.#width = Number(width) || 0;
  }

  /** @param {Message} message */
  update({ bitmap, pixels, rows, columns, note }) {
    const picture = bitmap ?? toBitmap(pixels, columns, rows);
    const { width, height } = picture;
    const canvas = this.#canvas;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.#context.transferFromImageBitmap(picture);
    const shown = clamp(this.#width || width * Math.ceil(LEAST_SIDE / Math.max(width, height)), 1, 8192);
    this.element.style.setProperty("--wj-width", `${shown}px`);
    // Sharp squares suit a small array, but would look ragged at a scale that is small and not whole.
    canvas.style.imageRendering = shown >= 4 * width || shown === 2 * width || shown === 3 * width ? "pixelated" : "";
    canvas.ariaLabel = this.#title.textContent || `Image, ${width} by ${height} pixels`;
    setText(this.#note, note);
  }

  dispose() {
    this.#context.transferFromImageBitmap(null);
  }
}
