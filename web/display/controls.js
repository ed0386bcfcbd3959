// Sliders, choices, text and image inputs. Each calls `change` with its new value.

import { formatNumber, make, setText } from "./dom.js";

/**
 * @import { Message } from "./dom.js"
 * @typedef {(description: Message, change: (value: unknown) => void) => HTMLElement} Control
 */

const POSITIONS = 1000;
const MAX_SIDE = 2048;

/** @type {Control} */
export function slider({ label, min, max, value, step, log }, change) {
  const last = step ? Math.floor((max - min) / step + 1e-9) : POSITIONS;
  const input = make("input", "", { type: "range", min: "0", max: String(last), ariaLabel: String(label) });
  const share = log ? Math.log(value / min) / Math.log(max / min) : (value - min) / (max - min);
  input.valueAsNumber = step ? (value - min) / step : share * POSITIONS;
  const readout = make("span", "detail");
  const show = (/** @type {number} */ shown) => {
    const digits = log ? 3 : Math.max(3, Math.ceil(Math.log10(Math.abs(shown) / (step || (max - min) / 500))));
    setText(readout, (input.ariaValueText = formatNumber(shown, Math.min(digits, 15))));
  };
  show(value);
  input.addEventListener("input", () => {
    const at = input.valueAsNumber;
    const exact = log ? min * (max / min) ** (at / last) : step ? min + at * step : (min * (last - at) + max * at) / last;
    const rounded = Number(exact.toPrecision(14));
    show(rounded);
    change(rounded);
  });
  // A thousand presses from end to end would be too many.
  input.addEventListener("keydown", ({ key }) => {
    const direction = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[key];
    if (step || !direction) return;
    input.valueAsNumber = Math.min(Math.max(input.valueAsNumber + 10 * direction, 0), last) - direction;
  });
  return make("label", "field", {}, make("span", "", {}, String(label)), input, readout);
}

/** @type {Control} */
export function choice({ label, names, value }, change) {
  const select = make("select", "", { ariaLabel: String(label) }, ...Array.from(names, (name) => new Option(name)));
  select.selectedIndex = value;
  select.addEventListener("change", () => change(select.selectedIndex));
  return make("label", "field", {}, make("span", "", {}, String(label)), select);
}

/** @type {Control} */
export function textInput({ label, value, button, live }, change) {
  const input = make("input", "", { type: "text", value: String(value), ariaLabel: String(label), autocomplete: "off" });
  const send = () => change(input.value);
  if (live) input.addEventListener("input", send);
  input.addEventListener("keydown", (event) => void (event.key === "Enter" && !event.isComposing && send()));
  const submit = live ? [] : [make("button", "", { type: "button", onclick: send }, String(button))];
  return make("div", "field", {}, make("span", "", {}, String(label)), make("span", "entry", {}, input, ...submit));
}

/** An image file as RGB, upright, on white, and no larger than `MAX_SIDE`. @param {File} file */
async function decode(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.max(1, Math.round(side * scale)));
  const canvas = new OffscreenCanvas(width, height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  Object.assign(context, { fillStyle: "white", imageSmoothingQuality: "high" }).fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  const rgba = context.getImageData(0, 0, width, height).data;
  const data = new Uint8Array(3 * width * height);
  for (let i = 0; i < data.length; i++) data[i] = rgba[i + Math.floor(i / 3)];
  return { data, shape: [height, width, 3] };
}

/** @type {Control} */
export function imageInput({ label }, change) {
  const input = make("input", "", { type: "file", accept: "image/*", ariaLabel: String(label) });
  const status = make("span", "detail", { role: "status" }, "Choose, drop or paste an image");
  const zone = make("label", "drop", {}, make("span", "title", {}, String(label)), status, input);
  let newest = 0;
  const take = async (/** @type {File | undefined} */ file) => {
    if (!file || input.matches(":disabled")) return;
    const turn = ++newest;
    const image = await decode(file).catch(() => null);
    if (turn !== newest) return;
    setText(status, image ? file.name : `${file.name} is not an image that this browser can read.`);
    input.value = "";
    if (image) change(image);
  };
  input.addEventListener("change", () => take(input.files?.[0]));
  zone.addEventListener("paste", (event) => take(event.clipboardData?.files[0]));
  for (const type of /** @type {const} */ (["dragenter", "dragover", "dragleave", "drop"])) {
    zone.addEventListener(type, (event) => {
      // The page around may take dropped files too.
      event.preventDefault();
      event.stopPropagation();
      zone.classList.toggle("wj-over", type === "dragenter" || type === "dragover");
      if (type === "drop") void take(event.dataTransfer?.files[0]);
    });
  }
  return zone;
}
