// Runs the open program. A new run, or Stop, makes every earlier one fall silent.

import { PythonError, StoppedError } from "../web/webjax.js";
import { byId, formatSeconds, messageOf } from "./dom.js";
import { dataFor } from "./gallery.js";
import { setProgress, setStatus } from "./status.js";

/**
 * @import { Runtime } from "../web/webjax.js"
 * @import { Program } from "./workspace.js"
 * @typedef {object} Parts
 * @property {import("./python.js").Python} python
 * @property {import("./screen.js").Screen} screen
 * @property {import("./inspector.js").Inspector} inspector
 * @property {import("./code-editor.js").CodeEditor} editor
 */

export const FILENAME = "main.py";
const SESSION = "webjax.editor.session:";
/** How long earlier work gets to end by itself. Stopping it may mean starting Python again, which takes longer. */
const GRACE_MS = 1500;
/** A live run draws out of sight. Unfinished, it is shown once it fills the last one's place, or after a longer wait. */
const LOOK_MS = 1000;
const HIDDEN_MS = 4000;

export class Runner {
  #parts;
  #ticket = 0;
  #running = false;
  /** @type {Runtime | undefined} The last one that was given a program. */
  #runtime;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
    parts.python.onProgress = ({ loaded, total, stage }) => {
      setProgress(stage === "download" ? { loaded, total } : null);
      const { state } = byId("status").dataset;
      if (state === "loading" && stage !== "ready") {
        setStatus(state, stage === "download" ? "Downloading Python…" : "Starting Python…");
      } else if (state === "running") {
        setStatus(state, { download: "Installing libraries…", start: "Restarting Python…", ready: "Running…" }[stage]);
      }
    };
    byId("screen").addEventListener("livechange", () => this.#setRunning(this.#running), true);
  }

  /** @param {boolean} running */
  #setRunning(running) {
    this.#running = running;
    byId("stop").ariaDisabled = String(!running && !byId("screen").querySelector(".shown[data-live]"));
  }

  /**
   * Ends what the last program was doing, and gets Python ready for this one without running it.
   * @param {Program} program
   */
  async prepare(program) {
    const { python, screen, inspector } = this.#parts;
    const ticket = ++this.#ticket;
    if (byId("stop").ariaDisabled !== "true") void this.#runtime?.stop();
    screen.clear();
    inspector.clear();
    this.#setRunning(false);
    if (program.sandbox) {
      const text = "Read it, then press Run. It runs in a sandbox, away from your drafts and files.";
      screen.setPlaceholder("This code came from a link", text);
    } else {
      screen.setPlaceholder("Nothing has run yet", "Press Run. What the program prints or displays appears here.");
    }
    setStatus("loading", "Starting Python…");
    try {
      await python.runtimeFor(program);
      if (ticket === this.#ticket) setStatus("ready", "Ready");
    } catch (error) {
      if (ticket === this.#ticket) this.#fail(error, "", false);
    }
  }

  stop() {
    this.#ticket++;
    void this.#runtime?.stop();
    this.#setRunning(false);
    this.#parts.screen.setPlaceholder("Stopped", "The program had shown nothing.");
    setStatus("stopped", "Stopped");
  }

  /**
   * @param {Program} program
   * @param {boolean} live whether typing started it: then what is on show stays until there is something better
   */
  async run(program, live) {
    const { python, screen, inspector, editor } = this.#parts;
    const { code } = program;
    const ticket = ++this.#ticket;
    const stale = () => ticket !== this.#ticket;
    const impatient = this.#running && !live;
    this.#setRunning(true);
    if (!live) screen.clear();
    screen.setPlaceholder("Starting Python…", "It runs here in your browser. Only the first visit downloads it.", true);
    setStatus("loading", "Starting Python…");
    let reveal = 0;
    try {
      const runtime = await python.runtimeFor(program);
      if (stale()) return;
      setStatus("running", "Running…");
      screen.setPlaceholder("Running…", "A function is compiled on its first call, which takes a moment.", true);
      if (!(await this.#takeTurn(runtime, impatient ? 0 : GRACE_MS, stale))) return;
      /** @type {{line: number | null, message: string} | null} */
      const problem = live ? await runtime.call(`${SESSION}syntax_error`, code) : null;
      if (stale()) return;
      if (problem) {
        editor.markLine(code, problem.line, String(problem.message), true);
        screen.setPlaceholder("Waiting for more", "Live mode runs the program as soon as it compiles.");
        return setStatus("incomplete", `Line ${problem.line}: ${problem.message}`);
      }
      for (const name of await dataFor(code)) await python.addExampleData(program, name);
      if (!stale()) await runtime.call(`${SESSION}begin`);
      if (stale()) return;
      const page = screen.back;
      const show = () => {
        clearInterval(reveal);
        screen.reveal(page);
        screen.showError(null);
        editor.markLine(code, null);
      };
      page.replaceChildren();
      const began = performance.now();
      const isDue = () => page.firstChild && (screen.backHasCaughtUp || performance.now() - began > HIDDEN_MS);
      if (live) reveal = window.setInterval(() => !stale() && isDue() && show(), LOOK_MS);
      else show();
      const record = inspector.begin((number) => runtime.call(`${SESSION}wgsl`, number));
      const options = { filename: FILENAME, output: page, fresh: true, echo: true, onMessage: record };
      const failure = await runtime.run(code, options).then(
        () => null,
        (error) => error,
      );
      if (stale()) return;
      if (!failure || failure instanceof PythonError) record(JSON.parse(await runtime.call(`${SESSION}end`)), true);
      if (stale()) return;
      if (failure && screen.isBlank) screen.reveal(page);
      if (failure) throw failure;
      show();
      screen.setPlaceholder(
        "Done, with nothing to show",
        "Use print(), or webjax.display for images, plots and sliders.",
      );
      setStatus("done", `Ran in ${formatSeconds((performance.now() - began) / 1000)}`);
    } catch (error) {
      if (!stale()) this.#fail(error, code, live);
    } finally {
      clearInterval(reveal);
      if (!stale()) this.#setRunning(false);
    }
  }

  /**
   * Waits until the runtime has nothing else to do, and stops it if that takes too long.
   * @param {Runtime} runtime
   * @param {number} patience in milliseconds
   * @param {() => boolean} stale
   */
  async #takeTurn(runtime, patience, stale) {
    const used = this.#runtime === runtime;
    this.#runtime = runtime;
    if (!used) return true;
    const timer = setTimeout(() => !stale() && runtime.stop(), patience);
    await runtime.call(`${SESSION}syntax_error`, "").catch(() => {});
    clearTimeout(timer);
    return !stale();
  }

  /**
   * @param {unknown} error
   * @param {string} code
   * @param {boolean} live
   */
  #fail(error, code, live) {
    const { screen, editor } = this.#parts;
    screen.setPlaceholder("", "");
    setProgress(null);
    if (error instanceof StoppedError) return setStatus("stopped", "Stopped");
    if (!(error instanceof PythonError)) {
      screen.showError({ summary: `${messageOf(error).replace(/\.?$/, ".")} Press Run to try again.` });
      return setStatus("failed", "Python could not run");
    }
    screen.showError({ summary: String(error), details: error.traceback, line: error.line, folded: live });
    editor.markLine(code, error.line, String(error), live);
    setStatus("failed", error.line ? `${error.type} on line ${error.line}` : error.type);
  }
}
