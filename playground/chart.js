// Draws loss curves as SVG, in pixels, so that the labels keep their size on a phone.

/** @typedef {{steps: number, points: [step: number, loss: number][], accuracy?: string}} Curve */

const MARGIN = { top: 12, right: 14, bottom: 38, left: 32 };

/**
 * @param {Element} svg
 * @param {Curve[]} curves
 */
export function drawChart(svg, curves) {
  const { width, height } = svg.getBoundingClientRect();
  const steps = ticks(Math.max(100, ...curves.map((curve) => curve.steps)));
  const losses = ticks(Math.max(2, ...curves.flatMap((curve) => curve.points.map(([, loss]) => loss))));
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const x = (/** @type {number} */ step) => left + (step / Math.max(...steps)) * (right - left);
  const y = (/** @type {number} */ loss) => bottom - (loss / Math.max(...losses)) * (bottom - top);
  svg.replaceChildren(
    ...losses.map((loss) => shape("line", { x1: left, x2: right, y1: y(loss), y2: y(loss) })),
    ...losses.map((loss) => shape("text", { x: left - 8, y: y(loss) + 4, "text-anchor": "end" }, `${loss}`)),
    ...steps.map((step) => shape("text", { x: x(step), y: bottom + 18, "text-anchor": "middle" }, `${step}`)),
    shape("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, "step"),
    ...curves.map(({ points }, i) =>
      shape("polyline", { class: `series-${i}`, points: points.map(([step, loss]) => [x(step), y(loss)]).join(" ") }),
    ),
  );
}

/**
 * At most seven round numbers, from zero to `max` or just past it.
 * @param {number} max
 */
function ticks(max) {
  const magnitude = 10 ** Math.floor(Math.log10(max / 6));
  const gap = magnitude * ([1, 2, 4, 5].find((factor) => factor * magnitude * 6 >= max) ?? 10);
  return Array.from({ length: Math.ceil(max / gap) + 1 }, (_, i) => Number((i * gap).toPrecision(3)));
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.textContent = text;
  return element;
}
