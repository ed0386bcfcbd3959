// Drafts in localStorage, each under a key of its own, so that saving one can never harm another.

/**
 * @typedef {object} Draft
 * @property {string} id
 * @property {string} title
 * @property {string} code
 * @property {boolean} sandbox whether the code came from a link
 * @property {number} updated milliseconds since 1970
 */

const PREFIX = "webjax.draft.";

/**
 * @param {string} id
 * @param {string | null} stored
 * @returns {Draft | null} null for a damaged record, or one of a later format
 */
function parse(id, stored) {
  try {
    const { version, title, code, sandbox, updated } = JSON.parse(stored ?? "");
    if (version !== 1 || typeof code !== "string") return null;
    return { id, title: String(title ?? "Untitled"), code, sandbox: sandbox !== false, updated: Number(updated) || 0 };
  } catch {
    return null;
  }
}

/**
 * Where storage is blocked, even naming it throws.
 * @template T
 * @param {(storage: Storage) => T} use
 */
export function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export class Drafts {
  /** @type {Map<string, string | null>} Each record as this tab last opened or saved it. */
  #seen = new Map();
  /** @type {Map<string, Draft>} The drafts that storage would not take. */
  unsaved = new Map();

  /** @param {string} id */
  #stored(id) {
    return withStorage((storage) => storage.getItem(PREFIX + id));
  }

  /** The drafts, newest first, and the number of records that this version cannot read and leaves alone. */
  list() {
    const keys = withStorage((storage) => Object.keys(storage)) ?? [];
    const stored = keys.filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));
    const ids = [...new Set([...stored, ...this.unsaved.keys()])];
    const drafts = ids.flatMap((id) => this.unsaved.get(id) ?? parse(id, this.#stored(id)) ?? []);
    return { drafts: drafts.sort((a, b) => b.updated - a.updated), unreadable: ids.length - drafts.length };
  }

  /** @param {string} id */
  open(id) {
    const unsaved = this.unsaved.get(id);
    if (unsaved) return unsaved;
    const stored = this.#stored(id);
    const draft = parse(id, stored);
    if (stored !== null && !draft) {
      throw new Error("That draft is damaged, or from a newer playground. It was left as it is.");
    }
    this.#seen.set(id, stored);
    return draft;
  }

  /**
   * Saves under the draft's id, unless another tab has written there meanwhile: then under a new one.
   * @param {Omit<Draft, "updated">} draft
   * @returns {string} the id
   */
  save({ id, title, code, sandbox }) {
    this.unsaved.delete(id);
    const stored = this.#stored(id);
    if (stored !== null && stored !== this.#seen.get(id)) id = newId();
    const fields = { title, code, sandbox, updated: Date.now() };
    const record = JSON.stringify({ version: 1, ...fields });
    if (withStorage((storage) => (storage.setItem(PREFIX + id, record), true))) this.#seen.set(id, record);
    else this.unsaved.set(id, { id, ...fields });
    return id;
  }

  /** @param {string} id */
  remove(id) {
    this.unsaved.delete(id);
    withStorage((storage) => storage.removeItem(PREFIX + id));
    for (const draft of [...this.unsaved.values()]) this.save(draft); // There may be room now.
  }
}
