// Python's working folder. The page keeps a copy of it, since it may have to end this worker at any moment.

const ROOT = "/work";
// A program that is never idle has its files reported as it closes them: a burst at once, then one at each interval.
const BURST = 20;
const INTERVAL_MS = 250;
const WRITABLE = 3;

export class Folder {
  #FS;
  #report;
  /** @type {Map<string, string>} How each file looked when the page last had it. */
  #stamps = new Map();
  #busyUntil = 0;
  /** Whether the file that is open is the page's own. */
  #writing = false;

  /**
   * @param {any} FS Emscripten's file system.
   * @param {(name: string, content: Blob | null) => void} report
   */
  constructor(FS, report) {
    this.#FS = FS;
    this.#report = report;
    FS.mkdirTree(ROOT);
    FS.chdir(ROOT);
    const { close, rename } = FS;
    FS.close = (/** @type {{flags: number, path: string}} */ stream) => {
      close(stream);
      if (stream.flags & WRITABLE) this.#changed(stream.path);
    };
    FS.rename = (/** @type {string} */ from, /** @type {string} */ to) => {
      rename(from, to);
      this.#changed(FS.lookupPath(to).path);
    };
  }

  /** @param {string | undefined} path */
  #changed(path) {
    const now = performance.now();
    if (this.#writing || !path?.startsWith(`${ROOT}/`) || this.#busyUntil - now > BURST * INTERVAL_MS) return;
    this.#busyUntil = Math.max(this.#busyUntil, now) + INTERVAL_MS;
    this.reportChanges();
  }

  /**
   * @param {string} name
   * @param {Blob} content
   */
  async write(name, content) {
    const bytes = new Uint8Array(await content.arrayBuffer());
    const path = `${ROOT}/${name}`;
    try {
      this.#writing = true;
      this.#FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
      this.#FS.writeFile(path, bytes, { canOwn: true });
    } catch {
      throw new Error(`Cannot write ${name}: it is a folder, or one of its folders is a file.`);
    } finally {
      this.#writing = false;
    }
    this.#stamps.set(name, this.#settle(this.#FS.lookupPath(path).node));
  }

  /** @param {string} name */
  read(name) {
    try {
      return this.#FS.readFile(`${ROOT}/${name}`);
    } catch {
      throw new Error(`There is no file ${name} in the working folder.`);
    }
  }

  reportChanges() {
    const gone = new Set(this.#stamps.keys());
    const visit = (/** @type {any} */ folder, /** @type {string} */ prefix) => {
      for (const node of Object.values(folder?.contents ?? {})) {
        const name = prefix + node.name;
        if (this.#FS.isDir(node.mode) && node.name !== "__pycache__") visit(node, `${name}/`);
        if (!this.#FS.isFile(node.mode)) continue;
        gone.delete(name);
        if (this.#stamps.get(name) === stamp(node)) continue;
        this.#stamps.set(name, this.#settle(node));
        this.#report(name, new Blob(node.usedBytes ? [node.contents.subarray(0, node.usedBytes)] : []));
      }
    };
    visit(this.#FS.analyzePath(ROOT).object, "");
    for (const name of gone) {
      this.#stamps.delete(name);
      this.#report(name, null);
    }
  }

  /**
   * Times are in whole milliseconds. Set back by half of one, a file shows even a write in the same millisecond.
   * @param {any} node
   */
  #settle(node) {
    node.ctime = Math.ceil(node.ctime) - 0.5;
    return stamp(node);
  }
}

/** @param {any} node */
function stamp(node) {
  return `${node.id} ${node.ctime} ${node.usedBytes}`;
}
