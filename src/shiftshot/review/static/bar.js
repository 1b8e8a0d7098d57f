// The bar of classes under every view. It labels whatever the view has selected.

import { NONE, button, byId, shown } from "./dom.js";
import { state } from "./server.js";

const DIGITS = [..."1234567890"];
const MOST_CHIPS = 40;
const typed = byId("typed");
let view = null;
let choices = [];
let active = 0;

const names = () => state.classes.map(({ name }) => name).filter((name) => name !== NONE);

// A class that is named for a digit gets that key. The first of the others get the rest.
export function keys() {
  const free = DIGITS.filter((digit) => !names().includes(digit));
  const pairs = names().map((name) => [name, DIGITS.includes(name) ? name : free.shift()]);
  return new Map([...pairs, [NONE, "N"]]);
}

function matching(text) {
  if (!text) return [...names().slice(0, MOST_CHIPS), NONE].map((name) => ({ name }));
  const wanted = text.toLowerCase();
  const rank = (name) => (name.toLowerCase() === wanted ? -1 : name.toLowerCase().indexOf(wanted));
  const found = names().filter((name) => name.toLowerCase().includes(wanted));
  found.sort((a, b) => rank(a) - rank(b));
  const chips = found.slice(0, MOST_CHIPS).map((name) => ({ name }));
  if (found.length && rank(found[0]) < 0) return chips;
  const starting = chips.filter(({ name }) => rank(name) === 0).length;
  return chips.toSpliced(starting, 0, { name: text, new: true });
}

export function draw(current = view) {
  view = current;
  byId("bar").hidden = !view?.selected;
  if (!view?.selected) return;
  const [text, key, disabled] = [typed.value.trim(), keys(), !view.selected().length];
  const focused = [...byId("chips").children].indexOf(document.activeElement);
  choices = matching(text);
  byId("chips").replaceChildren(...choices.map((choice, place) => {
    const isActive = text && place === active;
    const words = choice.new ? `New class: ${choice.name}` : shown(choice.name);
    const hint = text ? isActive && "Enter" : key.get(choice.name);
    return button(isActive ? ".chip.primary" : ".chip", words, hint, () => choose(choice), { disabled });
  }));
  byId("chips").children[focused]?.focus();
}

export function choose({ name, new: isNew = false }) {
  if (!view?.selected?.().length) return;
  view.label(name, { new: isNew }, () => {
    typed.value = "";
    if (!view.keepsTyping) typed.blur();
    draw();
  });
}

export const focus = () => typed.focus();

export function onKey({ key }) {
  const [name] = [...keys()].find(([, own]) => own?.toLowerCase() === key) ?? [];
  if (name) choose({ name });
  else if (key === "/") focus();
  return Boolean(name) || key === "/";
}

typed.oninput = () => {
  active = 0;
  draw();
};

typed.onkeydown = (event) => {
  const text = typed.value.trim();
  if (event.isComposing) return;
  if (event.key === "Enter" && text) choose(choices[active]);
  else if (event.key === "Escape") {
    typed.value = "";
    typed.blur();
  } else if (text && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    active = (active + choices.length + (event.key === "ArrowDown" ? 1 : -1)) % choices.length;
  } else return;
  event.preventDefault();
  event.stopPropagation();
  draw();
};
