// The header and the sidebar: where things stand, and where to go.

import { classView } from "./dialogs.js";
import { byId, el, number, percent, shown } from "./dom.js";
import { state } from "./server.js";

export const VIEWS = { groups: ["Groups", "G"], questions: ["Questions", "Q"], check: ["Random check", "K"],
  mislabelled: ["Perhaps mislabelled", "M"], broken: ["Broken", "B"] };

function links(id, entries) {
  const nav = byId(id);
  const words = JSON.stringify([location.hash, entries]);
  if (nav.drawn === words) return;
  const focused = nav.contains(document.activeElement) && document.activeElement.hash;
  nav.drawn = words;
  nav.replaceChildren(...entries.map(([view, text, count, more, key]) =>
    el("a", { href: `#${view}`, ariaCurrent: location.hash === `#${view}` ? "page" : null },
      el("span", { title: text }, text), count && el("b", {}, count), more && el("small", { title: "Suggested" }, more),
      key && el("kbd", { ariaHidden: "true" }, key))));
  [...nav.children].find((link) => link.hash === focused)?.focus();
}

export function draw() {
  document.title = `${state.name} · shiftshot`;
  byId("name").textContent = state.name;
  byId("count").textContent = `${number(state.labelled)} of ${number(state.pictures)} labelled`;
  byId("labelled").value = state.labelled / state.pictures;
  byId("reading").textContent = state.waiting && !state.fault ? `Reading: ${number(state.waiting)} to go` : "";
  Object.assign(byId("undo"), { disabled: !state.undo, title: state.undo ? `Undo: ${state.undo.words}` : "" });

  const counts = { mislabelled: state.suspects, broken: state.broken };
  links("views", Object.entries(VIEWS).filter(([view]) => view !== "broken" || state.broken)
    .map(([view, [text, key]]) => [view, text, counts[view] ? number(counts[view]) : "", "", key]));
  links("classes", state.classes.map(({ name, labelled, suggested }) =>
    [classView(name), shown(name), number(labelled), suggested ? `+${number(suggested)}` : " "]));

  const { suggestions, sample } = state;
  const fact = (title, words) => el("", {}, el("dt", {}, title), el("dd", {}, words));
  byId("record").replaceChildren(
    fact("Suggestions that you agreed with", suggestions.of ? `${number(suggestions.right)} of ${number(suggestions.of)}` : "None seen yet"),
    fact("Accuracy of the whole collection", sample.interval
      ? `${percent(sample.accuracy)} (${sample.interval.map(percent).join(" to ")})` : "Needs a random check"),
  );
}
