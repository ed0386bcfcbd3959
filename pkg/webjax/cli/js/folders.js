// Shows folders of the host inside Pyodide. A folder is listed when Python first looks into it and a file is read
// when Python first opens it, so a script beside gigabytes of other files starts as fast as any other.

/**
 * @typedef {[name: string, size: number | null][]} Listing A folder has no size.
 * @typedef {object} FolderReader Both calls block, and throw if the host cannot read the URL.
 * @property {(url: string) => Listing} list
 * @property {(url: string) => Uint8Array} read
 */

const FOLDER_MODE = 0o40777;
const FILE_MODE = 0o100666;
const EACCES = 2;
const ENOENT = 44;

export class HostFolders {
  #FS;
  #reader;
  /** Folders that the host backs. */
  #backed = new Set();
  /** Files that were there before the host's, or that still equal the host's, with the path they had then. */
  #unchanged = new Map();
  /** @type {Map<any, () => void>} What fills each folder or file that nobody has looked into yet. */
  #pending = new Map();

  /**
   * @param {any} FS Emscripten's file system.
   * @param {FolderReader} reader
   */
  constructor(FS, reader) {
    this.#FS = FS;
    this.#reader = reader;
  }

  /**
   * Shows the folder at `url` at `path`. What is already there stays, and hides the host's entry of that name.
   * @param {string} path
   * @param {string} url
   */
  show(path, url) {
    this.#FS.mkdirTree(path);
    const { node } = this.#FS.lookupPath(path);
    if (this.#backed.has(node)) return;
    for (const child of Object.values(node.contents)) this.#unchanged.set(child, this.#FS.getPath(child));
    this.#backFolder(node, url);
  }

  /**
   * The files that Python created or changed in the host's folders.
   * @returns {Generator<[path: string, content: Uint8Array]>}
   */
  *changes() {
    const folders = new Set(this.#backed);
    for (const folder of folders) {
      for (const node of Object.values(folder.contents)) {
        const path = this.#FS.getPath(node);
        if (this.#unchanged.get(node) === path) continue;
        if (this.#FS.isDir(node.mode)) folders.add(node);
        else if (this.#FS.isFile(node.mode)) yield [path, this.#FS.readFile(path)];
      }
    }
  }

  /**
   * @param {any} node
   * @param {string} url
   */
  #backFolder(node, url) {
    const FS = this.#FS;
    this.#backed.add(node);
    this.#pending.set(node, () => {
      for (const [name, size] of this.#reader.list(url)) {
        if (Object.hasOwn(node.contents, name) || !name.isWellFormed()) continue;
        const child = FS.filesystems.MEMFS.createNode(node, name, size === null ? FOLDER_MODE : FILE_MODE, 0);
        if (size === null) this.#backFolder(child, `${url}${encodeURIComponent(name)}/`);
        else this.#backFile(child, url + encodeURIComponent(name), size);
      }
    });
    const { readdir } = node.node_ops;
    node.node_ops = {
      ...node.node_ops,
      lookup: (/** @type {any} */ _, /** @type {string} */ name) => {
        this.#fill(node);
        if (!Object.hasOwn(node.contents, name)) throw new FS.ErrnoError(ENOENT);
        return node.contents[name];
      },
      readdir: () => {
        this.#fill(node);
        return readdir(node);
      },
    };
  }

  /**
   * @param {any} node
   * @param {string} url
   * @param {number} size
   */
  #backFile(node, url, size) {
    node.usedBytes = size;
    this.#unchanged.set(node, this.#FS.getPath(node));
    this.#pending.set(node, () => {
      node.contents = this.#reader.read(url);
      node.usedBytes = node.contents.length;
    });
    const { setattr } = node.node_ops;
    const { write } = node.stream_ops;
    node.node_ops = {
      ...node.node_ops,
      setattr: (/** @type {any} */ _, /** @type {{size?: number}} */ attributes) => {
        if (attributes.size !== undefined) {
          this.#fill(node);
          this.#unchanged.delete(node);
        }
        setattr(node, attributes);
      },
    };
    node.stream_ops = {
      ...node.stream_ops,
      open: () => this.#fill(node),
      write: (/** @type {unknown[]} */ ...args) => {
        this.#unchanged.delete(node);
        return write(...args);
      },
    };
  }

  /** @param {any} node */
  #fill(node) {
    try {
      this.#pending.get(node)?.();
    } catch {
      // Anything but an ErrnoError would be fatal to Pyodide; this one becomes Python's PermissionError.
      throw new this.#FS.ErrnoError(EACCES);
    }
    this.#pending.delete(node);
  }
}
