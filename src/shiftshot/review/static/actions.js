// What a person can do to the labels, whichever view is open.
//
// A view has `target()`, the pictures that a class would go to now; `main()`, what Enter does while
// no name is typed; `labelled(pictures)`, which moves on at once; and `load()`.

import { pictures, shown } from "./parts.js";
import { act, unsaved, withUnsaved } from "./server.js";
import { NONE, say, ui, update } from "./ui.js";

const KEYS = [..."1234567890"];

export const current = () => ui.large ?? ui.view;

// Also those that are still on their way to the server, with the keys that it will give them.
export function classes() {
  const known = ui.state.classes.filter(({ name }) => name !== NONE);
  for (const { body } of unsaved()) {
    const name = body.new ? body.answers[0][1] : body.do === "add" ? body.name : null;
    if (name === null || known.some((other) => other.name === name)) continue;
    const key = (KEYS.includes(name) ? [name] : KEYS).find((free) => !known.some((other) => other.key === free));
    known.push({ name, key: key ?? "", labelled: 0, suggested: 0 });
  }
  return known;
}

// `labelOf` gives each picture's label, or null to take it away.
export function label(labelOf, isNew = false) {
  const view = current();
  const chosen = view.target();
  if (!chosen.length) return say("Select some pictures first.", true);
  const answers = chosen.map((picture) =>
    [picture.id, labelOf(picture), picture.label, picture.guesses[0]?.[0] ?? null]);
  const how = ui.view.how ?? "chosen";
  const saved = ({ refused }) => {
    const names = new Set(answers.map(([, name]) => name));
    const [name] = names;
    const count = pictures(answers.length);
    if (refused.length) say(`Left alone, as another tab or program has changed them: ${pictures(refused.length)}.`, true);
    else if (name === null) say(how === "checked" ? "Skipped." : `Took the label from ${count}.`);
    else say(`Saved ${count}${names.size > 1 ? "" : ` as ${shown(name)}`}.`);
    if (refused.length) ui.view.load();
  };
  act("label", { answers, how, new: isNew }, saved, (message) => {
    say(`Not saved. ${message}`, true);
    ui.view.load();
  });
  chosen.forEach((picture, place) => (picture.label = answers[place][1]));
  view.labelled(chosen);
  document.activeElement.id === "typed" && document.activeElement.blur();
  update({ typed: "", completion: -1 });
}

export function step(direction) {
  act("edit", { do: direction }, ({ words, first }) => {
    say(`${direction === "undo" ? "Undone" : "Done again"}: ${words}.`);
    // With more actions on their way, the person has moved on from the picture that was undone.
    ui.view.load(unsaved().length ? null : withUnsaved(first)[0]);
  });
  update();
}

export function edit(body, words, then, failed) {
  act("edit", body, () => {
    say(words);
    then?.();
  }, failed);
  update();
}

// Enter, where the target's own suggestions are to be taken.
export function acceptance(chosen) {
  const guesses = new Set(chosen.map((picture) => picture.guesses[0]?.[0]));
  if (!chosen.length || guesses.has(undefined)) return null;
  const [name] = guesses;
  const run = () => label((picture) => picture.guesses[0][0]);
  if (guesses.size > 1) return { words: `Accept ${chosen.length} suggestions`, run };
  return { words: chosen.length > 1 ? `Label ${chosen.length} as` : "Label as", name, run,
    chance: chosen.length > 1 ? null : chosen[0].guesses[0][1] };
}
