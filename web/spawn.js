// The two places where the worker can live: in the page's origin, or in an opaque one.

import { gather, link } from "./link.js";
import { SITE } from "./site.js";

/** @import { Site } from "./site.js" */

/**
 * Each takes the port that the worker will talk on, and returns what ends the worker.
 * @typedef {(port: MessagePort, site: Promise<Site>, fail: (why: string) => void) => () => void} Spawn
 */

const ENTRY = "worker/main.js";
// The frame inherits the page's security policy, which names this script by its hash. Never change it.
const FRAME_SCRIPT =
  "const say=m=>parent.postMessage(m,'*');onmessage=e=>{if(e.source!==parent)return;" +
  "try{const w=new Worker(e.data[0],{type:'module'});w.onerror=v=>v.message||say('failed');" +
  "w.postMessage(e.data[1],e.ports)}catch{say('failed')}};say('ready')";
const FRAME_WAIT_MS = 5000;
const BLOCKED = "Check that the page's Content-Security-Policy allows it, as docs/embedding.md describes.";

/** @type {Spawn} */
export function spawnWorker(port, _site, fail) {
  // A worker's first script has to be of the page's origin, but what it imports need not.
  const entry = new URL(ENTRY, SITE).href;
  const url =
    SITE.origin === origin
      ? entry
      : URL.createObjectURL(new Blob([`import ${JSON.stringify(entry)};`], { type: "text/javascript" }));
  const worker = new Worker(url, { type: "module", name: "webjax" });
  worker.onerror = (event) => {
    event.preventDefault();
    // An error without a message is one of loading. The worker reports the others itself.
    if (!event.message) fail(`Could not start the worker ${entry}. ${BLOCKED}`);
  };
  worker.postMessage(null, [port]);
  return () => {
    worker.terminate();
    URL.revokeObjectURL(url);
  };
}

/**
 * The frame makes the origin opaque in every browser. Its worker comes from a data URL, since one from its blob would
 * be no secure context, and so have no WebGPU.
 * @type {Spawn}
 */
export function spawnSandbox(port, site, fail) {
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.style.setProperty("display", "none", "important");
  frame.title = "Python's sandbox";
  frame.srcdoc = `<script>${FRAME_SCRIPT}</script>`;
  const blocked = `Could not start the sandbox. ${BLOCKED}`;
  const script = `onmessage = ({ data, ports: [port] }) => import((${link})(data, {})).then(
    ({ serve }) => serve(port, true),
    (error) => port.postMessage({ method: "crash", args: [${JSON.stringify(blocked)} + " " + error] }));`;
  const sources = site.then((files) => gather(ENTRY, (path) => files.read(path)));
  sources.catch((error) => fail(error.message));

  const ended = new AbortController();
  let spoken = false;
  // A script that a policy blocks says nothing. A frame loads again only when something has moved or led it away.
  frame.onload = () => {
    setTimeout(() => spoken || fail(blocked), FRAME_WAIT_MS);
    frame.onload = () => fail("The page replaced Python's sandbox.");
  };
  const listen = (/** @type {MessageEvent} */ { source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data === "failed") fail(blocked);
    const url = `data:text/javascript,${encodeURIComponent(script)}`;
    if (!spoken)
      sources.then(
        (modules) => frame.contentWindow?.postMessage([url, modules], "*", [port]),
        () => {},
      );
    spoken = true;
  };
  addEventListener("message", listen, { signal: ended.signal });
  document.documentElement.append(frame);
  return () => {
    ended.abort();
    frame.remove();
  };
}
