// Follows a mouse, a finger or the arrow keys over a surface.

import { ARROWS, clamp, make } from "./dom.js";

const KEY_STEP = 1 / 25;
export const KEYS = "The arrow keys move, and Space presses or lifts.";

/**
 * Calls `moved` with positions from 0 to 1. `jumped` says that the pointer did not travel here from its last position.
 * @param {HTMLElement} element takes the events and the focus
 * @param {() => Element | null} surface what positions refer to
 * @param {(x: number, y: number, down: boolean, jumped: boolean) => void} moved
 */
export function follow(element, surface, moved) {
  const cursor = make("span", "cursor");
  let [x, y, down, inside] = [0.5, 0.5, false, false];
  const placeCursor = () => {
    const [box, outer] = [(surface() ?? element).getBoundingClientRect(), element.getBoundingClientRect()];
    cursor.style.left = `${box.left - outer.left + x * box.width}px`;
    cursor.style.top = `${box.top - outer.top + y * box.height}px`;
    cursor.classList.toggle("wj-down", down);
  };
  Object.assign(element, { tabIndex: 0, role: "application" }).classList.add("wj-surface");
  element.prepend(cursor);

  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel", "pointerleave"])) {
    element.addEventListener(type, (event) => {
      const box = surface()?.getBoundingClientRect();
      if (!box?.width || !event.isPrimary) return;
      const [left, top] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      const wasInside = inside;
      const over = left === clamp(left, 0, 1) && top === clamp(top, 0, 1);
      inside = type !== "pointerleave" && type !== "pointercancel" && (down || over);
      if (inside) [x, y] = [clamp(left, 0, 1), clamp(top, 0, 1)];
      else if (!down) return;
      down = inside && (type === "pointerdown" ? event.button === 0 : down && (event.buttons & 1) > 0);
      if (down && type === "pointerdown") element.setPointerCapture(event.pointerId);
      moved(x, y, down, !wasInside || type === "pointerdown");
    });
  }
  element.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (event.target !== element || (!arrow && event.key !== " ")) return;
    event.preventDefault();
    if (arrow) [x, y] = [clamp(x + KEY_STEP * arrow[0], 0, 1), clamp(y + KEY_STEP * arrow[1], 0, 1)];
    else if (!event.repeat) down = !down;
    placeCursor();
    moved(x, y, down, !arrow);
  });
  element.addEventListener("focus", placeCursor);
  element.addEventListener("blur", () => void (down && moved(x, y, (down = false), true)));
}
