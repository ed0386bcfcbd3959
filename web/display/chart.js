// Draws series with uPlot. Each series has its own x, in any order, so that curves may loop and dots may mix with lines.

import uPlot from "uplot";
import { clamp, formatNumber, setText } from "./dom.js";

/**
 * @import { Message } from "./dom.js"
 * @import { Series } from "./plot.js"
 */

/** uPlot's search for ticks does not end on spans that a double cannot step through. */
const [HUGE, TINY, NARROW] = [1e30, 1e-20, 1e-9];

/**
 * The ends of an axis.
 * @param {number[][]} columns
 * @param {number[] | undefined} given
 * @param {boolean} log
 * @param {number} margin as a share of the span
 * @returns {[number, number]}
 */
function extent(columns, given, log, margin) {
  let [low, high] = [Infinity, -Infinity];
  for (const column of given ? [given] : columns) {
    for (const value of column) {
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) return log ? [0.1, 10] : [0, 1];
  [low, high] = [low, high].map((end) => (log ? Math.log(clamp(end, TINY, HUGE)) : clamp(end, -HUGE, HUGE)));
  const flat = high - low <= Math.max(NARROW * Math.abs(high), TINY);
  const room = flat ? (log ? 1 : Math.abs(high) > TINY ? Math.abs(high) / 10 : 1) : given ? 0 : margin * (high - low);
  return log ? [Math.exp(low - room), Math.exp(high + room)] : [low - room, high + room];
}

/** Round values on a logarithmic axis, about five of them. @param {number} low @param {number} high */
function logTicks(low, high) {
  const decades = Math.log10(high / low);
  if (decades < 0.5) {
    const step = 10 ** Math.floor(Math.log10((high - low) / 2));
    const stride = step * Math.ceil((high - low) / step / 6);
    const ticks = Array.from({ length: 7 }, (_, i) => (Math.ceil(low / stride) + i) * stride);
    return ticks.filter((tick) => tick <= high);
  }
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / 6)) {
    ticks.push(...(decades > 3 ? [1] : decades > 2 ? [1, 3] : [1, 2, 5]).map((digit) => digit * 10 ** power));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

export class Chart {
  #area;
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {Series[]} */
  #series = [];
  /** @type {Message} */
  #options = {};
  #layout = "";

  /** @param {HTMLElement} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {Series[]} series @param {Message} options */
  draw(series, options) {
    const size = { width: this.#area.clientWidth, height: this.#area.clientHeight };
    if (!size.width) return;
    [this.#series, this.#options] = [series, options];
    const columns = series.length ? series.map(({ x, y }) => [x, y]) : [[[], []]];
    const data = /** @type {any} */ ([null, ...columns]);
    const layout = JSON.stringify([columns.length, options.xlabel, options.ylabel, options.log]);
    if (this.#plot && layout === this.#layout) {
      if (size.width !== this.#plot.width || size.height !== this.#plot.height) this.#plot.setSize(size);
      this.#plot.setData(data);
    } else {
      this.destroy();
      this.#layout = layout;
      this.#plot = new uPlot({ ...size, ...this.#configure(columns.length) }, data, this.#area);
    }
  }

  /** @param {number} count @returns {Omit<uPlot.Options, "width" | "height">} */
  #configure(count) {
    const { xlabel, ylabel, log } = this.#options;
    const style = getComputedStyle(this.#area);
    const font = `12px ${style.fontFamily}`;
    /** @param {string} label @returns {uPlot.Axis} */
    const axis = (label) => ({
      ...(label && { label, labelFont: font, labelSize: 18, labelGap: 0 }),
      font,
      gap: 6,
      stroke: () => style.color,
      grid: { stroke: () => style.outlineColor, width: 1 },
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => formatNumber(tick, 10)),
    });
    const range = (/** @type {"x" | "y"} */ key) => () => {
      const margin = key === "y" || this.#series.some(({ dots }) => dots) ? 0.05 : 0;
      return extent(this.#series.map((series) => series[key]), this.#options[`${key}lim`], key === "y" && log, margin);
    };
    /** @type {uPlot.Axis} */
    const logarithmic = { splits: (_, __, low, high) => logTicks(low, high), filter: (_, ticks) => ticks };
    /** @type {uPlot.Axis.Size} */
    const widest = (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length));
    return {
      mode: 2,
      padding: [8, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, dataIdx: () => null },
      scales: { x: { time: false, range: range("x") }, y: { distr: log ? 3 : 1, range: range("y") } },
      axes: [
        { ...axis(xlabel), size: 26, space: 64 },
        { ...axis(ylabel), size: widest, space: 36, ...(log && logarithmic) },
      ],
      series: [{}, ...Array.from({ length: count }, () => ({ facets: [{ scale: "x" }, { scale: "y" }], paths: () => null }))],
      hooks: { draw: [(plot) => this.#paint(plot)], setCursor: [(plot) => this.#readOut(plot)] },
    };
  }

  /** @param {uPlot} plot */
  #paint(plot) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    Object.assign(ctx, { lineWidth: 2 * uPlot.pxRatio, lineJoin: "round", lineCap: "round" });
    for (const { x, y, dots, key } of this.#series) {
      ctx.fillStyle = ctx.strokeStyle = getComputedStyle(key.children[0]).backgroundColor;
      ctx.globalAlpha = dots ? clamp(30 / Math.sqrt(y.length), 0.35, 0.85) : 1;
      const radius = clamp(40 / Math.sqrt(y.length), 1.4, 3.2) * uPlot.pxRatio;
      const drawable = (/** @type {number} */ i) => Number.isFinite(x[i] + y[i]) && !(this.#options.log && y[i] <= 0);
      const line = new Path2D();
      for (let i = 0; i < y.length; i++) {
        if (!drawable(i)) continue;
        const [left, top] = [plot.valToPos(x[i], "x", true), plot.valToPos(y[i], "y", true)];
        if (dots && y.length > 20_000) {
          ctx.fillRect(left - radius, top - radius, 2 * radius, 2 * radius);
        } else if (dots || !(drawable(i - 1) || drawable(i + 1))) {
          ctx.beginPath();
          ctx.arc(left, top, radius, 0, 2 * Math.PI);
          ctx.fill();
        } else {
          line[drawable(i - 1) ? "lineTo" : "moveTo"](left, top);
        }
      }
      // Wide strokes of long, jagged lines are slow, and hide their shape.
      ctx.lineWidth = y.length > 5000 ? 1 : (y.length > 500 ? 1.25 : 2) * uPlot.pxRatio;
      ctx.stroke(line);
    }
    ctx.restore();
  }

  /** Shows, in the legend, each line's point nearest to the cursor. @param {uPlot} plot */
  #readOut(plot) {
    const left = plot.cursor.left ?? -1;
    const at = plot.posToVal(left, "x");
    for (const { x, y, dots, readout } of this.#series) {
      const shown = left >= 0 && !dots && x.length > 0;
      const i = shown ? x.reduce((best, value, j) => (Math.abs(value - at) < Math.abs(x[best] - at) ? j : best), 0) : 0;
      setText(readout, shown ? `${formatNumber(y[i])} at ${formatNumber(x[i])}` : "");
    }
  }

  destroy() {
    this.#plot?.destroy();
    this.#plot = undefined;
  }
}
