// Controls or an animation, and what their function displays. It asks Python for one call at a time.

import { choice, imageInput, slider, textInput } from "./controls.js";
import { make, setText } from "./dom.js";
import { pad } from "./pad.js";
import { follow, KEYS } from "./pointer.js";

/** @import { Message } from "./dom.js" */

const CONTROLS = new Map(Object.entries({ slider, choice, text: textInput, image: imageInput, pad }));

export class InteractionView {
  slot = make("div", "slot");
  #stage = make("div", "stage", {}, this.slot);
  #controls = make("fieldset", "controls");
  #error = make("pre", "stderr", { role: "alert" });
  #button = make("button", "", { type: "button", onclick: () => this.#play(!this.#playing) });
  #rate = make("span", "detail");
  element = make("div", "interaction", {}, this.#controls, this.#stage, this.#error);
  ended = false;
  #send;
  #onEnd;
  /** @type {Map<string, unknown>} What has changed since the last call: values, or functions that give them. */
  #changed = new Map();
  /** @type {[string, () => unknown][]} What every call is told. */
  #polled = [];
  #busy = true;
  #fps = 0;
  #playing = false;
  #visible = true;
  #request = 0;
  #due = 0;
  #counted = { frames: 0, since: performance.now() };
  #sight = new IntersectionObserver((changes) => {
    this.#visible = changes[changes.length - 1].isIntersecting;
    this.#advance();
  });

  /** @param {(message: Message) => unknown} send @param {() => void} onEnd */
  constructor(send, onEnd) {
    this.#send = send;
    this.#onEnd = onEnd;
  }

  /** @param {Message} message */
  show({ controls, fps }) {
    for (const description of controls.slice(0, 100)) {
      const control = CONTROLS.get(description.kind);
      if (control) this.#controls.append(control(description, (value) => this.#change(description.name, value)));
      else if (description.kind === "pointer") this.#followPointer(description.name);
    }
    this.#fps = Number(fps) || 0;
    if (!this.#fps) return;
    this.#controls.after(make("div", "transport", {}, this.#button, this.#rate));
    this.#sight.observe(this.element);
    this.#play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  /** @param {string} name */
  #followPointer(name) {
    const now = { x: 0.5, y: 0.5, dx: 0, dy: 0, down: false, tapped: false };
    const read = () => {
      const value = [now.x, now.y, now.dx, now.dy, now.down || now.tapped];
      // A press that ended between two calls is reported, and then its end.
      if (now.tapped && !now.down) this.#changed.set(name, read);
      Object.assign(now, { dx: 0, dy: 0, tapped: false });
      return value;
    };
    this.#polled.push([name, read]);
    this.#stage.ariaLabel = `Interactive picture. ${KEYS}`;
    follow(this.#stage, () => this.slot.querySelector(".wj-image canvas"), (x, y, down, jumped) => {
      if (!jumped && (this.#playing || !this.#fps)) [now.dx, now.dy] = [now.dx + x - now.x, now.dy + y - now.y];
      Object.assign(now, { x, y, down, tapped: now.tapped || down });
      this.#change(name, read);
    });
  }

  /** @param {string} name @param {unknown} value */
  #change(name, value) {
    this.#changed.set(name, value);
    this.#advance();
  }

  /** @param {boolean} playing */
  #play(playing) {
    this.#playing = playing;
    this.#counted = { frames: 0, since: performance.now() };
    setText(this.#button, playing ? "Pause" : "Play");
    setText(this.#rate, "");
    this.#advance();
  }

  #advance() {
    if (this.ended || this.#busy || this.#request) return;
    if (!this.#fps) return void (this.#changed.size && this.#call());
    if (!this.#playing || !this.#visible) return;
    // A hidden tab gets no animation frames.
    this.#request = requestAnimationFrame((time) => {
      this.#request = 0;
      if (time < this.#due - 2 || !this.#playing) return this.#advance();
      this.#due = Math.max(this.#due + 1000 / this.#fps, time + 500 / this.#fps);
      this.#call();
    });
  }

  #call() {
    const changed = new Map([...this.#changed, ...this.#polled]);
    this.#changed.clear();
    const values = [...changed].map(([name, value]) => [name, typeof value === "function" ? value() : value]);
    this.#busy = true;
    if (!this.#fps) this.#stage.ariaBusy = "true";
    this.#send({ type: "call", values: Object.fromEntries(values) });
  }

  /** @param {Message} message */
  update({ done, error, ended }) {
    if (ended) this.end(false);
    if (!done) return;
    this.#busy = false;
    this.#stage.ariaBusy = null;
    setText(this.#error, String(error ?? "").slice(-20_000));
    if (this.#fps && error) this.#play(false);
    else if (this.#playing) this.#count();
    this.#advance();
  }

  #count() {
    const elapsed = performance.now() - this.#counted.since;
    if (++this.#counted.frames < 2 || elapsed < 1000) return;
    const rate = (1000 * this.#counted.frames) / elapsed;
    setText(this.#rate, `${rate.toFixed(rate < 10 ? 1 : 0)} frames/s`);
    this.#counted = { frames: 0, since: performance.now() };
  }

  end(tellPython = true) {
    if (this.ended) return;
    this.ended = this.#controls.disabled = this.#button.disabled = true;
    cancelAnimationFrame(this.#request);
    this.#sight.disconnect();
    this.#stage.ariaBusy = null;
    this.#play(false);
    setText(this.#rate, "Ended");
    if (tellPython) this.#send({ type: "close" });
    this.#onEnd();
  }
}
