// The Profile tab: each program's share of the device's time, and on a GPU each kernel's.

import { button, element, formatSeconds } from "./dom.js";

/** @import { Recorded } from "./inspector.js" */

const cell = (/** @type {(string | Node)[]} */ ...content) => element("td", {}, ...content);
const time = (/** @type {number | null} */ seconds) => (seconds === null ? "–" : formatSeconds(seconds));

/**
 * @param {Recorded[]} programs slowest first
 * @param {number} unlisted the calls of other programs
 * @param {(line: number) => void} goToLine
 */
export function profileOf(programs, unlisted, goToLine) {
  const total = programs.reduce((sum, { seconds }) => sum + (seconds ?? 0), 0);
  const calls = programs.reduce((sum, program) => sum + program.calls, unlisted);
  const share = (/** @type {number | null} */ seconds) => {
    const fraction = total && (seconds ?? 0) / total;
    const bar = element("span", { className: "share" });
    bar.style.setProperty("--share", `${100 * fraction}%`);
    return cell(bar, `${Math.round(100 * fraction)}%`);
  };
  const bodies = programs.map(({ name, inputs, calls, seconds, kernels, jitted }) => {
    const title = element("th", { scope: "row", title: inputs }, name);
    const each = seconds === null ? null : seconds / calls;
    const rows = (jitted ? kernels : []).map((kernel) => {
      const { line } = kernel;
      const link = line ? [button(`line ${line}`, () => goToLine(line))] : [];
      const head = element("th", { scope: "row" }, element("span", {}, kernel.name), ...link);
      const cells = [cell(), cell(time(kernel.seconds / calls)), cell(time(kernel.seconds)), share(kernel.seconds)];
      return element("tr", { className: "kernel" }, head, ...cells);
    });
    const cells = [cell(calls.toLocaleString("en")), cell(time(each)), cell(time(seconds)), share(seconds)];
    return element("tbody", {}, element("tr", {}, title, ...cells), ...rows);
  });
  const columns = ["Program", "Calls", "Each", "Total", "Share"].map((text) => element("th", { scope: "col" }, text));
  const devices = [...new Set(programs.map(({ device }) => device))];
  const notes = [
    devices.includes("webgpu")
      ? "GPU times are estimates, from a few timed calls of each program."
      : "Calls are timed whole by the browser's coarse clock, and quick ones only now and then. The webgpu device also times each kernel.",
    programs.some(({ jitted, kernels }) => jitted && kernels.length >= 12)
      ? "Only the slowest kernels are listed."
      : "",
    "Compiling and Python's own time are not counted.",
    unlisted ? `${unlisted.toLocaleString("en")} calls of further programs are not listed.` : "",
  ];
  const summary = ` on ${devices.join(" and ")}, in ${calls.toLocaleString("en")} call${calls === 1 ? "" : "s"}`;
  return [
    element("p", { className: "total" }, element("strong", {}, formatSeconds(total)), summary),
    element("table", {}, element("thead", {}, element("tr", {}, ...columns)), ...bodies),
    element("p", { className: "hint" }, notes.join(" ")),
  ];
}
