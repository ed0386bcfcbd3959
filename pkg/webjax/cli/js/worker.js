// The module worker that hosts Pyodide in a browser. Post it one job; it posts the run's events back.

import { runJob, warnOfRejection } from "./boot.js";

const SITE = new URL("../", import.meta.url);
const EMPTY_ZIP = "data:application/zip;base64,UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA==";

/** @param {import("./boot.js").RunEvent} event */
const report = (event) => self.postMessage(event);

/**
 * Python's file calls block, and only XMLHttpRequest can.
 * @param {string} url
 */
function read(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`${url} answered ${request.status}`);
  return new Uint8Array(request.response);
}

async function fetchImage() {
  const response = await fetch(new URL("image.bin", SITE));
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/** @param {"stdout" | "stderr"} type */
function printTo(type) {
  return (/** @type {unknown[]} */ ...values) => report({ type, text: `${values.map(String).join(" ")}\n` });
}

console.log = console.info = printTo("stdout");
console.warn = console.error = printTo("stderr");

self.onunhandledrejection = (event) => {
  event.preventDefault();
  warnOfRejection(event.reason);
};

self.onmessage = (/** @type {MessageEvent<import("./boot.js").Job>} */ { data: job }) => {
  const pyodideUrl = new URL("pyodide/", SITE).href;
  const image = fetchImage();
  const reader = { read, list: (/** @type {string} */ url) => JSON.parse(new TextDecoder().decode(read(url))) };
  void runJob(job, { pyodideUrl, pyodideIndex: pyodideUrl, emptyZip: EMPTY_ZIP, image, reader, report });
};
