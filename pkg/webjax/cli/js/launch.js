// Runs a job in a new worker, for any page that is served beside runtime/, pyodide/ and image.bin.

/**
 * @param {import("./boot.js").Job} job
 * @param {(event: import("./boot.js").RunEvent) => void} onEvent
 * @returns {() => void} Stops the run.
 */
export function launch(job, onEvent) {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => onEvent(data);
  worker.onerror = (event) => {
    event.preventDefault();
    onEvent({ type: "failure", message: `the worker failed: ${event.message ?? "it could not be loaded"}` });
  };
  worker.postMessage(job);
  return () => worker.terminate();
}
