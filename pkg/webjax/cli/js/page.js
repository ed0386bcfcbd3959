// The page of the chromium host. It passes the run's events to chromium.py.

import { launch } from "./launch.js";

/** @type {(batch: string) => Promise<void>} */
const reportToHost = Reflect.get(globalThis, "reportToHost");
const MAX_BATCH_LENGTH = 8 << 20;

/** @type {string[]} */
const waiting = [];
let sending = false;

/** A call to the host takes a millisecond or so. What arrives meanwhile goes together in the next one. */
async function send() {
  sending = true;
  while (waiting.length) {
    let count = 0;
    for (let length = 0; count < waiting.length && length < MAX_BATCH_LENGTH; count++) length += waiting[count].length;
    await reportToHost(`[${waiting.splice(0, count).join(",")}]`);
  }
  sending = false;
}

launch(await (await fetch("job.json")).json(), (event) => {
  waiting.push(JSON.stringify(event));
  if (!sending) void send();
});
