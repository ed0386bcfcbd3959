// Text, progress bars, bar charts and rows.

import { clamp, formatNumber, make, setText } from "./dom.js";

/** @import { Message } from "./dom.js" */

export class TextView {
  element = make("div", "text");

  /** @param {Message} message */
  show({ style }) {
    this.element.dataset.style = ["heading", "code"].includes(style) ? style : "plain";
  }

  /** @param {Message} message */
  update({ text }) {
    setText(this.element, String(text).slice(-200_000));
  }
}

export class RowView {
  element = make("div", "row");
  slot = this.element;
  show() {}
  update() {}
}

/** @param {number} seconds */
function formatTime(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

export class ProgressView {
  #label = make("span", "title");
  #count = make("span", "detail");
  #bar = make("progress");
  #unit = "";
  element = make("div", "progress", {}, this.#label, this.#count, this.#bar);

  /** @param {Message} message */
  show({ label, unit }) {
    setText(this.#label, label);
    this.#bar.ariaLabel = String(label || "Progress");
    this.#unit = String(unit ?? "");
  }

  /** @param {Message} message */
  update({ n, total, seconds, closed }) {
    const bytes = ["B", "bytes"].includes(this.#unit);
    const power = bytes ? clamp(Math.floor(Math.log10(Math.max(total || n, 1)) / 3), 0, 3) : 0;
    const amount = (/** @type {number} */ value) => (power ? (value / 1000 ** power).toFixed(1) : formatNumber(value));
    const unit = bytes ? ["B", "kB", "MB", "GB"][power] : this.#unit;
    const count = `${amount(n)}${total == null ? "" : ` / ${amount(total)}`} ${unit}`.trim();
    const left = !closed && n > 0 && total > n && seconds > 1;
    setText(this.#count, `${count} · ${left ? `${formatTime((seconds * (total - n)) / n)} left` : formatTime(seconds)}`);
    if (total > 0) this.#bar.value = n / total;
    else if (closed) this.#bar.value = 1;
    else this.#bar.removeAttribute("value");
  }
}

export class BarsView {
  #title = make("figcaption", "title");
  #list = make("div", "bar-list", { role: "list" });
  #percent = false;
  element = make("figure", "bars", {}, this.#title, this.#list);

  /** @param {Message} message */
  show({ title, percent }) {
    setText(this.#title, title);
    this.#percent = Boolean(percent);
  }

  /** @param {Message} message */
  update({ values, labels }) {
    const numbers = Array.from(values.slice(0, 200), Number);
    const finite = numbers.filter(Number.isFinite);
    const [low, largest] = [Math.min(0, ...finite), Math.max(...finite)];
    const span = Math.max(this.#percent ? 1 : 0, largest) - low || 1;
    const rows = this.#list.children;
    while (rows.length > numbers.length) rows[numbers.length].remove();
    while (rows.length < numbers.length) {
      const track = make("span", "track", {}, make("span"));
      this.#list.append(make("div", "bar", { role: "listitem" }, make("span"), track, make("span", "detail")));
    }
    numbers.forEach((value, i) => {
      const [label, track, detail] = rows[i].children;
      setText(label, labels[i]);
      setText(detail, this.#percent ? `${(100 * value).toFixed(1)}%` : formatNumber(value));
      const { style } = /** @type {HTMLElement} */ (track.firstChild);
      style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / span || 0}%`;
      style.width = `${clamp((100 * Math.abs(value)) / span || 0, 0, 100)}%`;
      rows[i].classList.toggle("wj-largest", value === largest);
    });
  }
}
