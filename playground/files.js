// Opening and dropping files, and the Files tab.

import { button, byId, download, element, emptyState, formatBytes, messageOf } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { showTab } from "./tabs.js";
import { readData, readSource } from "./uploads.js";

/**
 * @typedef {object} Parts
 * @property {import("./workspace.js").Workspace} workspace
 * @property {import("./python.js").Python} python
 * @property {import("./code-editor.js").CodeEditor} editor
 */

const MAX_LISTED = 200;

export class Files {
  #parts;
  /** @type {Map<string, Omit<import("./uploads.js").Upload, "bytes">>} How to read each opened file, by zone and name. */
  #opened = new Map();
  #due = 0;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
    const picker = /** @type {HTMLInputElement} */ (byId("picker"));
    byId("open").onclick = () => picker.click();
    picker.onchange = () => {
      void this.#open([...(picker.files ?? [])]);
      picker.value = "";
    };
    // A program may write thousands of files.
    parts.python.addEventListener("files", () => (this.#due ||= window.setTimeout(() => this.draw(), 100)));
    byId("files").addEventListener("show", () => this.draw());
    this.#acceptDrops();
  }

  #acceptDrops() {
    const overlay = byId("drop");
    /** An image control in the output takes its own drops. */
    const isOurs = (/** @type {DragEvent} */ { dataTransfer, target }) =>
      Boolean(dataTransfer?.types.includes("Files")) && !(target instanceof Element && target.closest(".wj-drop"));
    const over = (/** @type {DragEvent} */ event) => {
      overlay.hidden = !isOurs(event);
      if (!overlay.hidden) event.preventDefault();
    };
    const drop = (/** @type {DragEvent} */ event) => {
      overlay.hidden = true;
      if (!isOurs(event)) return;
      event.preventDefault();
      event.stopPropagation(); // The editor would paste the file into the open program.
      void this.#open([...(event.dataTransfer?.files ?? [])]);
    };
    addEventListener("dragover", over, true);
    addEventListener("drop", drop, true);
    addEventListener("dragleave", ({ relatedTarget }) => (overlay.hidden ||= !relatedTarget), true);
  }

  /** @param {File[]} files */
  async #open(files) {
    const { workspace, python } = this.#parts;
    const isSource = (/** @type {File} */ file) => /\.pyw?$/i.test(file.name);
    const problems = [];
    dismiss("files");
    // Programs come first, so that data which is opened with one goes to its zone.
    for (const file of files.toSorted((a, b) => Number(isSource(b)) - Number(isSource(a)))) {
      try {
        if (isSource(file)) {
          workspace.create({ title: file.name, code: await readSource(file) });
          continue;
        }
        const program = workspace.current;
        const { bytes, ...upload } = await readData(file);
        if (program !== workspace.current) throw new Error("Another program was opened meanwhile.");
        this.#opened.set(`${program.zone}/${upload.name}`, upload);
        python
          .addFile(program, upload.name, new Blob([bytes]))
          .catch((error) => notify("files", "error", `Could not open ${file.name}. ${messageOf(error)}`));
        this.draw();
        showTab("files");
      } catch (error) {
        problems.push(`Could not open ${file.name}. ${messageOf(error)}`);
      }
    }
    if (problems.length) notify("files", "error", problems.join(" "));
  }

  draw() {
    const { workspace, python, editor } = this.#parts;
    const { zone } = workspace.current;
    const folder = python.folder(zone);
    this.#due = 0;
    byId("file-count").textContent = folder.size ? String(folder.size) : "";
    const items = [...folder]
      .slice(-MAX_LISTED)
      .reverse()
      .map(([name, content]) => {
        const upload = this.#opened.get(`${zone}/${name}`);
        const about = [formatBytes(content.size), upload?.about].filter(Boolean).join(" · ");
        const save = button("Download", () => download(name.replace(/.*\//s, ""), content), `Download ${name}`);
        const head = element(
          "div",
          {},
          element("strong", {}, name),
          element("span", { className: "hint" }, about),
          save,
        );
        if (!upload) return element("li", {}, head);
        const snippet = () =>
          [editor.imports(upload.needs) ? "" : upload.needs, upload.line].filter(Boolean).join("; ");
        const insert = button("Insert", () => editor.insertLine(snippet()), `Insert the line that reads ${name}`);
        return element(
          "li",
          {},
          head,
          element("div", { className: "snippet" }, element("code", {}, snippet()), insert),
        );
      });
    const more = folder.size > MAX_LISTED ? `Only the newest ${MAX_LISTED} are listed. ` : "";
    const hint = element("p", { className: "hint" }, `${more}Files last until this tab is closed or reloaded.`);
    const empty =
      "Open or drop a .npy, .npz, .csv or image to use it from Python. Files that the program writes appear here too.";
    const focused = byId("files").querySelector(":focus")?.ariaLabel;
    byId("files").replaceChildren(
      ...(items.length ? [element("ul", {}, ...items), hint] : [emptyState("No files", empty)]),
    );
    if (focused) [...byId("files").querySelectorAll("button")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
  }
}
