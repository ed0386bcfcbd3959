// The record of the last run, as webjax/editor/recording.py sends it, and the jaxpr and WGSL tabs.

import { byId, element, emptyState, messageOf } from "./dom.js";
import { highlight } from "./highlight.js";
import { profileOf } from "./profile.js";

/**
 * @typedef {{name: string, line: number | null, seconds: number}} Kernel
 * @typedef {object} Recorded One compiled program.
 * @property {number} number
 * @property {string} name
 * @property {string} inputs
 * @property {boolean} jitted
 * @property {string} device
 * @property {string} jaxpr
 * @property {string | null} wgsl
 * @property {number} calls
 * @property {number | null} seconds
 * @property {Kernel[]} kernels
 */

const MAX_PROGRAMS = 96;
const TEXTS = /** @type {const} */ (["jaxpr", "wgsl"]);
const ABOUT = {
  jaxpr: "A jaxpr is what JAX traces your function into. Run a program that calls a jax.jit function to see one.",
  wgsl: "WGSL is the GPU code that webjax generates. Run a program that calls a jax.jit function to see it.",
  profile: "Run a program that computes with JAX, and this shows where the device's time went.",
};

const label = (/** @type {Recorded} */ { name, inputs }) => `${name}  ${inputs}`;
const list = (/** @type {unknown} */ value, /** @type {number} */ most) =>
  Array.isArray(value) ? value.slice(0, most) : [];

export class Inspector {
  /** @type {Recorded[]} */
  #programs = [];
  #unlisted = 0;
  /** @type {object | null} The run that may still add to the record. */
  #run = null;
  /** @type {(number: number) => Promise<unknown>} */
  #generate = async () => "";
  /** The label of the program that the user chose. It outlasts the run. */
  #chosen = "";
  /** @type {Recorded | undefined} The one to show otherwise. */
  #main;
  /** @type {Record<string, unknown[]>} What each tab was last drawn from. */
  #drawn = {};
  #options;

  /** @param {{filename: string, goToLine: (line: number) => void}} options */
  constructor(options) {
    this.#options = options;
    for (const id of [...TEXTS, "profile"]) byId(id).addEventListener("show", () => this.#draw());
  }

  clear() {
    [this.#programs, this.#run, this.#main] = [[], null, undefined];
    this.#draw();
  }

  /**
   * Gives the function that takes a new run's reports. The last run's record stays until the first of them.
   * @param {(number: number) => Promise<unknown>} generate asks Python for a program's WGSL
   */
  begin(generate) {
    const run = (this.#run = {});
    /** @type {Recorded[]} */
    const programs = [];
    this.#generate = () => Promise.reject(new Error("It is shown when the run has ended."));
    return (/** @type {any} */ report, final = false) => {
      if (this.#run !== run || !Array.isArray(report?.timings)) return;
      [this.#programs, this.#generate] = [programs, generate];
      this.#take(report);
      if (final || !this.#main?.jitted || !programs.includes(this.#main)) {
        this.#main = this.#ranked().find(({ jitted }) => jitted) ?? this.#ranked()[0];
      }
      this.#draw();
    };
  }

  /** Python has started again, and knows these programs no more. */
  forgetPython() {
    this.#generate = () => Promise.reject(new Error("Python was restarted. Let a run finish to see it."));
  }

  /** @param {any} report Code from a link may have made it up. */
  #take(report) {
    const programs = this.#programs;
    for (const entry of list(report.introduced, MAX_PROGRAMS - programs.length)) {
      const [name, device, jaxpr] = [entry?.name, entry?.device, entry?.jaxpr].map(String);
      const wgsl = typeof entry?.wgsl === "string" ? entry.wgsl : null;
      const known = { number: programs.length, name, device, jaxpr, wgsl, jitted: Boolean(entry?.jitted) };
      programs.push({ ...known, inputs: list(entry?.inputs, 9).join(", "), calls: 0, seconds: null, kernels: [] });
    }
    list(report.timings, programs.length).forEach((timing, i) => {
      programs[i].calls = Number(timing?.calls) || 0;
      programs[i].seconds = typeof timing?.seconds === "number" ? timing.seconds : null;
      programs[i].kernels = list(timing?.kernels, 12).map((kernel) => ({
        name: String(kernel?.name),
        line: kernel?.source?.[0] === this.#options.filename ? Number(kernel.source[1]) : null,
        seconds: Number(kernel?.seconds) || 0,
      }));
    });
    this.#unlisted = Number(report.unlisted) || 0;
  }

  #ranked() {
    return this.#programs.toSorted((a, b) => (b.seconds ?? 0) - (a.seconds ?? 0));
  }

  #draw() {
    for (const id of /** @type {const} */ ([...TEXTS, "profile"])) {
      const panel = byId(id);
      if (panel.hidden) continue;
      if (!this.#programs.length) {
        this.#drawn[id] = [];
        panel.replaceChildren(emptyState(this.#run ? "Nothing ran on the device" : "Nothing has run yet", ABOUT[id]));
      } else if (id !== "profile") {
        this.#drawText(id);
      } else if (!panel.querySelector(":focus-visible")) {
        panel.replaceChildren(...profileOf(this.#ranked(), this.#unlisted, this.#options.goToLine));
      }
    }
  }

  /** @param {"jaxpr" | "wgsl"} id */
  #drawText(id) {
    const [panel, programs] = [byId(id), this.#programs];
    const program = programs.find((each) => label(each) === this.#chosen) ?? this.#main ?? programs[0];
    const [shown, count] = this.#drawn[id] ?? [];
    this.#drawn[id] = [program, programs.length];
    if (!panel.querySelector("select")) {
      const select = element("select", { ariaLabel: "Program" });
      select.onchange = () => {
        this.#chosen = select.value;
        this.#draw();
      };
      const pre = element("pre", { tabIndex: 0, role: "group", ariaLabel: id });
      panel.replaceChildren(element("div", { className: "bar" }, select), element("p", { className: "hint" }), pre);
    }
    const [bar, hint, pre] = panel.children;
    if (shown !== program || count !== programs.length) {
      const groups = [true, false].map((jitted) => {
        const options = programs.filter((each) => each.jitted === jitted);
        const made = options.map((each) => new Option(label(each), label(each), false, each === program));
        return element("optgroup", { label: jitted ? "Jitted functions" : "Eager operations" }, ...made);
      });
      bar.children[0].replaceChildren(...groups.filter((group) => group.firstChild));
    }
    if (shown === program && (program[id] === null || pre.firstChild)) return;
    hint.textContent = "";
    const text = program[id];
    if (id === "wgsl" && program.device !== "webgpu") {
      hint.textContent = `This ran on the ${program.device} device, without shaders. On WebGPU it would be:`;
    }
    pre.replaceChildren(...highlight(text ?? "", id));
    if (text !== null) return;
    const before = hint.textContent;
    hint.append(" (generated when Python is free)");
    this.#generate(program.number).then(
      (generated) => {
        program.wgsl = String(generated);
        if (this.#drawn[id][0] !== program) return;
        hint.textContent = before;
        pre.replaceChildren(...highlight(program.wgsl, id));
      },
      (error) => {
        if (this.#drawn[id][0] !== program) return;
        hint.textContent = `This ran on the ${program.device} device, and has no WGSL here. ${messageOf(error)}`;
      },
    );
  }
}
