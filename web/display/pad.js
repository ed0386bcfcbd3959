// A square to draw on. It is drawn finely, and averaged down to the size that Python asked for.

import { clamp, make } from "./dom.js";
import { follow, KEYS } from "./pointer.js";

/** The width of the pen as a share of the side: about that of a stroke in MNIST. */
const PEN = 0.08;

/** @type {import("./controls.js").Control} */
export function pad({ label, size: wanted, value }, change) {
  const size = clamp(Math.floor(wanted), 1, 512);
  const fine = Math.ceil(280 / size);
  const side = size * fine;
  const canvas = make("canvas", "", { width: side, height: side });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  const first = new ImageData(size, size);
  first.data.forEach((_, i) => (first.data[i] = i % 4 === 3 ? 255 * value[i >> 2] : 255));
  const small = new OffscreenCanvas(size, size);
  small.getContext("2d", { willReadFrequently: true })?.putImageData(first, 0, 0);
  context.drawImage(small, 0, 0, side, side);
  Object.assign(context, { strokeStyle: "white", lineWidth: PEN * side, lineCap: "round" });

  // A function, so that only the drawing that is really sent is averaged.
  const read = () => {
    const rgba = context.getImageData(0, 0, side, side).data;
    const sums = new Float32Array(size * size);
    for (let i = 0; i < side * side; i++) {
      sums[Math.floor(i / side / fine) * size + Math.floor((i % side) / fine)] += rgba[4 * i + 3];
    }
    return { data: sums.map((sum) => sum / (255 * fine * fine)), shape: [size, size] };
  };
  const clear = make("button", "", { type: "button" }, "Clear");
  clear.addEventListener("click", () => {
    context.clearRect(0, 0, side, side);
    change(read);
  });
  const surface = make("div", "", { ariaLabel: `${label}. ${KEYS}` }, canvas);
  let last = [0, 0];
  follow(surface, () => canvas, (x, y, down, jumped) => {
    const [from, to] = [jumped ? [x, y] : last, (last = [x, y])];
    if (!down || clear.matches(":disabled")) return;
    context.beginPath();
    context.moveTo(from[0] * side, from[1] * side);
    context.lineTo(to[0] * side + 0.01, to[1] * side);
    context.stroke();
    change(read);
  });
  return make("div", "pad", {}, make("span", "title", {}, String(label)), clear, surface);
}
