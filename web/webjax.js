// The entry point: the JavaScript API, and <webjax-cell>. Its types are in webjax.d.ts.

import { Cell } from "./cell.js";
// Named here, these are all fetched at once rather than each after the one that imports it.
import "./cell-source.js";
import "./cell-view.js";
import "./link.js";
import "./peer.js";
import "./session.js";
import "./sinks.js";
import "./site.js";
import "./spawn.js";
import "./values.js";
import "./zip.js";

export { PythonError, StoppedError, WebjaxError } from "./errors.js";
export { start } from "./runtime.js";

if (!customElements.get("webjax-cell")) customElements.define("webjax-cell", Cell);
