// The two places where the worker can live: in the page's origin, or in an opaque one.

import { gather, link } from "./link.js";
import { SITE } from "./site.js";

/**
 * Each takes the port that the worker will talk on, and returns what ends the worker.
 * @typedef {(port: MessagePort, site: Promise<import("./site.js").Site>, fail: (why: string) => void) => () => void} Spawn
 */

const ENTRY = "worker/main.js";
// A frame made from text inherits the page's security policy, and policies name this script by its hash: never change it.
const FRAME_SCRIPT = "onmessage=e=>{if(e.source===parent)import(URL.createObjectURL(new Blob([e.data],{type:'text/javascript'}))).then(m=>m.default(e.ports),()=>e.ports[1].postMessage(0))};parent.postMessage('webjax','*')";
const FRAME_WAIT_MS = 10_000;
const BLOCKED = "Check that the page's Content-Security-Policy allows it, as docs/embedding.md describes.";

/** @type {Spawn} */
export function spawnWorker(port, _site, fail) {
  const worker = new Worker(new URL(ENTRY, SITE), { type: "module", name: "webjax" });
  worker.onerror = (event) => {
    event.preventDefault();
    // An error without a message is one of loading. The worker reports the others itself.
    if (!event.message) fail(`Could not start the worker ${SITE}${ENTRY}. ${BLOCKED}`);
  };
  worker.postMessage(null, [port]);
  return () => worker.terminate();
}

/** @type {Spawn} */
export function spawnSandbox(port, site, fail) {
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.hidden = true;
  frame.title = "Python's sandbox";
  frame.srcdoc = `<script>${FRAME_SCRIPT}</script>`;
  const control = new MessageChannel();
  const blocked = () => fail(`Could not start the sandbox. ${BLOCKED}`);
  control.port1.onmessage = blocked;

  const ended = new AbortController();
  const sources = site.then((files) => gather(ENTRY, (path) => files.read(path)));
  sources.catch((error) => fail(error.message));
  // A script that a policy blocks says nothing. One that ran has spoken by the time that its frame has loaded.
  let spoken = false;
  frame.onload = () => setTimeout(() => spoken || ended.signal.aborted || blocked(), FRAME_WAIT_MS);
  const begin = async (/** @type {MessageEvent} */ event) => {
    if (spoken || event.source !== frame.contentWindow) return;
    spoken = true;
    const script = `onmessage = ({ ports }) => import((${link})(${JSON.stringify(await sources.catch(() => ({})))}, {}))
      .then(({ serve }) => serve(ports[0], true), () => postMessage(0));`;
    const module = `export default (ports) => (${startInFrame})(${JSON.stringify(script)}, ports);`;
    frame.contentWindow?.postMessage(module, "*", [port, control.port2]);
  };
  addEventListener("message", begin, { signal: ended.signal });
  document.documentElement.append(frame);
  return () => {
    ended.abort();
    control.port1.close();
    frame.remove();
  };
}

/**
 * Runs in the frame, from its text. Chromium starts no module worker from an opaque origin's blob, so this one is
 * classic, and imports the modules.
 * @param {string} script
 * @param {MessagePort[]} ports
 */
function startInFrame(script, [port, control]) {
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { name: "sandbox" });
  worker.onerror = (event) => event.message || control.postMessage(0);
  worker.onmessage = ({ data }) => data === 0 && control.postMessage(0);
  worker.postMessage(null, [port]);
}
