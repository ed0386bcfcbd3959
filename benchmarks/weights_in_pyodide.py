"""The part of weights.py that runs in the browser."""

import contextlib
import io
import statistics
import sys
import time

import jax
from pyodide.code import run_js
from pyodide.ffi import run_sync
from pyodide_js import _module

from webjax import weights

# What a JavaScript library has to do at the least: get the whole file, keep it, and copy each tensor to the device.
plain = run_js("""async (url, device, cached) => {
  const cache = await caches.open("plain");
  const part = 32 << 20;  // A private window, which this is, refuses one large response.
  const parts = async () => Promise.all((await cache.matchAll()).map((response) => response.blob()));
  const file = await (cached ? new Blob(await parts()) : await fetch(url, { cache: "no-store" })).arrayBuffer();
  for (let start = 0; !cached && start < file.byteLength; start += part) {
    await cache.put(`${url}?${start}`, new Response(new Uint8Array(file).subarray(start, start + part)));
  }
  const length = new DataView(file).getUint32(0, true);
  const { __metadata__, ...tensors } = JSON.parse(new TextDecoder().decode(new Uint8Array(file, 8, length)));
  const buffers = Object.values(tensors).map(({ data_offsets: [begin, end] }) => {
    const bytes = new Uint8Array(file, 8 + length + begin, (end - begin) & ~3);
    if (!device) return bytes.slice();
    const buffer = device.createBuffer({ size: bytes.length, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST });
    device.queue.writeBuffer(buffer, 0, bytes);
    return buffer;
  });
  await device?.queue.onSubmittedWorkDone();
  for (const buffer of buffers) buffer.destroy?.();
}""")
url, rounds, (device,) = sys.argv[1], int(sys.argv[2]), jax.devices()


def ours(cached: bool) -> list[int]:
    with contextlib.redirect_stdout(io.StringIO()):
        return [x.nbytes for x in jax.block_until_ready(weights.load(url)).values()]


def theirs(cached: bool) -> None:
    run_sync(plain(url, getattr(device.executor, "device", None), cached))


before = _module.HEAPU8.length
sizes = ours(False)
growth = _module.HEAPU8.length - before
print(f"{device}: {sum(sizes) / 1e6:.0f} MB in {len(sizes)} tensors, the largest {max(sizes) / 1e6:.1f} MB")
print(f"Python's heap grew by {growth / 1e6:.1f} MB, {growth / max(sizes):.2f} times that")
seconds: dict[tuple[object, bool], list[float]] = {}
for _ in range(rounds):
    for load in (ours, theirs):
        weights.clear_cache()
        for cached in (False, True):
            start = time.perf_counter()
            load(cached)
            seconds.setdefault((load, cached), []).append(time.perf_counter() - start)
        run_sync(run_js("caches.delete('plain')"))
for cached in (False, True):
    mine, peer = (statistics.median(seconds[load, cached]) for load in (ours, theirs))
    print(f"{'cache' if cached else 'network'}: webjax {mine:.2f} s, JavaScript {peer:.2f} s, ratio {mine / peer:.2f}")
