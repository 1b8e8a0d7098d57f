// One picture, large, beside what explains the model's answer.

import { showDialog } from "./dialog.js";
import { el, image, percent, shown } from "./dom.js";
import { call, state } from "./server.js";

export async function openPicture(id) {
  const { row, name, broken, guesses, nearest } = await call("picture", { number: id });
  const section = (title, ...content) => el("section", {}, el("h3", {}, title), ...content);
  const figure = (other, kind, caption) =>
    el("figure", {}, image(other, kind), caption && el("figcaption", {}, caption));
  const chances = guesses.map(([label, chance]) =>
    el(".chance", {}, el("span", {}, shown(label)), el("progress", { value: chance }), el("small", {}, percent(chance))));
  showDialog("wide", name, el(".detail", {},
    el(".stage", {}, broken ? el(".unreadable", {}, broken) : image(id, "large", name)),
    el(".beside", {},
      section("Label", el("p", {}, row[1] ? shown(row[1]) : "None yet")),
      chances.length > 0 && section("The model's guess", chances),
      nearest.length > 0 && section("Nearest examples",
        el(".figures", {}, nearest.map(([other, label]) => figure(other, "small", shown(label))))),
      state.content === "drawings" && !broken && section("What the model saw", el(".figures", {}, figure(id, "seen"))),
    )));
}
