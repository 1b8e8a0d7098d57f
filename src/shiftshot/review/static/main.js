// Which view is shown, and the keys that work everywhere.

import { Ask } from "./ask.js";
import * as bar from "./bar.js";
import { dialog } from "./dialog.js";
import { addClass, classView, exportAll, help } from "./dialogs.js";
import { byId, toast } from "./dom.js";
import { Groups } from "./groups.js";
import { asPicture, change, onState, poll, state } from "./server.js";
import { Broken, ClassSheet, Suspects } from "./sheets.js";
import * as sidebar from "./sidebar.js";

const MAKERS = { groups: () => new Groups(), questions: () => new Ask(false), check: () => new Ask(true),
  mislabelled: () => new Suspects(), broken: () => new Broken() };
const classViews = () => state.classes.map(({ name }) => `#${classView(name)}`);
let view = null;
let isLoading = false;

async function loading(work) {
  isLoading = true;
  try {
    await work();
  } finally {
    isLoading = false;
  }
  bar.draw(view);
}

async function route() {
  const { name } = state.classes[classViews().indexOf(location.hash)] ?? {};
  const wanted = location.hash.slice(1);
  if (!name && !Object.hasOwn(MAKERS, wanted)) {
    const canAsk = state.classes.filter(({ labelled }) => labelled).length > 1;
    return location.replace(canAsk ? "#questions" : "#groups");
  }
  document.activeElement.blur();
  view = name ? new ClassSheet(name) : MAKERS[wanted]();
  byId("view").replaceChildren(view.element);
  sidebar.draw();
  bar.draw(view);
  await loading(() => view.load());
}

function undo() {
  if (!state.undo) return;
  const { number, words } = state.undo;
  change("undo", { number }, ({ first }) => {
    toast(`Undone: ${words}`);
    return loading(() => view.load(first.map(asPicture)[0], false));
  });
}

function turn(step) {
  const all = classViews();
  location.hash = all.at((Math.max(all.indexOf(location.hash), step > 0 ? -1 : 0) + step) % all.length);
}

const KEYS = { u: undo, e: exportAll, "?": help, "+": addClass, "[": () => turn(-1), "]": () => turn(1) };
for (const [name, [, key]] of Object.entries(sidebar.VIEWS)) KEYS[key.toLowerCase()] = () => (location.hash = name);

document.addEventListener("keydown", (event) => {
  const { target, shiftKey } = event;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (!view || dialog.open || (target.matches("input") && (target.value || !isCommand))) return;
  // A button that the keyboard reached keeps its own keys. One that was only clicked does not.
  if (["Enter", " "].includes(key) && target.matches("a, button") && !wasClicked) return;
  if (key === "Tab") wasClicked = false;
  if (event.repeat && !/^(Arrow|Page)/.test(key)) return;
  if (isCommand && key !== "z" && key !== "a") return;
  const everywhere = isCommand && key === "z" ? undo : KEYS[key];
  everywhere?.();
  if (everywhere || view.onKey({ key, shiftKey }) || bar.onKey({ key })) event.preventDefault();
});
let wasClicked = false;
document.addEventListener("pointerdown", () => (wasClicked = true));

onState(async (earlier) => {
  const hasGone = view instanceof ClassSheet && !state.classes.some(({ name }) => name === view.name);
  if (!view || hasGone) return route();
  sidebar.draw();
  bar.draw();
  if (!isLoading) await loading(() => view.onState(earlier));
});
for (const [id, act] of Object.entries({ undo, export: exportAll, help, add: addClass })) {
  byId(id).onclick = () => state && act();
}
addEventListener("hashchange", () => state && route());
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, true));
poll();
