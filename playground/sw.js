// Answers from the offline copy that offline.js makes. Each visit first asks the server which build is current, and
// drops the copy of any other: so a page is never stale while there is a network, and never a mixture of two builds.

const worker = /** @type {any} */ (self);
const SCOPE = worker.registration.scope;
const PREFIX = `webjax-playground ${SCOPE} `;
const PATIENCE_MS = 3000;

async function copies() {
  return (await caches.keys()).filter((name) => name.startsWith(PREFIX));
}

/** @param {string} visitor the id of the page that is loading */
async function dropOldBuilds(visitor) {
  let site;
  try {
    // A slow server on this computer is a developer's, and worth waiting for.
    const local = ["127.0.0.1", "localhost"].includes(location.hostname);
    const signal = local ? null : AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(`${SCOPE}files.json`, { cache: "no-store", signal });
    site = response.status === 404 ? { live: true } : await response.json();
  } catch {
    return;
  }
  const old = (await copies()).filter((name) => site.live || name !== PREFIX + site.build);
  await Promise.all(old.map((name) => caches.delete(name)));
  for (const client of old.length ? await worker.clients.matchAll() : []) {
    if (client.id !== visitor) client.postMessage("replaced");
  }
}

/**
 * @param {Request} request
 * @param {string} visitor
 */
async function answer(request, visitor) {
  const path = request.url.slice(SCOPE.length).replace(/[?#].*/s, "") || "index.html";
  if (request.destination === "document" && path === "index.html") await dropOldBuilds(visitor);
  for (const cacheName of await copies()) {
    const found = await caches.match(SCOPE + path, { cacheName, ignoreVary: true });
    if (found) return found;
  }
  // The browser's own cache may hold files of the build before.
  return fetch(request, { cache: "no-cache" });
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (/** @type {any} */ event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  const { method, url } = event.request;
  if (method === "GET" && url.startsWith(SCOPE) && url !== `${SCOPE}files.json`) {
    event.respondWith(answer(event.request, event.resultingClientId));
  }
});
