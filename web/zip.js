// Unpacks wheels with the browser's own inflater, which is done long before Python has started and could begin.

/**
 * The files of an archive, side by side in one buffer so that they travel to a worker cheaply.
 * @typedef {{bytes: Uint8Array<ArrayBuffer>, files: [name: string, start: number, end: number][]}} Unpacked
 */

const END_MARK = 0x06054b50;
const PARALLEL_FILES = 32;

/**
 * @param {Uint8Array<ArrayBuffer>} zip
 * @returns {Promise<Unpacked>}
 */
export async function unzip(zip) {
  const entries = readDirectory(zip);
  const bytes = new Uint8Array(entries.at(-1)?.end ?? 0);
  const waiting = entries.values();
  const work = async () => {
    for (const { packed, deflated, start } of waiting) {
      if (deflated) await inflate(packed, bytes, start);
      else bytes.set(packed, start);
    }
  };
  await Promise.all(Array.from({ length: PARALLEL_FILES }, work));
  return { bytes, files: entries.map(({ name, start, end }) => [name, start, end]) };
}

/** @param {Uint8Array<ArrayBuffer>} zip */
function readDirectory(zip) {
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
  const short = (/** @type {number} */ at) => view.getUint16(at, true);
  const long = (/** @type {number} */ at) => view.getUint32(at, true);
  let last = zip.length - 22;
  while (last >= 0 && long(last) !== END_MARK) last--;
  if (last < 0) throw new Error("it is not a zip archive");

  const entries = [];
  const decoder = new TextDecoder();
  for (let left = short(last + 10), at = long(last + 16), start = 0; left > 0; left--) {
    const name = decoder.decode(zip.subarray(at + 46, at + 46 + short(at + 28)));
    const header = long(at + 42);
    const content = header + 30 + short(header + 26) + short(header + 28);
    const packed = zip.subarray(content, content + long(at + 20));
    const end = start + long(at + 24);
    if (!name.endsWith("/")) entries.push({ name, packed, deflated: short(at + 10) !== 0, start, end });
    start = end;
    at += 46 + short(at + 28) + short(at + 30) + short(at + 32);
  }
  return entries;
}

/**
 * @param {Uint8Array<ArrayBuffer>} packed
 * @param {Uint8Array} target
 * @param {number} at
 */
async function inflate(packed, target, at) {
  const { readable, writable } = new DecompressionStream("deflate-raw");
  const writer = writable.getWriter();
  // The reader meets the same errors.
  Promise.all([writer.write(packed), writer.close()]).catch(() => {});
  for (let reader = readable.getReader(), piece; (piece = (await reader.read()).value); at += piece.length) {
    target.set(piece, at);
  }
}
