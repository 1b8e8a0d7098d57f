// The one keymap. Letters always type a class's name, so no name can run a shortcut.

import { classes, current, label, step } from "./actions.js";
import { open } from "./dialogs.js";
import { SUGGESTION_KEYS, complete, give, mainAction, otherSuggestions } from "./picker.js";
import { followAdvice, turnClass } from "./routes.js";
import { NONE, ui, update } from "./ui.js";
import { toggleLarge } from "./views/large.js";

const DOUBLE_CLICK_MS = 350;
const field = () => document.getElementById("typed");
const suggestion = (rank) => () => otherSuggestions()[rank] && give(otherSuggestions()[rank][0]);

const KEYS = {
  "-": () => give(NONE),
  [SUGGESTION_KEYS[0]]: suggestion(0),
  [SUGGESTION_KEYS[1]]: suggestion(1),
  "=": () => current().keep?.(),
  Delete: () => current().target().some((picture) => picture.label !== null) && label(() => null),
  "+": toggleLarge,
  "/": () => field().focus(),
  "#": () => document.getElementById("search").focus(),
  "[": () => turnClass(-1),
  "]": () => turnClass(1),
  ">": followAdvice,
  "?": () => open("help"),
};
const COMMANDS = {
  z: ({ shiftKey }) => step(shiftKey ? "redo" : "undo"),
  y: () => step("redo"),
  a: () => current().selectAll?.(),
  s: () => open("export"),
};

// What a key does, or nothing if that is the browser's to do.
function meaning(event) {
  const { key, target } = event;
  const isTyping = target === field() || ui.typed !== "";
  const isOnControl = target.matches("a, button, select");
  if ((event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph")) {
    return !ui.typed && COMMANDS[key.toLowerCase()];
  }
  if (isOnControl && (key === "Enter" || key === " ")) return null;
  if (key === "Enter") return () => mainAction()?.run();
  if (isTyping && key === "Escape") return () => (field().blur(), update({ typed: "", completion: -1 }));
  if (ui.typed && ["Tab", "ArrowDown", "ArrowUp"].includes(key)) {
    return () => complete(key === "ArrowUp" || event.shiftKey ? -1 : 1);
  }
  if (!isTyping) {
    const keyed = classes().find((known) => known.key === key);
    const own = KEYS[key] ?? (keyed && (() => give(keyed.name))) ?? current().keys?.[key];
    if (own) return own;
  }
  const isText = ([...key].length === 1 && key !== " ") || ["Dead", "Process"].includes(key);
  if (isText || (ui.typed && [" ", "Backspace"].includes(key))) field().focus();
  return null;
}

export function listen() {
  document.addEventListener("keydown", (event) => {
    if (!ui.view || ui.dialog || event.isComposing || event.target.matches("input:not(#typed), select")) return;
    const run = meaning(event);
    if (!run) return;
    event.preventDefault();
    if (!event.repeat || /^(Arrow|Page)/.test(event.key)) run(event);
  });
  // A clicked control must not take Enter for itself.
  document.addEventListener("mousedown", (event) => {
    if (ui.dialog || !event.target.closest("button, a")) return;
    event.preventDefault();
    if (document.activeElement !== field()) document.activeElement.blur();
  });
  // The second click of a double one would act on pictures that nobody has seen.
  let [lastClick, lastWasButton] = [0, false];
  document.addEventListener("click", (event) => {
    const isSecond = event.detail > 1 && event.timeStamp - lastClick < DOUBLE_CLICK_MS;
    const isOnTile = event.target.closest(".tile") && !lastWasButton;
    lastClick = event.timeStamp;
    if (isSecond && !isOnTile) {
      event.stopPropagation();
      event.preventDefault();
    } else lastWasButton = Boolean(event.target.closest("button"));
  }, true);
}
