// Puts the playground together.

import { CodeEditor } from "./code-editor.js";
import { setUpDevices } from "./devices.js";
import { byId } from "./dom.js";
import { Files } from "./files.js";
import { Inspector } from "./inspector.js";
import { setUpMenus } from "./menus.js";
import { keepOffline } from "./offline.js";
import { Python } from "./python.js";
import { FILENAME, Runner } from "./runner.js";
import { Screen } from "./screen.js";
import { loadSettings, saveSettings } from "./settings.js";
import { showTab } from "./tabs.js";
import { Workspace } from "./workspace.js";

/** How long live mode waits after a key: longer for code that looks half typed. */
const PAUSE_MS = { whole: 350, broken: 1200 };

const live = /** @type {HTMLInputElement} */ (byId("live"));
const title = /** @type {HTMLInputElement} */ (byId("title"));
const goToLine = (/** @type {number} */ line) => editor.goToLine(line);

const workspace = new Workspace(opened);
const editor = new CodeEditor(byId("editor"), edited, run);
const python = new Python();
const inspector = new Inspector({ filename: FILENAME, goToLine });
const runner = new Runner({ python, editor, inspector, screen: new Screen(goToLine) });
const files = new Files({ workspace, python, editor });
let pause = 0;

/** @param {import("./workspace.js").Program} program */
function opened(program) {
  editor.open(program.code);
  title.value = program.title;
  document.title = `${program.title} · webjax playground`;
  byId("sandboxed").hidden = !program.sandbox;
  files.draw();
  showTab("output");
  restart(program.autorun);
}

/** @param {boolean} andRun Never for a draft that is just opened: one that crashed the tab would do so for ever. */
function restart(andRun) {
  clearTimeout(pause);
  void runner.prepare(workspace.current);
  if (andRun && !workspace.current.held) void runner.run(workspace.current, false);
}

/** @param {string} code */
function edited(code) {
  workspace.edit({ code });
  runSoon();
}

function runSoon() {
  clearTimeout(pause);
  if (!live.checked || workspace.current.held) return;
  pause = window.setTimeout(
    () => runner.run(workspace.current, true),
    editor.looksWhole() ? PAUSE_MS.whole : PAUSE_MS.broken,
  );
}

function run() {
  clearTimeout(pause);
  workspace.current.held = false;
  if (!byId("files").hidden) showTab("output");
  void runner.run(workspace.current, false);
}

byId("run").onclick = run;
byId("stop").onclick = () => {
  if (byId("stop").ariaDisabled === "true") return;
  clearTimeout(pause);
  runner.stop();
};
title.oninput = () => workspace.edit({ title: title.value });
live.checked = loadSettings().live === true;
live.onchange = () => {
  saveSettings({ live: live.checked });
  runSoon();
};
addEventListener(
  "keydown",
  (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || event.shiftKey || !["Enter", "s"].includes(event.key))
      return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "s") workspace.download();
    else if (!event.repeat) run();
  },
  true,
);
if (/Mac|iPhone|iPad/.test(navigator.userAgent)) byId("run").children[1].textContent = "⌘ ↵";

python.addEventListener("restart", () => inspector.forgetPython());
// The offline copy waits, so as not to take bandwidth from the first run.
python.addEventListener("started", () => void keepOffline(), { once: true });
setUpDevices(python, () => restart(live.checked));
setUpMenus(workspace);
await workspace.follow();
