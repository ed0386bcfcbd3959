// Values on their way to Python and back: JSON, with the bytes of arrays beside it. webjax/embed/values.py is the other
// half. In the JSON, every object is one of the tagged forms below.

import { WebjaxError } from "./errors.js";

/** @typedef {{json: string, buffers: Uint8Array<ArrayBuffer>[]}} Encoded */

/** The typed array of each dtype. The first dtype of a class is what a bare array of that class means. */
const CLASSES = new Map(
  Object.entries({
    int8: "Int8Array",
    int16: "Int16Array",
    int32: "Int32Array",
    int64: "BigInt64Array",
    uint8: "Uint8Array",
    uint16: "Uint16Array",
    uint32: "Uint32Array",
    uint64: "BigUint64Array",
    float16: "Float16Array",
    float32: "Float32Array",
    float64: "Float64Array",
    bool: "Uint8Array",
    bfloat16: "Float32Array",
    complex64: "Float32Array",
    complex128: "Float64Array",
  }),
);

/** Unlike `instanceof`, this also knows values from other frames. */
const classOf = (/** @type {unknown} */ value) => Object.prototype.toString.call(value).slice(8, -1);
const isTyped = (/** @type {unknown} */ value) => ArrayBuffer.isView(value) && classOf(value) !== "DataView";
const plainDtype = (/** @type {string} */ name) => [...CLASSES].find(([, known]) => known === name)?.[0];
const lengthOf = (/** @type {number[]} */ shape, /** @type {string} */ dtype) =>
  shape.reduce((a, b) => a * b, dtype.startsWith("complex") ? 2 : 1);
const isShape = (/** @type {any} */ shape) =>
  Array.isArray(shape) && shape.every((n) => Number.isSafeInteger(n) && n >= 0);

/** @param {ArrayBufferView | ArrayBuffer} data */
export function copyBytes(data) {
  const view = ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
  return view.slice();
}

/**
 * Takes a copy, so the caller may change its arrays at once.
 * @param {unknown[]} args
 * @returns {Encoded}
 */
export function encodeArguments(args) {
  /** @type {Uint8Array<ArrayBuffer>[]} */
  const buffers = [];
  const open = new Set();

  /**
   * @param {{data: any, shape: any, dtype?: any}} array
   * @param {string} where
   */
  function encodeArray({ data, shape, dtype }, where) {
    const name = classOf(data).replace("Clamped", "");
    dtype ??= plainDtype(name);
    if (!isTyped(data)) throw new TypeError(`${where}.data must be a typed array, not ${name}.`);
    if (!CLASSES.has(dtype))
      throw new TypeError(`${where}.dtype is ${dtype}. The dtypes are ${[...CLASSES.keys()].join(", ")}.`);
    if (CLASSES.get(dtype) !== name)
      throw new TypeError(`${where}.data must be ${CLASSES.get(dtype)} for ${dtype}, not ${name}.`);
    if (!isShape(shape)) throw new TypeError(`${where}.shape must be a list of sizes, not ${JSON.stringify(shape)}.`);
    const length = lengthOf(shape, dtype);
    if (length !== data.length) {
      throw new RangeError(`${where}: ${dtype}[${shape}] takes ${length} numbers, and its data has ${data.length}.`);
    }
    return { array: buffers.push(copyBytes(data)) - 1, dtype, shape };
  }

  /**
   * @param {any} value
   * @param {string} where
   * @returns {unknown}
   */
  function encode(value, where) {
    if (value == null || typeof value === "string" || typeof value === "boolean") return value ?? null;
    if (typeof value === "bigint") return { int: `${value}` };
    if (typeof value === "number") {
      if (Object.is(value, -0)) return { float: "-0" };
      return Number.isFinite(value) && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : { float: `${value}` };
    }
    const kind = classOf(value);
    if (isTyped(value)) return encodeArray({ data: value, shape: [value.length] }, where);
    if (kind === "ImageData") return encodeArray({ data: value.data, shape: [value.height, value.width, 4] }, where);
    if (kind === "ArrayBuffer" || kind === "DataView") return { bytes: buffers.push(copyBytes(value)) - 1 };
    if (!["Array", "Map", "Object"].includes(kind)) {
      throw new TypeError(
        `${where} is of type ${kind}, which cannot go to Python. ` +
          "Pass numbers, strings, typed arrays, or arrays and objects of them.",
      );
    }
    if (
      kind === "Object" &&
      "data" in value &&
      "shape" in value &&
      Object.keys(value).every((key) => /^(data|shape|dtype)$/.test(key))
    ) {
      return encodeArray(value, where);
    }
    if (open.has(value)) throw new TypeError(`${where} contains itself.`);
    open.add(value);
    const encoded =
      kind === "Array"
        ? Array.from(value, (item, i) => encode(item, `${where}[${i}]`))
        : {
            dict: [...(kind === "Map" ? value : Object.entries(value))].map(([key, item]) => [
              encode(key, where),
              encode(item, `${where}.${String(key)}`),
            ]),
          };
    open.delete(value);
    return encoded;
  }

  return { json: JSON.stringify(args.map((value, i) => encode(value, `args[${i}]`))), buffers };
}

/**
 * Gives plain data whatever it is handed, or throws.
 * @param {any} tree The parsed JSON.
 * @param {any} buffers
 * @returns {any}
 */
export function decode(tree, buffers) {
  if (tree === null || typeof tree !== "object") return tree;
  if (Array.isArray(tree)) return tree.map((item) => decode(item, buffers));
  if ("float" in tree) return Number(tree.float);
  if ("int" in tree) return BigInt(tree.int);
  if ("dict" in tree) {
    const pairs = [...tree.dict].map(
      ([key, item]) => /** @type {const} */ ([decode(key, buffers), decode(item, buffers)]),
    );
    return pairs.every(([key]) => typeof key === "string") ? Object.fromEntries(pairs) : new Map(pairs);
  }
  const bytes = buffers[tree.array ?? tree.bytes];
  if (!(bytes instanceof Uint8Array)) throw new Error("an array without bytes");
  if ("bytes" in tree) return bytes;

  const { dtype, shape } = tree;
  const name = CLASSES.get(dtype);
  if (!name || !isShape(shape)) throw new Error("an array without a dtype or a shape");
  const TypedArray = Reflect.get(globalThis, name);
  if (!TypedArray) throw new WebjaxError(`This browser has no ${name}. Convert the array to float32 in Python.`);
  const data = new TypedArray(bytes.buffer);
  if (data.length !== lengthOf(shape, dtype)) throw new Error("an array of the wrong size");
  return shape.length === 1 && plainDtype(name) === dtype ? data : { data, shape, dtype };
}
