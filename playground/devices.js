// The device picker.

import { byId } from "./dom.js";
import { dismiss, notify } from "./notices.js";
import { loadSettings, saveSettings } from "./settings.js";

/**
 * @param {import("./python.js").Python} python
 * @param {() => void} changed
 */
export function setUpDevices(python, changed) {
  const select = /** @type {HTMLSelectElement} */ (byId("device"));
  const [gpu] = select.options;
  const known = (/** @type {string | null | undefined} */ name) =>
    [...select.options].find(({ value }) => value === name)?.value;
  const address = new URL(location.href);
  python.device = known(address.searchParams.get("device")) ?? known(loadSettings().device);
  select.value = python.device ?? "webgpu";
  select.onchange = () => {
    python.device = select.value;
    // WebGPU is the default anyway, and a stored choice would be an error on a day without an adapter.
    saveSettings({ device: select.value === "webgpu" ? undefined : select.value });
    const url = new URL(location.href);
    url.searchParams.delete("device");
    history.replaceState(null, "", url);
    changed();
  };
  python.addEventListener("started", (event) => {
    const { name, kind } = /** @type {CustomEvent<{name: string, kind: string}>} */ (event).detail;
    select.value = name;
    if (name === "webgpu") gpu.text = `WebGPU · ${kind}`;
    if (name === "webgpu" || python.device) return dismiss("device");
    notify(
      "device",
      "info",
      `Python cannot use a GPU in this browser, so programs run on the CPU, on the ${name} device.`,
    );
  });
  void Promise.resolve(navigator.gpu?.requestAdapter({ powerPreference: "high-performance" }))
    .catch(() => null)
    .then((adapter) => {
      const { vendor, architecture, device } = adapter?.info ?? {};
      const name = [vendor, architecture, device].filter(Boolean).join(" ") || "unnamed adapter";
      gpu.text = `WebGPU · ${adapter ? name : "no adapter"}`;
      gpu.disabled = !adapter;
    });
}
