// Which program is open. The address names it: an example, a link's code or a draft. The first edit makes it a draft.

import { download, messageOf } from "./dom.js";
import { Drafts, newId } from "./drafts.js";
import { fetchExample, gallery, slugOf } from "./gallery.js";
import { decodeLink } from "./links.js";
import { dismiss, notify } from "./notices.js";

/**
 * @typedef {object} Program
 * @property {string} id of its draft, once it has one
 * @property {string} title
 * @property {string} code
 * @property {boolean} sandbox It came from a link. No edit clears this.
 * @property {boolean} held Nothing but the user's own Run may start it.
 * @property {boolean} autorun It runs when it is opened, unless it is held.
 * @property {string} zone Programs of one zone share Python and its files. Each link has its own.
 */

const STARTER = `import jax
import jax.numpy as jnp


@jax.jit
def f(x):
    return jnp.sum(jnp.tanh(x) ** 2)


print(jax.grad(f)(jnp.arange(4.0)))
`;

/**
 * @param {Partial<Program>} fields
 * @returns {Program}
 */
function program({ id = newId(), title = "Untitled", code = STARTER, sandbox = false, autorun = false }) {
  return { id, title, code, sandbox, held: sandbox, autorun, zone: sandbox ? id : "own" };
}

export class Workspace {
  drafts = new Drafts();
  current = program({});
  #visit = 0;
  #warned = false;
  #opened;

  /** @param {(program: Program) => void} opened */
  constructor(opened) {
    this.#opened = opened;
    addEventListener("hashchange", () => void this.follow());
    addEventListener("beforeunload", (event) => this.drafts.unsaved.size && event.preventDefault());
  }

  /** Opens what the address names. If that fails it says why, and opens the newest draft or the first example. */
  async follow() {
    const visit = ++this.#visit;
    let found;
    dismiss("address");
    try {
      found = await this.#named(location.hash);
    } catch (error) {
      if (visit !== this.#visit) return;
      notify("address", "error", messageOf(error));
      found = { ...(await this.#named("").catch(() => program({}))), autorun: false };
    }
    if (visit === this.#visit) this.#opened((this.current = found));
  }

  /** @param {string} fragment */
  async #named(fragment) {
    const [, kind, value] = /^#(code|draft|example)(?:=|%3D|$)(.*)$/s.exec(fragment) ?? [];
    if (kind === "code") return program({ title: "Shared program", code: await decodeLink(value), sandbox: true });
    const id = kind === "draft" ? value : !kind && this.drafts.list().drafts[0]?.id;
    if (id) {
      const draft = this.drafts.open(id);
      if (!draft) throw new Error("That draft is not in this browser. To send someone a program, use Share.");
      if (!location.hash) history.replaceState(null, "", `#draft=${id}`);
      return program(draft);
    }
    const example = (await gallery).find((entry) => !kind || slugOf(entry) === value);
    if (!example && kind) throw new Error(`There is no example called "${value.slice(0, 60)}".`);
    if (!example) return program({});
    const code = await (await fetchExample(example.file)).text();
    return { ...program({ title: example.title, code, autorun: true }), held: Boolean(example.download) };
  }

  /** @param {{title?: string, code?: string}} fields of a new draft */
  create(fields) {
    this.current = program(fields);
    history.pushState(null, "", "#");
    this.edit({});
    this.#opened(this.current);
  }

  /** @param {{title?: string, code?: string}} changes saved at once, so that there is no moment to lose them in */
  edit(changes) {
    const { current, drafts } = this;
    this.#visit++; // A program that is still loading must not take the editor from someone who types.
    const id = drafts.save(Object.assign(current, changes));
    if (id !== current.id) {
      notify("fork", "info", "Another tab changed this draft, so yours was saved as a copy. Both are under Drafts.");
      current.id = id;
    }
    if (location.hash !== `#draft=${id}`) history.replaceState(null, "", `#draft=${id}`);
    this.#warnIfUnsaved();
  }

  /** @param {import("./drafts.js").Draft} draft */
  remove(draft) {
    this.drafts.remove(draft.id);
    if (draft.id === this.current.id) {
      history.replaceState(null, "", location.pathname + location.search);
      void this.follow();
    }
    this.#warnIfUnsaved();
    notify("deleted", "info", `Deleted "${draft.title}".`, {
      Undo: () => {
        location.hash = `draft=${this.drafts.save(draft)}`;
        dismiss("deleted");
        this.#warnIfUnsaved();
      },
    });
  }

  #warnIfUnsaved() {
    const unsaved = this.drafts.unsaved.size > 0;
    if (!unsaved) dismiss("storage");
    else if (!this.#warned) {
      const text =
        "Your changes are not saved: this browser's storage is full or blocked. They last until this tab closes.";
      notify("storage", "error", text, { Download: () => this.download() });
    }
    this.#warned = unsaved;
  }

  download() {
    const { title, code } = this.current;
    download(`${title.replace(/\.py$/, "").replace(/[^\p{L}\p{N}-]+/gu, "_") || "program"}.py`, code);
  }
}
