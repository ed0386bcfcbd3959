// The entry point: the JavaScript API, and <webjax-cell>. Its types are in webjax.d.ts.

import { Cell } from "./cell.js";

export { PythonError, StoppedError, WebjaxError } from "./errors.js";
export { start } from "./runtime.js";

if (!customElements.get("webjax-cell")) customElements.define("webjax-cell", Cell);
