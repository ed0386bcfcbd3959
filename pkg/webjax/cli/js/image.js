// Unpacks the files that Python starts with. image.py packs them.

/**
 * @param {any} FS Emscripten's file system.
 * @param {Uint8Array} image
 */
export function unpackImage(FS, image) {
  let offset = 4 + new DataView(image.buffer, image.byteOffset).getUint32(0, true);
  /** @type {[string, number][]} */
  const index = JSON.parse(new TextDecoder().decode(image.subarray(4, offset)));
  const folders = new Set();
  for (const [path, size] of index) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) FS.mkdirTree(folder);
    folders.add(folder);
    FS.writeFile(path, image.subarray(offset, offset + size), { canOwn: true });
    offset += size;
  }
}
