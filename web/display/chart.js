// Draws series with uPlot. Each series has its own x, in any order, so that curves may loop and dots may mix with lines.

import uPlot from "uplot";
import { clamp, formatNumber, setText } from "./dom.js";

/**
 * @import { Message } from "./dom.js"
 * @import { Series } from "./plot.js"
 */

/** A span below this share of its ends is drawn as flat. */
const NARROW = 1e-9;
/** A canvas drops a whole line if one of its points is much further away than this. */
const FAR = 1e7;

/**
 * An axis. uPlot finds no ticks for very large or small numbers, such as a diverging loss, so it gets tame ones.
 * @typedef {{range: [number, number], to: (value: number) => number, from: (place: number) => number}} Scale
 *
 * @param {number[][]} columns
 * @param {number[] | undefined} given limits
 * @param {boolean} log
 * @param {number} margin as a share of the span
 * @returns {Scale}
 */
function scaleOf(columns, given, log, margin) {
  let [low, high] = [Infinity, -Infinity];
  for (const column of given ? [given] : columns) {
    for (const value of column) {
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) [low, high] = log ? [0.1, 10] : [0, 1];
  const unit = 10 ** Math.max(Math.floor(Math.log10(Math.max(-low, high) || 1)), -307);
  const to = log ? Math.log10 : (/** @type {number} */ value) => value / unit;
  [low, high] = [to(low), to(high)];
  const room = high - low < NARROW ? 0.5 : given ? 0 : margin * (high - low);
  return { range: [low - room, high + room], to, from: (place) => (log ? 10 ** place : place * unit) };
}

/** The logarithms of about five round values between 10^low and 10^high. @param {number} low @param {number} high */
function logTicks(low, high) {
  const [decades, first] = [high - low, Math.floor(low)];
  const ticks = [];
  if (decades < 0.7) {
    const [from, to] = [10 ** (low - first), 10 ** (high - first)];
    const power = 10 ** Math.floor(Math.log10((to - from) / 6));
    const step = power * ([1, 2, 5].find((digit) => digit * power * 6 >= to - from) ?? 10);
    for (let i = 0; i < 7; i++) ticks.push(first + Math.log10((Math.ceil(from / step) + i) * step));
  } else {
    const digits = decades > 3 ? [1] : decades > 2 ? [1, 3] : [1, 2, 5];
    for (let power = first; power <= high; power += Math.ceil(decades / 6)) {
      ticks.push(...digits.map((digit) => power + Math.log10(digit)));
    }
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

export class Chart {
  #area;
  /** @type {uPlot | undefined} */
  #plot;
  /** @type {Series[]} */
  #series = [];
  #layout = "";
  #scales = { x: scaleOf([], undefined, false, 0), y: scaleOf([], undefined, false, 0) };

  /** @param {HTMLElement} area */
  constructor(area) {
    this.#area = area;
  }

  /** @param {Series[]} series @param {Message} options */
  draw(series, options) {
    const size = { width: this.#area.clientWidth, height: this.#area.clientHeight };
    if (!size.width) return;
    this.#series = series;
    this.#scales = {
      x: scaleOf(series.map(({ x }) => x), options.xlim, false, series.some(({ dots }) => dots) ? 0.05 : 0),
      y: scaleOf(series.map(({ y }) => y), options.ylim, options.log, 0.05),
    };
    const columns = series.length ? series.map(({ x, y }) => [x, y]) : [[[], []]];
    const data = /** @type {any} */ ([null, ...columns]);
    const layout = JSON.stringify([columns.length, options.xlabel, options.ylabel, options.log]);
    if (this.#plot && layout === this.#layout) {
      if (size.width !== this.#plot.width || size.height !== this.#plot.height) this.#plot.setSize(size);
      this.#plot.setData(data);
    } else {
      this.destroy();
      this.#layout = layout;
      this.#plot = new uPlot({ ...size, ...this.#configure(columns.length, options) }, data, this.#area);
    }
  }

  /** @param {number} count @param {Message} options @returns {Omit<uPlot.Options, "width" | "height">} */
  #configure(count, { xlabel, ylabel, log }) {
    const style = getComputedStyle(this.#area);
    const font = `12px ${style.fontFamily}`;
    /** @param {"x" | "y"} key @param {string} label @returns {uPlot.Axis} */
    const axis = (key, label) => ({
      ...(label && { label, labelFont: font, labelSize: 18, labelGap: 0 }),
      font,
      gap: 6,
      stroke: () => style.color,
      grid: { stroke: () => style.outlineColor, width: 1 },
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => formatNumber(Number(this.#scales[key].from(tick).toPrecision(12)), 12)),
    });
    /** @type {uPlot.Axis} */
    const logarithmic = { splits: (_, __, low, high) => logTicks(low, high) };
    /** @type {uPlot.Axis.Size} */
    const widest = (_, labels) => 14 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length));
    return {
      mode: 2,
      padding: [8, 14, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, dataIdx: () => null },
      scales: { x: { time: false, range: () => this.#scales.x.range }, y: { range: () => this.#scales.y.range } },
      axes: [
        { ...axis("x", xlabel), size: 26, space: 64 },
        { ...axis("y", ylabel), size: widest, space: 36, ...(log && logarithmic) },
      ],
      series: [{}, ...Array.from({ length: count }, () => ({ facets: [{ scale: "x" }, { scale: "y" }], paths: () => null }))],
      hooks: { draw: [(plot) => this.#paint(plot)], setCursor: [(plot) => this.#readOut(plot)] },
    };
  }

  /** @param {uPlot} plot */
  #paint(plot) {
    const { ctx, bbox } = plot;
    const [across, up] = [this.#scales.x.to, this.#scales.y.to];
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    Object.assign(ctx, { lineWidth: 2 * uPlot.pxRatio, lineJoin: "round", lineCap: "round" });
    for (const { x, y, dots, key } of this.#series) {
      ctx.fillStyle = ctx.strokeStyle = getComputedStyle(key.children[0]).backgroundColor;
      ctx.globalAlpha = dots ? clamp(30 / Math.sqrt(y.length), 0.35, 0.85) : 1;
      const radius = clamp(40 / Math.sqrt(y.length), 1.4, 3.2) * uPlot.pxRatio;
      const drawable = (/** @type {number} */ i) => Number.isFinite(across(x[i]) + up(y[i]));
      const line = new Path2D();
      for (let i = 0; i < y.length; i++) {
        if (!drawable(i)) continue;
        const left = clamp(plot.valToPos(across(x[i]), "x", true), -FAR, FAR);
        const top = clamp(plot.valToPos(up(y[i]), "y", true), -FAR, FAR);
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
    const at = this.#scales.x.from(plot.posToVal(left, "x"));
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
