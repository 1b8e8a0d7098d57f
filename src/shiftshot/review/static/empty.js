// What a view says when it has no pictures to show.

import { button, notice, number } from "./dom.js";
import { state } from "./server.js";

export const goTo = (view) => () => (location.hash = view);

export function nothingLeft() {
  if (state.fault) return notice("The pictures could not be read", "The reason is above. Any labels are safe.");
  if (state.waiting) {
    const advice = state.content ? `${number(state.waiting)} to go. You can begin as soon as a few are ready.`
      : "Opening the model. The first time, it may have to be downloaded.";
    const box = notice("Reading the pictures", advice);
    box.classList.add("busy");
    return box;
  }
  const exporting = button(".primary", "Export", "E", () => document.getElementById("export").click());
  if (state.broken >= state.pictures) {
    return notice("None of the pictures can be read", "", button("", "See why", "B", goTo("broken")));
  }
  return notice("Every picture is labelled", "Export them, or look over the classes once more.", exporting);
}
