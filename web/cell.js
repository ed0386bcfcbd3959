// <webjax-cell>: a piece of Python in a page, with its output and, if wanted, an editor.

import { inlineCode, loadFiles, loadSource } from "./cell-source.js";
import { buildView } from "./cell-view.js";
import { PythonError, StoppedError, messageOf } from "./errors.js";
import { start } from "./runtime.js";

/**
 * @import { EditorView } from "@codemirror/view"
 * @import * as API from "./webjax.js"
 */

/** @type {Set<Cell>} */
const cells = new Set();
/** @type {Promise<API.Runtime> | undefined} */
let shared;
/** @type {Promise<unknown>} Settles when the cells that are waiting now have run. */
let turn = Promise.resolve();
let lastNumber = 0;

const inDocumentOrder = () =>
  [...cells].sort((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1));

/** @implements {API.WebjaxCell} */
export class Cell extends HTMLElement {
  static observedAttributes = ["src", "output-only"];

  #view = buildView(this, () => void (this.#pending ? this.stop() : this.run()));
  #filename = `cell-${++lastNumber}.py`;
  #code = "";
  #codeWasSet = false;
  /** @type {Promise<void> | undefined} */
  #loaded;
  /** @type {Promise<{view: EditorView, mark: (line: number | null) => void} | void> | undefined} */
  #editor;
  /** @type {EditorView | undefined} */
  #editorView;
  /** @type {{done: Promise<boolean>, cancel: () => void, runtime?: API.Runtime} | undefined} */
  #pending;
  /** Whether the cells below need not run this one first. One that failed or was stopped is not tried again. */
  #ran = false;
  #connected = false;
  #seen = false;
  /** @type {API.CellState} */
  #state = "idle";
  #writtenFiles = "";
  #observer = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && this.#onVisible(),
    { rootMargin: "200px" },
  );

  connectedCallback() {
    cells.add(this);
    this.#connected = true;
    // Set before the element was defined, it would hide the accessor.
    if (Object.hasOwn(this, "code")) {
      const { code } = this;
      Reflect.deleteProperty(this, "code");
      this.code = code;
    }
    this.#setState(this.#state, this.#view.status.textContent);
    this.#load().catch((error) => this.#pending || this.#fail(error));
    if (!this.#seen) this.#observer.observe(this);
  }

  disconnectedCallback() {
    cells.delete(this);
    this.#observer.disconnect();
    // Moving an element takes it out of the page for a moment.
    queueMicrotask(() => this.isConnected || this.stop());
  }

  /**
   * @param {string} name
   * @param {string | null} before
   * @param {string | null} after
   */
  attributeChangedCallback(name, before, after) {
    // Until it has been in a page, it has read nothing.
    if (before === after || !this.#connected) return;
    if (name === "output-only") return void (this.#seen && this.#showEditor());
    this.#loaded = undefined;
    this.#codeWasSet = this.#ran = false;
    this.#writtenFiles = "";
    void Promise.all([this.#pending?.done, this.stop()]).then(() => {
      if (!this.#pending) this.#setState("idle", "");
      this.#load().catch((error) => this.#pending || this.#fail(error));
      if (this.#seen) this.#onVisible();
    });
  }

  get code() {
    return this.#editorView?.state.doc.toString() ?? this.#code;
  }

  set code(code) {
    this.#codeWasSet = true;
    this.#show(String(code));
  }

  get state() {
    return this.#state;
  }

  /** The first cell that has a `device` says which, and a `sandbox` on any cell counts for all. */
  getRuntime() {
    const first = (/** @type {string} */ name) =>
      [...inDocumentOrder(), this].find((cell) => cell.hasAttribute(name))?.getAttribute(name);
    shared ??= start({
      device: /** @type {API.DeviceName | undefined} */ (first("device") ?? undefined),
      sandbox: first("sandbox") != null,
      onProgress: (progress) => cells.forEach((cell) => cell.#state === "loading" && cell.#view.showProgress(progress)),
      onOutput: ({ text }) => Cell.#notify(text),
    }).then(
      (runtime) => {
        runtime.addEventListener("restart", () =>
          cells.forEach((cell) => cell.#state === "done" && (cell.#ran = false)),
        );
        runtime.addEventListener("dispose", () => {
          shared = undefined;
          for (const cell of cells) [cell.#ran, cell.#writtenFiles] = [false, ""];
        });
        return runtime;
      },
      (error) => {
        shared = undefined;
        throw error;
      },
    );
    return shared;
  }

  /** @param {string} text What Python says outside any cell, such as that there is no GPU. */
  static #notify(text) {
    const cell = inDocumentOrder().find((candidate) => candidate.#pending);
    if (cell) cell.#view.note.textContent += text;
    else console.warn("%s", text);
  }

  run() {
    if (this.#pending) return this.#pending.done;
    const before = inDocumentOrder();
    const earlier = this.hasAttribute("independent") ? [] : before.slice(0, Math.max(0, before.indexOf(this)));
    const needed = earlier.filter((cell) => !cell.#ran && !cell.hasAttribute("independent"));
    for (const cell of [...needed, this]) if (!cell.#pending) cell.#queue();
    return /** @type {any} */ (this.#pending).done;
  }

  async stop() {
    const pending = this.#pending;
    // The cells that wait for this one would otherwise run without it.
    if (pending && this.#state !== "queued")
      for (const cell of cells) if (cell.#state === "queued") cell.#pending?.cancel();
    if (pending?.runtime) await pending.runtime.stop();
    else pending?.cancel();
  }

  #queue() {
    const { promise: done, resolve } = Promise.withResolvers();
    const isCurrent = () => this.#pending?.done === done;
    const finish = (/** @type {unknown} */ error) => {
      if (!isCurrent()) return;
      this.#pending = undefined;
      if (error) this.#fail(error);
      else this.#setState("done", "");
      if (!error) this.#emit("webjax-done");
      resolve(!error);
    };
    const pending = (this.#pending = /** @type {any} */ ({ done, cancel: () => finish(new StoppedError(false)) }));
    this.#setState("queued", "Waiting for another cell…");
    const execute = async () => {
      if (!isCurrent()) return;
      this.#setState("loading", "Loading…");
      const [runtime, files] = await Promise.all([this.getRuntime(), this.#fetchFiles(), this.#load()]);
      for (const [name, bytes] of files) await runtime.writeFile(name, bytes);
      this.#writtenFiles = this.getAttribute("files") ?? "";
      if (!isCurrent()) return;
      pending.runtime = runtime;
      const packages = this.getAttribute("packages")?.split(/\s+/).filter(Boolean);
      if (packages?.length) await runtime.install(...packages);
      await this.#execute(runtime);
    };
    turn = turn.then(execute).then(() => finish(null), finish);
  }

  /** @param {API.Runtime} runtime */
  async #execute(runtime) {
    this.#ran = true;
    this.#view.showError(null);
    this.#editor?.then((editor) => editor?.mark(null));
    this.#setState("running", "Running…");
    this.#emit("webjax-run");
    await runtime.run(this.code, {
      filename: this.#filename,
      output: this.#view.output,
      onOutput: (output) => this.#emit("webjax-output", output),
      echo: !this.hasAttribute("output-only"),
    });
    this.#view.device.textContent = runtime.device.name;
    this.#view.device.title = runtime.device.kind;
  }

  /** Once only: a later run may have changed the files. */
  async #fetchFiles() {
    const files = this.getAttribute("files") ?? "";
    return files === this.#writtenFiles ? [] : loadFiles(files, this.getAttribute("src"));
  }

  #load() {
    const read = async () => {
      const src = this.getAttribute("src");
      const { code, filename } = src
        ? await loadSource(src)
        : { code: await inlineCode(this), filename: this.#filename };
      if (src !== this.getAttribute("src")) return;
      this.#filename = filename;
      if (!this.#codeWasSet) this.#show(code);
    };
    return (this.#loaded ??= read().catch((error) => {
      this.#loaded = undefined;
      throw error;
    }));
  }

  /** @param {string} code */
  #show(code) {
    this.#code = this.#view.preview.textContent = code;
    this.#editorView?.dispatch({ changes: { from: 0, to: this.#editorView.state.doc.length, insert: code } });
  }

  #onVisible() {
    this.#seen = true;
    this.#observer.disconnect();
    this.#showEditor();
    const when = this.getAttribute("run") ?? (this.hasAttribute("output-only") ? "visible" : "click");
    if (when === "visible" && this.#state === "idle") void this.run();
  }

  #showEditor() {
    if (this.hasAttribute("output-only")) return;
    this.#editor ??= Promise.all([import("./editor.js"), this.#loaded?.catch(() => {})]).then(
      ([{ createEditor, markErrorLine }]) => {
        const { preview, editor } = this.#view;
        const view = (this.#editorView = createEditor(editor, this.#code, { onRun: () => void this.run() }));
        if (this.shadowRoot?.activeElement === preview) view.focus();
        preview.remove();
        return { view, mark: (line) => markErrorLine(view, line) };
      },
      (error) => void (this.#view.note.textContent = `The editor could not be loaded: ${messageOf(error)}`),
    );
  }

  /** @param {unknown} error */
  #fail(error) {
    if (error instanceof StoppedError) {
      this.#setState("stopped", error.message);
      return this.#emit("webjax-stop");
    }
    const python = error instanceof PythonError ? error : null;
    this.#view.showError(python?.traceback ?? messageOf(error));
    this.#editor?.then((editor) => editor?.mark(python?.line ?? null));
    this.#setState("error", python ? `${python.type}${python.line ? ` in line ${python.line}` : ""}` : "Could not run");
    this.#emit("webjax-error", error);
  }

  /**
   * @param {API.CellState} state
   * @param {string} text
   */
  #setState(state, text) {
    this.#state = state;
    this.setAttribute("state", state);
    this.#view.showState(Boolean(this.#pending), text);
  }

  /**
   * @param {string} type
   * @param {unknown} [detail]
   */
  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  }
}
