// A plot's points and legend. chart.js draws them, and is only loaded, with uPlot, when there is a plot.

import { formatNumber, make, setText } from "./dom.js";

/**
 * @import { Message } from "./dom.js"
 * @typedef {{name: string, x: number[], y: number[], dots: boolean, key: HTMLElement, readout: HTMLElement}} Series
 */

const MAX_POINTS = 200_000;
const MAX_SERIES = 64;
const COLOURS = 6;

export class PlotView {
  #title = make("span", "title");
  #legend = make("span", "legend");
  #area = make("div", "chart", { role: "img" });
  #note = make("p", "note");
  element = make("figure", "plot", {}, make("figcaption", "", {}, this.#title, this.#legend), this.#area, this.#note);
  /** @type {Message} */
  #options = {};
  /** @type {Series[]} */
  #series = [];
  /** @type {import("./chart.js").Chart | undefined} */
  #chart;
  #frame = 0;
  #disposed = false;
  #resizes = new ResizeObserver(() => this.#redraw());

  constructor() {
    this.#resizes.observe(this.#area);
    // A canvas does not follow the colour scheme. The style sheet turns a change of colour into this event.
    this.element.addEventListener("transitionend", () => this.#redraw());
    import("./chart.js").then(
      ({ Chart }) => {
        this.#chart = new Chart(this.#area);
        this.#redraw();
      },
      (error) => setText(this.#note, `The plotting library could not be loaded: ${error.message}`),
    );
  }

  /** @param {Message} message */
  show({ title, xlabel, ylabel, xlim, ylim, log, square, dots }) {
    this.element.classList.toggle("wj-square", Boolean(square));
    setText(this.#title, title);
    this.#options = { xlabel: String(xlabel ?? ""), ylabel: String(ylabel ?? ""), xlim, ylim, log: Boolean(log), dots };
  }

  /** @param {Message} message */
  update({ series, replace }) {
    const before = this.#series;
    if (replace) [this.#series, this.#note.textContent] = [[], ""];
    for (const [name, x, y] of series.slice(0, MAX_SERIES)) {
      const found = this.#series.find((known) => known.name === name) ?? this.#add(String(name), before);
      for (let i = 0; i < y.length; i++) {
        found.x.push(Number(x[i]));
        found.y.push(Number(y[i]));
      }
      while (found.y.length > MAX_POINTS) {
        const keep = (/** @type {number} */ _, /** @type {number} */ i) => i % 2 === 0;
        [found.x, found.y] = [found.x.filter(keep), found.y.filter(keep)];
        setText(this.#note, "There are too many points to keep, so some are left out.");
      }
    }
    if (replace) for (const old of before) if (!this.#series.some(({ key }) => key === old.key)) old.key.remove();
    const summaries = this.#series.map(({ name, y }) => `${name} ${y.length} points, last ${formatNumber(y.at(-1) ?? NaN)}`);
    this.#area.ariaLabel = `${this.#title.textContent || "Plot"}: ${summaries.map((s) => s.trim()).join("; ") || "empty"}`;
    this.#redraw();
  }

  /** @param {string} name @param {Series[]} before whose keys in the legend can be used again */
  #add(name, before) {
    const index = this.#series.length;
    if (index >= MAX_SERIES) throw new Error("it has too many series.");
    const readout = before[index]?.readout ?? make("span", "detail");
    const key = before[index]?.key ?? this.#legend.appendChild(make("span", "key", {}, make("i"), make("span"), readout));
    const dots = this.#options.dots === true || Boolean(this.#options.dots?.includes?.(name));
    key.style.setProperty("--wj-colour", `var(--wj-series-${index % COLOURS})`);
    key.classList.toggle("wj-dots", dots);
    key.classList.toggle("wj-unnamed", !name);
    setText(key.children[1], name);
    this.#series.push({ name, x: [], y: [], dots, key, readout });
    return this.#series[index];
  }

  #redraw() {
    if (this.#disposed) return;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      try {
        this.#chart?.draw(this.#series, this.#options);
      } catch (error) {
        setText(this.#note, `The plot could not be drawn: ${error}`);
      }
    });
  }

  dispose() {
    this.#disposed = true;
    cancelAnimationFrame(this.#frame);
    this.#resizes.disconnect();
    this.#chart?.destroy();
  }
}
