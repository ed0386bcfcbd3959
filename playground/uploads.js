// Turns a file that the user opens into a program, or into data with a line of Python that reads it.

import { decodeSource } from "../web/cell-source.js";

/**
 * @typedef {object} Upload
 * @property {string} name in the working folder
 * @property {Uint8Array<ArrayBuffer>} bytes
 * @property {string} about
 * @property {string} needs the import that `line` needs, if any
 * @property {string} line
 */

const MAX_SOURCE_BYTES = 2_000_000;
const MAX_DATA_BYTES = 1_000_000_000;
const MAX_PIXELS = 50_000_000;
const COOKIE = /^((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*)[-\w.]+/;
const KEYWORD =
  /^(and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield|jax|jnp|np|open|input|print|display)$/;

/**
 * The text of a .py file, decoded as Python would, and also from UTF-16.
 * @param {File} file
 */
export async function readSource(file) {
  if (file.size > MAX_SOURCE_BYTES) throw new Error("It is larger than 2 MB, which is the limit for a program.");
  const text = decodeSource(new Uint8Array(await file.arrayBuffer()), "It");
  if (text.includes("\0")) throw new Error("It holds zero bytes, so it is not Python source. Save it as UTF-8.");
  // It will be downloaded as UTF-8, so the cookie has to say so.
  return text.replace(/\r\n?/g, "\n").replace(COOKIE, "$1utf-8");
}

/**
 * Pyodide has no Pillow, so the browser decodes the image, and Python gets a .npy of its pixels.
 * @param {File} file
 */
async function pixelsOf(file) {
  const bitmap = await createImageBitmap(file, { premultiplyAlpha: "none" }).catch((cause) => {
    throw new Error("This browser cannot decode it as an image. PNG, JPEG, WebP and GIF work.", { cause });
  });
  const { width, height } = bitmap;
  if (width * height > MAX_PIXELS) throw new Error(`It has ${width} × ${height} pixels, and the limit is 50 million.`);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true })
  );
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const rgba = context.getImageData(0, 0, width, height).data;
  let channels = 3;
  for (let i = 3; i < rgba.length && channels === 3; i += 4) if (rgba[i] !== 255) channels = 4;
  const header = `{'descr': '|u1', 'fortran_order': False, 'shape': (${height}, ${width}, ${channels}), }`;
  const bytes = new Uint8Array(128 + width * height * channels);
  bytes.set(Array.from(`\x93NUMPY\x01\x00\x76\x00${header.padEnd(117)}\n`, (c) => c.charCodeAt(0)));
  for (let from = 0, to = 128; from < rgba.length; from += 4) {
    for (let channel = 0; channel < channels; channel++) bytes[to++] = rgba[from + channel];
  }
  return { bytes, about: `pixels, uint8 (${height}, ${width}, ${channels})` };
}

/**
 * @param {File} file
 * @returns {Promise<Upload>}
 */
export async function readData(file) {
  if (file.size > MAX_DATA_BYTES) throw new Error("It is larger than 1 GB, which is the limit for data.");
  if (!file.size) throw new Error("It is empty.");
  let name = file.name.normalize().replaceAll("/", "_");
  const [, stem, extension] = /^(.*?)(?:\.([^.]*))?$/s.exec(name.toLowerCase()) ?? [];
  const word = stem.replace(/\W+/g, "_").replace(/^[\d_]+|_+$/g, "");
  const variable = word && word.length <= 20 && !KEYWORD.test(word) ? word : "data";
  const numpy = "import numpy as np";
  if (file.type.startsWith("image/") || /^(png|jpe?g|gif|webp|bmp|avif)$/.test(extension)) {
    name += ".npy";
    return { name, ...(await pixelsOf(file)), needs: numpy, line: `${variable} = np.load(${JSON.stringify(name)})` };
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  const head = new TextDecoder("latin1").decode(bytes.subarray(0, 512));
  const quoted = JSON.stringify(name);
  const upload = (/** @type {string} */ about, /** @type {string} */ needs, /** @type {string} */ value) => ({
    name,
    bytes,
    about,
    needs,
    line: `${variable} = ${value}`,
  });
  switch (extension) {
    case "npy":
      if (!head.startsWith("NUMPY", 1)) throw new Error("It is not in numpy's format. Write it with np.save.");
      return upload(`array ${/'shape': (\(.*?\))/.exec(head)?.[1] ?? ""}`, numpy, `np.load(${quoted})`);
    case "npz":
      if (!head.startsWith("PK")) throw new Error("It is not in numpy's format. Write it with np.savez.");
      return upload("arrays by name", numpy, `dict(np.load(${quoted}))`);
    case "csv":
    case "tsv":
      return upload("columns by name", "from webjax.editor import read_csv", `read_csv(${quoted})`);
    case "safetensors":
      return upload("arrays by name", "from webjax import weights", `weights.load(${quoted})`);
    case "xls":
    case "xlsx":
    case "ods":
      throw new Error("Save it as CSV from the spreadsheet first.");
    case "txt":
    case "md":
    case "json":
      return upload("text", "", `open(${quoted}, encoding="utf-8-sig").read()`);
    default:
      return upload("bytes", "", `open(${quoted}, "rb").read()`);
  }
}
