/** @import * as API from "./webjax.js" */

/** @implements {API.WebjaxError} */
export class WebjaxError extends Error {
  name = "WebjaxError";
}

/** @implements {API.StoppedError} */
export class StoppedError extends Error {
  name = "StoppedError";

  /** @param {boolean} restarted Whether Python had to be ended, and its variables with it. */
  constructor(restarted) {
    super(restarted ? "Stopped. Python was restarted, so its variables are gone." : "Stopped.");
    this.restarted = restarted;
  }
}

/** @implements {API.PythonError} */
export class PythonError extends Error {
  name = "PythonError";

  /** @param {{type: string, message: string, traceback: string, line: number | null}} details */
  constructor({ type, message, traceback, line }) {
    super(message);
    this.type = type;
    this.traceback = traceback;
    this.line = line;
  }

  toString() {
    return this.message ? `${this.type}: ${this.message}` : this.type;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
