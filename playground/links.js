// Share links. The fragment is `code=VERSION.PAYLOAD`; in version 1 the payload is UTF-8, then zlib, then base64url.

const MAX_CODE_BYTES = 1_000_000;
const MAX_PAYLOAD = 1_400_000;
const TOO_LARGE = "holds more than 1 MB of code, which is the limit for a link.";
const DAMAGED = "This link is damaged or was cut short. Ask for it again, and copy all of it.";

export class LinkError extends Error {}

/**
 * @param {string} code
 * @returns {Promise<string>} the fragment, without its `#`
 */
export async function encodeLink(code) {
  const source = new Blob([code]);
  if (source.size > MAX_CODE_BYTES) throw new LinkError(`This program ${TOO_LARGE} Download it instead.`);
  const packed = await new Response(source.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return `code=1.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/**
 * @param {string} value what follows `code=`
 * @returns {Promise<string>} the code. Every failure is a `LinkError`.
 */
export async function decodeLink(value) {
  const [, version, rest] = /^(\d{1,6})\.(.*)$/s.exec(value) ?? [];
  if (Number(version) > 1) {
    throw new LinkError(`This link has format ${version}, from a newer playground. Reload while online to update.`);
  }
  if (version !== "1") throw new LinkError(DAMAGED);
  if (rest.length > MAX_PAYLOAD) throw new LinkError(`This link ${TOO_LARGE}`);
  // Mail and chat programs wrap lines, and take the punctuation after a link for part of it.
  const payload = /^([\w-]+)(?:[.,;:!?)\]=]|%3D|%3E|%22)*$/.exec(rest.replace(/\s|%20|%0A|%0D/gi, ""))?.[1];
  if (!payload) throw new LinkError(DAMAGED);
  try {
    const packed = Uint8Array.from(atob(payload.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await inflate(packed));
  } catch (error) {
    throw error instanceof LinkError ? error : new LinkError(DAMAGED);
  }
}

/**
 * Goes a kilobyte at a time, since a short link can unpack to a gigabyte.
 * @param {Uint8Array<ArrayBuffer>} packed
 */
async function inflate(packed) {
  let offset = 0;
  const reader = new ReadableStream({
    pull: (source) =>
      offset < packed.length ? source.enqueue(packed.subarray(offset, (offset += 1024))) : source.close(),
  })
    .pipeThrough(new DecompressionStream("deflate"))
    .getReader();
  const chunks = [];
  for (let size = 0, next; !(next = await reader.read()).done;) {
    chunks.push(next.value);
    if ((size += next.value.length) > MAX_CODE_BYTES) {
      await reader.cancel();
      throw new LinkError(`This link ${TOO_LARGE}`);
    }
  }
  return new Blob(chunks).arrayBuffer();
}
