// Copies the site into the Cache API, from which sw.js serves it.

import { byId } from "./dom.js";
import { notify } from "./notices.js";

const BUILD = "__WEBJAX_BUILD__";
const SCOPE = new URL(".", import.meta.url).href;

/** @returns {Promise<{build: string, live?: boolean, files: string[]}>} */
const currentSite = async () => (await fetch(`${SCOPE}files.json`, { cache: "no-store" })).json();

async function copySite() {
  navigator.serviceWorker.onmessage = () =>
    notify("build", "info", "The playground has been updated.", { Reload: () => location.reload() });
  const site = await currentSite();
  if (site.live) {
    const registration = await navigator.serviceWorker.getRegistration(SCOPE);
    if (registration?.scope === SCOPE) await registration.unregister();
    return false;
  }
  await navigator.serviceWorker.register(`${SCOPE}sw.js`);
  if (site.build !== BUILD) return false;
  const name = `webjax-playground ${SCOPE} ${BUILD}`;
  const cache = await caches.open(name);
  const held = new Set((await cache.keys()).map(({ url }) => url));
  const wanted = site.files.filter((path) => path !== "files.json").map((path) => new URL(path, SCOPE).href);
  const missing = wanted.filter((url) => !held.has(url));
  if (!missing.length) return true;
  const copy = async () => {
    for (let url; (url = missing.pop());) {
      const response = await fetch(url, { cache: "no-cache" });
      if (!response.ok) throw new Error(`${url} answered ${response.status}`);
      // Some hosts redirect index.html, and a redirected response may not answer a navigation.
      await cache.put(url, response.redirected ? new Response(response.body, response) : response);
    }
  };
  await Promise.all([copy(), copy(), copy()]);
  if ((await currentSite()).build !== BUILD) return !(await caches.delete(name));
  await navigator.serviceWorker.ready;
  return true;
}

/** Without service workers, room or a network, the page works all the same, and the next visit tries again. */
export async function keepOffline() {
  const ready = await copySite().catch(() => false);
  byId("offline").hidden = !ready;
  byId("offline").dataset.ready = String(ready);
}
