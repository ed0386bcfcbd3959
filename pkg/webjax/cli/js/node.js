// The node host. node.py passes its settings as an argument and the image on stdin, and reads events from stdout.

import { readFileSync, readdirSync, statSync, writeSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { runJob, warnOfRejection } from "./boot.js";

const EVENT_MARK = "\x1e";
// Without these, Dawn hides shader-f16 on NVIDIA's Vulkan driver.
const DAWN_OPTIONS = ["enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia", "disable-dawn-features=timestamp_quantization"];

/**
 * @type {{job: import("./boot.js").Job, pyodideUrl: string, dawnUrl: string, mayHaveGpu: boolean,
 *   softwareDriver: string | null}}
 */
const settings = JSON.parse(process.argv[2]);

/**
 * Blocks until the event is out, because a busy script gives the event loop no turn to write it later.
 * @param {import("./boot.js").RunEvent} event
 */
function report(event) {
  const line = Buffer.from(`${EVENT_MARK}${JSON.stringify(event)}\n`);
  for (let written = 0; written < line.length; ) {
    try {
      written += writeSync(1, line, written);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") process.exit(1);
    }
  }
}

/** Gives `navigator.gpu` the computer's GPU, or SwiftShader if there is none and the user chose no driver. */
async function installWebGpu() {
  // Mesa's layer for ordering GPUs asks the display server, and complains on stderr where there is none.
  process.env.NODEVICE_SELECT ??= "1";
  const { create, globals } = await import(settings.dawnUrl);
  Object.assign(globalThis, globals);
  /** @type {GPU | null} */
  let gpu = null;
  if (settings.softwareDriver && !process.env.VK_DRIVER_FILES && !process.env.VK_ICD_FILENAMES) {
    if (settings.mayHaveGpu) gpu = create(DAWN_OPTIONS);
    if (!(await gpu?.requestAdapter({ powerPreference: "high-performance" }))) {
      process.env.VK_DRIVER_FILES = settings.softwareDriver;
      gpu = null;
    }
  }
  Object.assign(navigator, { gpu: gpu ?? create(DAWN_OPTIONS) });
}

/** @type {import("./folders.js").FolderReader} */
const reader = {
  read: (url) => new Uint8Array(readFileSync(new URL(url))),
  list(url) {
    const folder = fileURLToPath(url);
    /** @type {import("./folders.js").Listing} */
    const listing = [];
    for (const name of readdirSync(folder)) {
      try {
        const stats = statSync(join(folder, name));
        if (stats.isFile() || stats.isDirectory()) listing.push([name, stats.isFile() ? stats.size : null]);
      } catch {
        // A broken link is left out, like a socket or a device.
      }
    }
    return listing;
  },
};

process.on("unhandledRejection", warnOfRejection);
// Ctrl-C reaches the whole process group, and node.py answers it.
process.on("SIGINT", () => {});
// The timer keeps Node alive while the script waits, and ends it if node.py was killed.
const parent = process.ppid;
setInterval(() => process.ppid === parent || process.exit(1), 1000);

const { job, pyodideUrl } = settings;
const image = buffer(process.stdin).then((bytes) => new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
await installWebGpu();
await runJob(job, { pyodideUrl, pyodideIndex: fileURLToPath(pyodideUrl), emptyZip: devNull, image, reader, report });
