// Unpacks the files that Python starts with. image.py packs them.

/**
 * @param {Uint8Array} image
 * @returns {Map<string, Uint8Array>} Each file's content, by its path.
 */
export function readImage(image) {
  let offset = 4 + new DataView(image.buffer, image.byteOffset).getUint32(0, true);
  /** @type {[string, number][]} */
  const index = JSON.parse(new TextDecoder().decode(image.subarray(4, offset)));
  return new Map(index.map(([path, size]) => [path, image.subarray(offset, (offset += size))]));
}

/**
 * @param {any} FS Emscripten's file system.
 * @param {Map<string, Uint8Array>} files
 */
export function writeFiles(FS, files) {
  const folders = new Set();
  for (const [path, content] of files) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) FS.mkdirTree(folder);
    folders.add(folder);
    FS.writeFile(path, content, { canOwn: true });
  }
}
