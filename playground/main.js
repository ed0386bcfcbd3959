// Runs the training example in a worker, and shows what it prints as text and as loss curves.

import { drawChart } from "./chart.js";

/** @type {typeof import("../pkg/webjax/cli/js/launch.js")} The server puts that folder at runtime/. */
const { launch } = await import(new URL("runtime/launch.js", import.meta.url).href);

const EXAMPLE = "examples/mnist.py";
const LOSS_LINE = /^(\w+) step +(\d+)\/(\d+) +loss (\d+\.\d+)$/;
const ACCURACY_LINE = /^(\w+) held-out accuracy (\S+)/;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const [button, status, output, chart, legend] = ["run", "status", "output", "chart", "legend"].map(byId);
const device = /** @type {HTMLSelectElement} */ (byId("device"));

/** @type {Map<string, import("./chart.js").Curve>} */
const curves = new Map();
let unfinishedLine = "";
/** @type {(() => void) | null} */
let stopWorker = null;

function start() {
  curves.clear();
  unfinishedLine = "";
  output.replaceChildren();
  drawCurves();
  const script = `/${EXAMPLE}`;
  const job = { script, args: [], device: device.value, cwd: "/examples", env: {}, folders: [], reportBytecode: false };
  stopWorker = launch(job, handle);
  showState("starting", "Starting Python…");
}

/**
 * @param {"done" | "failed" | "stopped"} state
 * @param {string} message
 */
function finish(state, message) {
  stopWorker?.();
  stopWorker = null;
  showState(state, message);
}

/**
 * @param {string} state
 * @param {string} message
 */
function showState(state, message) {
  status.dataset.state = state;
  if (status.textContent !== message) status.textContent = message; // A screen reader speaks at each change.
  button.textContent = stopWorker ? "Stop" : "Run";
  device.disabled = stopWorker !== null;
}

/** @param {import("../pkg/webjax/cli/js/boot.js").RunEvent} event */
function handle(event) {
  if (event.type === "stdout") {
    showState("running", `Training on ${device.value}…`);
    print(event.text, "stdout");
    const lines = (unfinishedLine + event.text).split("\n");
    unfinishedLine = lines.pop() ?? "";
    lines.forEach(readProgress);
    drawCurves();
  } else if (event.type === "stderr") {
    print(event.text, "stderr");
  } else if (event.type === "failure") {
    print(`${event.message}\n`, "stderr");
    finish("failed", "Python could not run. The output says why.");
  } else if (event.type === "exit") {
    if (event.status === 0) finish("done", `Finished on ${device.value}`);
    else finish("failed", "The program failed. The output says why.");
  }
}

/**
 * @param {string} text
 * @param {"stdout" | "stderr"} stream
 */
function print(text, stream) {
  const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 24;
  output.append(textElement("span", stream, text));
  if (atEnd) output.scrollTop = output.scrollHeight;
}

/** @param {string} line */
function readProgress(line) {
  const loss = LOSS_LINE.exec(line);
  if (loss) {
    const [, name, step, steps, value] = loss;
    const curve = curves.get(name) ?? { steps: Number(steps), points: [] };
    curve.points.push([Number(step), Number(value)]);
    curves.set(name, curve);
  }
  const [, name, accuracy] = ACCURACY_LINE.exec(line) ?? [];
  const curve = curves.get(name);
  if (curve) curve.accuracy = accuracy;
}

function drawCurves() {
  drawChart(chart, [...curves.values()]);
  legend.replaceChildren(
    ...[...curves].map(([name, { accuracy }], i) =>
      textElement("li", `series-${i}`, name.toUpperCase() + (accuracy ? `: ${accuracy} of unseen digits right` : "")),
    ),
  );
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {string} textContent
 */
function textElement(tag, className, textContent) {
  return Object.assign(document.createElement(tag), { className, textContent });
}

async function describeAdapter() {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return "This browser has no WebGPU adapter. The wasm device works without one.";
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  const name = description || `${vendor} ${architecture}`.trim() || "unnamed";
  return `WebGPU adapter: ${name}${isFallbackAdapter ? " (software)" : ""}`;
}

const requestedDevice = new URLSearchParams(location.search).get("device");
if ([...device.options].some(({ value }) => value === requestedDevice)) device.value = `${requestedDevice}`;
button.addEventListener("click", () => (stopWorker ? finish("stopped", "Stopped") : start()));
new ResizeObserver(drawCurves).observe(chart);
start();
byId("adapter").textContent = await describeAdapter();
byId("source").textContent = await (await fetch(EXAMPLE)).text();
