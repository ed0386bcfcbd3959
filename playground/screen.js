// The Output tab. It has two pages, so that a live run can draw out of sight while the last one stays in view.

import { button, byId, element, emptyState } from "./dom.js";

export class Screen {
  #scroller = byId("screen");
  #pages = /** @type {HTMLElement[]} */ ([...this.#scroller.children]);
  #following = true;
  #goToLine;

  /** @param {(line: number) => void} goToLine */
  constructor(goToLine) {
    this.#goToLine = goToLine;
    const scroller = this.#scroller;
    let top = 0;
    scroller.onscroll = () => {
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
      if (atEnd || scroller.scrollTop < top) this.#following = atEnd;
      top = scroller.scrollTop;
    };
    // Printed lines are followed down, as in a terminal. Pictures stay where they are.
    const observer = new MutationObserver(() => {
      const onlyText = !this.#pages[0].querySelector(":scope > :not(pre, p)");
      if (this.#following && onlyText) scroller.scrollTop = scroller.scrollHeight;
    });
    for (const page of this.#pages) observer.observe(page, { childList: true, characterData: true, subtree: true });
  }

  /** The page that is out of sight. */
  get back() {
    return this.#pages[1];
  }

  /** Whether the page out of sight holds nearly as much as the one in view. */
  get backHasCaughtUp() {
    const [front, back] = this.#pages.map(({ lastElementChild: last }) =>
      last instanceof HTMLElement ? last.offsetTop + last.offsetHeight : 0,
    );
    return this.isBlank || back >= 0.8 * front;
  }

  /** Whether nothing is in view. */
  get isBlank() {
    return !this.#pages[0].classList.contains("shown") || !this.#pages[0].firstChild;
  }

  /** @param {HTMLElement} page */
  reveal(page) {
    if (page === this.back) this.#pages.reverse();
    for (const each of this.#pages) each.classList.toggle("shown", each === page);
  }

  /** Hides both pages. */
  clear() {
    for (const page of this.#pages) page.classList.remove("shown");
    this.#following = true;
    this.showError(null);
  }

  /**
   * What to say while there is no output.
   * @param {string} heading
   * @param {string} text
   * @param {boolean} passing whether it may be gone at once: then it appears after a moment, so as not to flash
   */
  setPlaceholder(heading, text, passing = false) {
    byId("placeholder").classList.toggle("passing", passing);
    byId("placeholder").replaceChildren(...(heading ? [emptyState(heading, text)] : []));
  }

  /** @param {{summary: string, details?: string, line?: number | null, folded?: boolean} | null} error */
  showError(error) {
    const box = byId("error");
    box.hidden = !error;
    if (!error) return box.replaceChildren();
    const { summary, details, line, folded } = error;
    const head = element("div", { className: "head" }, element("p", { tabIndex: 0 }, summary.slice(0, 2000)));
    if (line) head.append(button(`Line ${line}`, () => this.#goToLine(line)));
    const traceback = element("pre", { tabIndex: 0 }, details?.slice(-50_000) ?? "");
    const more = element("details", { open: !folded }, element("summary", {}, "Traceback"), traceback);
    box.replaceChildren(head, ...(details ? [more] : []));
  }
}
