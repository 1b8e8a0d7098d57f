// Editing classes, exporting, and help.

import { dialog, showDialog } from "./dialog.js";
import { NONE, button, el, number, toast } from "./dom.js";
import { call, change, state } from "./server.js";

export const classView = (name) => `class/${encodeURIComponent(name)}`;

function askName(title, advice, value, submit, ...more) {
  const input = el("input", { value, required: true, maxLength: 200, ariaLabel: "Name", autocomplete: "off" });
  const [fault, names] = [el("p.error", { role: "alert" }), state.classes.filter(({ name }) => name !== NONE)];
  if (value) input.setAttribute("list", "names");
  const onsubmit = (event) => {
    event.preventDefault();
    change("classes", submit(input.value), () => closed(input.value), (message) => (fault.textContent = message));
  };
  showDialog("", title, el("form", { onsubmit }, el("p.quiet", {}, advice), input,
    el("datalist", { id: "names" }, names.map(({ name }) => el("option", { value: name }))), fault,
    el(".tools", {}, ...more, el(".gap"), el("button.primary", {}, "Save"))));
  input.select();

  function closed(typed) {
    dialog.close();
    toast(`Saved: ${state.undo?.words ?? "no change"}`);
    const now = state.classes.find(({ name }) => name.toLowerCase() === typed.trim().toLowerCase());
    if (value && now) location.hash = classView(now.name);
  }
}

export const addClass = () =>
  askName("Add a class", "The model suggests it once a picture has this label.", "", (name) => ({ do: "add", name }));

export function renameClass(name) {
  const remove = button("", "Remove the class", "", () => change("classes", { do: "remove", name }, () => {
    dialog.close();
    toast(`Removed ${name}. Its pictures are unlabelled.`);
  }));
  askName(`Rename ${name}`, "Give it another class's name to merge the two. Either can be undone.", name,
    (to) => ({ do: "rename", name, to }), remove);
}

export function exportAll() {
  const choice = (value, words, checked) =>
    el("label", {}, el("input", { type: "radio", name: "folders", value, checked }), words);
  const [result, start] = [el(".result", { role: "status" }), el("button.primary", {}, "Export")];
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    result.replaceChildren(el("p.quiet", {}, "Exporting…"));
    try {
      const { folder, files, notes } = await call("export", { folders: event.target.folders.value });
      result.replaceChildren(el("p", {}, `Wrote ${files.join(", ")} to `, el("code", {}, folder)),
        ...notes.map((note) => el("p.quiet", {}, note)));
    } catch (error) {
      result.replaceChildren(el("p.error", {}, error.message));
    }
    start.disabled = false;
  };
  showDialog("", "Export", el("form", { onsubmit },
    el("p", {}, "A table of every picture, a saved classifier and class folders go to a new folder in ",
      el("code", {}, state.out), ". The table says which labels are yours, and which the model's."),
    state.waiting > 0 && el("p.error", {}, `${number(state.waiting)} pictures are not read yet, and would get no label.`),
    el("fieldset", {}, el("legend", {}, "Copy into class folders"),
      choice("all", "every picture", true), choice("person", `only the ${number(state.labelled)} that you labelled`),
      choice("none", "nothing")),
    result,
    el(".tools", {}, el("a", { href: "labels.csv", download: "labels.csv" }, "Download only the table"), el(".gap"), start)));
}

const KEYS = [
  ["1 … 9, 0", "Give that class"], ["/", "Type a class, or a new one. Esc stops typing"], ["N", "None of these"],
  ["Enter", "Accept the suggestion, or the selection"], ["S", "Skip"], ["O", "Look closer"], ["U", "Undo"],
  ["Arrows, Space", "Move and select. With Shift, select a run"], ["V, A", "Select those on the screen, or all"],
  ["G, Q, K, M", "Groups, questions, random check, mislabelled"], ["[ and ]", "The class before, or after"],
  ["+, F2", "Add a class; rename or merge this one"], ["E", "Export"],
];

export const help = () => showDialog("", "Keys and help",
  el("p", {}, "Name a few groups, answer questions until the suggestions are good, then accept each class's in bulk."),
  el("dl.keys", {}, KEYS.flatMap(([key, words]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, words)])),
  el("p.quiet", {}, "Each label is saved at once, in ", el("code", {}, state.journal), "."));
