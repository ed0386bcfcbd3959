// The header's menus: the examples, the drafts and the share link.

import { button, byId, element, messageOf } from "./dom.js";
import { encodeLink } from "./links.js";

/** @import { Workspace } from "./workspace.js" */

/** Mail and chat programs cut links at about this length. */
const LONG_LINK = 8000;

/** @param {Workspace} workspace */
function listDrafts(workspace) {
  const [, list, hint] = byId("drafts").children;
  const { drafts, unreadable } = workspace.drafts.list();
  const items = drafts.map((draft) => {
    const about = [
      new Date(draft.updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
      draft.sandbox && "sandboxed",
      workspace.drafts.unsaved.has(draft.id) && "not saved",
    ];
    const link = element(
      "a",
      { href: `#draft=${draft.id}`, ariaCurrent: draft.id === workspace.current.id ? "page" : null },
      element("strong", {}, draft.title || "Untitled"),
      element("span", { className: "hint" }, about.filter(Boolean).join(" · ")),
    );
    const remove = () => {
      workspace.remove(draft);
      byId("new").focus();
      listDrafts(workspace);
    };
    return element("li", {}, link, button("Delete", remove, `Delete ${draft.title}`));
  });
  list.replaceChildren(...items);
  hint.textContent = drafts.length ? "Drafts stay in this browser." : "Edit any program, and it is kept here.";
  if (unreadable) hint.append(` ${unreadable} more could not be read: damaged, or from a newer playground.`);
}

/** @param {Workspace} workspace */
async function share(workspace) {
  const field = /** @type {HTMLInputElement} */ (byId("link"));
  const hint = /** @type {Element} */ (byId("share").lastElementChild);
  field.value = hint.textContent = "";
  try {
    const { code } = workspace.current;
    field.value = `${location.origin}${location.pathname}#${await encodeLink(code)}`;
  } catch (error) {
    hint.textContent = messageOf(error);
    return;
  }
  const copy = async () => navigator.clipboard.writeText(field.value);
  const copied = await copy().then(
    () => true,
    () => false,
  );
  if (!copied) field.select();
  hint.textContent = [
    copied ? "Copied." : "Copy it from the field.",
    "The link holds the code, but not your files. Nothing is uploaded.",
    field.value.length > LONG_LINK
      ? `At ${field.value.length.toLocaleString()} characters, some apps will cut it.`
      : "",
  ].join(" ");
}

/** @param {Workspace} workspace */
export function setUpMenus(workspace) {
  for (const id of ["examples", "drafts", "share"]) {
    const menu = byId(id);
    const opener = /** @type {HTMLElement} */ (menu.previousElementSibling);
    menu.addEventListener("beforetoggle", (event) => {
      if (event.newState !== "open") return;
      menu.style.setProperty("--left", `${opener.getBoundingClientRect().left}px`);
      for (const link of menu.querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
      if (id === "drafts") listDrafts(workspace);
      if (id === "share") void share(workspace);
    });
    menu.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("a, #new, #download")) menu.hidePopover();
    });
    menu.addEventListener("focusout", ({ relatedTarget: next }) => {
      if (next instanceof Node && next !== opener && !menu.contains(next)) menu.hidePopover();
    });
  }
  byId("new").onclick = () => workspace.create({});
  byId("download").onclick = () => workspace.download();
  byId("copy").onclick = () => share(workspace);
}
