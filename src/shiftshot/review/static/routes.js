// Which view is shown.

import { open } from "./dialogs.js";
import { classView } from "./parts.js";
import { ui, update } from "./ui.js";
import { Broken } from "./views/broken.js";
import { Groups } from "./views/groups.js";
import { Check, Questions } from "./views/single.js";
import { ClassSheet, Search, Suspects, Unusual } from "./views/sheets.js";

const VIEWS = { groups: Groups, questions: Questions, check: Check, mislabelled: Suspects, broken: Broken,
  search: Search, unusual: Unusual };
const classViews = () => ui.state.classes.map(({ name }) => classView(name));
let shownHash = null;

export function route() {
  const { name } = ui.state.classes[classViews().indexOf(location.hash)] ?? {};
  const wanted = location.hash.slice(1);
  if (name === undefined && !Object.hasOwn(VIEWS, wanted)) {
    const { view } = ui.state.advice;
    const first = ui.state.inspecting ? "unusual" : view === "wait" ? "groups" : "questions";
    history.replaceState(null, "", `#${Object.hasOwn(VIEWS, view) ? view : first}`);
    return route();
  }
  if (location.hash === shownHash) return update();
  shownHash = location.hash;
  const view = name === undefined ? new VIEWS[wanted]() : new ClassSheet(name);
  update({ view, large: null, showsClasses: false });
  view.load();
}

// At once, since the browser's own event would come after a key that was typed ahead.
export function go(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  route();
}

export function turnClass(direction) {
  const all = classViews();
  go(all.at((Math.max(all.indexOf(location.hash), direction > 0 ? -1 : 0) + direction) % all.length));
}

export function followAdvice() {
  const { view } = ui.state.advice;
  if (view === "export") open("export");
  else if (view !== "wait") go(`#${view}`);
}
