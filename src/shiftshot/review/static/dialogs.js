// The dialogs: adding, renaming and removing a class, exporting, and help.

import { classes, edit } from "./actions.js";
import { Button, classView, html, pictures } from "./parts.js";
import { go } from "./routes.js";
import { act } from "./server.js";
import { ui, update } from "./ui.js";

const HELP = [
  ["Letters", "Type a class, or a new one. Tab picks among those that fit. Start with / if the name begins with a key below."],
  ["Enter", "Do what the blue button says"],
  ["1 to 9, 0", "The class with that key"],
  [", .", "The second and third suggestions"],
  ["-", "None of these"],
  ["=", "Keep a label that is in doubt"],
  ["Delete", "Take the label away"],
  ["Arrows", "Move among pictures. In Questions, Groups and Random check, Page Down skips."],
  ["Space", "Select or deselect. Shift-click selects a range, and Ctrl+A all."],
  ["+", "Look closer, and back"],
  ["Ctrl+Z", "Undo. With Shift, redo."],
  ["[ ]", "The class before, and the next"],
  [">", "Go to what is most worth doing"],
  ["#", "Find a file by its name"],
  ["Ctrl+S", "Export"],
];

export const open = (kind, name = "") => update({ dialog: { kind, name, text: name, folders: "all" } });
const close = () => update({ dialog: null });
const change = (changes) => ui.dialog && update({ dialog: { ...ui.dialog, ...changes } });
const failed = (error) => change({ error, isBusy: false });
const tidied = (text) => text.normalize("NFC").trim().split(/\s+/).join(" ");
const nameField = (text) => html`<input aria-label="The class's name" maxlength="200" autofocus value=${text}
  onFocus=${({ target }) => target.select()} onInput=${({ target }) => change({ text: target.value })} />`;

const KINDS = {
  add: ({ text }) => ({
    title: "Add a class", body: nameField(text), button: "Add",
    run: () => edit({ do: "add", name: text }, `Added ${tidied(text)}.`, close, failed),
  }),
  rename({ name, text }) {
    const to = tidied(text);
    const isMerge = to !== name && classes().some((known) => known.name === to);
    const words = isMerge ? `Merged ${name} into ${to}.` : `Renamed ${name} to ${to}.`;
    const done = () => (close(), go(classView(to)));
    return {
      title: `Rename ${name}`, button: isMerge ? `Merge into ${to}` : "Rename",
      body: html`${nameField(text)}<p class="quiet">Another class's name merges the two.</p>`,
      run: () => (to === name ? close() : edit({ do: "rename", name, to }, words, done, failed)),
    };
  },
  remove({ name }) {
    const count = pictures(classes().find((known) => known.name === name)?.labelled ?? 0);
    return {
      title: `Remove ${name}`, button: "Remove the class",
      body: html`<p>This takes the label from ${count}. No file is deleted, and you can undo it.</p>`,
      run: () => edit({ do: "remove", name }, `Removed ${name}, and took the label from ${count}.`, close, failed),
    };
  },
  export({ folders, result }) {
    if (result) {
      return { title: "✓ Exported", button: "Done", run: close, body: html`
        <p class="success">${result.files.join(", ")} are in <code>${result.folder}</code></p>
        ${result.notes.map((note) => html`<p>${note}</p>`)}` };
    }
    const choices = { all: "All the pictures", person: "Only those that you labelled", none: "None" };
    return {
      title: "Export", button: "Export",
      run: () => act("export", { folders }, (done) => change({ result: done, isBusy: false }), failed),
      body: html`<p>This writes a table of every picture's label, and the model, to a new folder in${" "}
          <code>${ui.state.out}</code>. You can also <a href="labels.csv" download>download the table</a>.</p>
        <fieldset><legend>Copy into a folder for each class</legend>${Object.entries(choices).map(([value, words]) => html`
          <label><input type="radio" name="folders" checked=${value === folders}
            onChange=${() => change({ folders: value })} />${words}</label>`)}
        </fieldset>`,
    };
  },
  help: () => ({
    title: "Keys", button: "Close", run: close,
    body: html`<dl class="keys">${HELP.map(([keys, words]) => html`<dt><kbd>${keys}</kbd></dt><dd>${words}</dd>`)}</dl>
      <p class="quiet">Each change is saved at once, in <code>${ui.state.journal}</code>.</p>`,
  }),
};

export function Dialog() {
  if (!ui.dialog) return null;
  const { title, body, button, run } = KINDS[ui.dialog.kind](ui.dialog);
  const submit = (event) => {
    event.preventDefault();
    if (ui.dialog.isBusy) return;
    change({ isBusy: true, error: "" });
    run();
  };
  return html`<dialog ref=${(element) => void (element && !element.open && element.showModal())} onClose=${close}>
    <form onSubmit=${submit}>
      <h2>${title}</h2>${body}
      <p class="error" role="alert">${ui.dialog.error}</p>
      <div class="tools">
        <button class="primary" autofocus=${!["add", "rename"].includes(ui.dialog.kind)} aria-busy=${ui.dialog.isBusy}>
          ${ui.dialog.isBusy ? "Working…" : button}</button>
        ${run !== close && html`<${Button} onClick=${close}>Cancel<//>`}
      </div>
    </form>
  </dialog>`;
}
