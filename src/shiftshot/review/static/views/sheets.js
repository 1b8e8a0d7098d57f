// The views that are grids: a class, the labels in doubt, a search, and the most unusual.

import { acceptance, label } from "../actions.js";
import { open } from "../dialogs.js";
import { Button, Heading, Name, guessWords, html, number, shown } from "../parts.js";
import { NONE, ui, update } from "../ui.js";
import { Sheet } from "./sheet.js";

const labelOrGuess = ({ label, guesses }) => (label !== null ? `✓ ${shown(label)}` : guesses[0] ? guessWords(guesses[0]) : "");

export class ClassSheet extends Sheet {
  order = "sure";

  constructor(name) {
    super();
    this.name = name;
    this.tab = this.counts().suggested ? "suggested" : "labelled";
  }

  counts = () => ui.state.classes.find(({ name }) => name === this.name) ?? { labelled: 0, suggested: 0 };
  listing = () => ({ of: this.tab, text: this.name });
  stays = ({ label }) => label === (this.tab === "suggested" ? null : this.name);
  ordered = (pictures) => (this.tab === "suggested" && this.order === "doubtful" ? pictures.reverse() : pictures);
  caption = labelOrGuess;

  show(changes) {
    Object.assign(this, changes, { pictures: [], selected: new Set(), cursor: -1, isLoaded: false, isTouched: false });
    this.load();
    update();
  }

  draw() {
    const { labelled, suggested } = this.counts();
    const tab = (name, words) => html`<${Button} class="tab" aria-pressed=${this.tab === name}
      onClick=${() => this.show({ tab: name })}>${words}<//>`;
    const reorder = ({ target }) => (this.show({ order: target.value }), target.blur());
    const words = this.tab === "suggested" ? "Select those that are right, and accept them. Give the others their classes."
      : "Select any that are wrong, and give them their classes.";
    return html`<${Heading} title=${shown(this.name)} words=${words}>
        ${this.name !== NONE && html`
          <${Button} id="rename" onClick=${() => open("rename", this.name)}>Rename or merge<//>
          <${Button} id="remove" onClick=${() => open("remove", this.name)}>Remove<//>`}
      <//>
      <div class="tabs">
        <b class="again"><${Name} text=${shown(this.name)} /></b>
        ${tab("suggested", `Suggested (${number(suggested)})`)}${tab("labelled", `By you (${number(labelled)})`)}
        <label class="order quiet" hidden=${this.tab !== "suggested"}>Order <select value=${this.order} onChange=${reorder}>
          <option value="sure">surest first</option><option value="doubtful">least sure first</option></select></label>
        ${this.sizer()}
      </div>
      ${this.grid(this.tab === "suggested" ? "The model suggests no picture for this class." : "You have given no picture this class.")}`;
  }
}

// Without a selection, the picture at the cursor is the one that is labelled.
class Queue extends Sheet {
  target() {
    return this.selected.size ? super.target() : this.pictures.slice(Math.max(0, this.cursor)).slice(0, 1);
  }

  main() {
    return acceptance(this.target());
  }

  tile(picture, place) {
    return { ...super.tile(picture, place), isCursor: place === Math.max(0, this.cursor) };
  }
}

export class Suspects extends Queue {
  settled = new Set();

  listing = () => ({ of: "suspects" });
  stays = ({ id }) => !this.settled.has(id);
  caption = ({ label }) => `✓ ${shown(label)}`;
  below = ({ guesses }) => `or ${shown(guesses[0]?.[0] ?? "")}?`;
  keep = () => label((picture) => picture.label);

  load() {
    this.settled.clear();
    super.load();
  }

  labelled(chosen) {
    chosen.forEach(({ id }) => this.settled.add(id));
    super.labelled(chosen);
  }

  draw() {
    const words = "Without your label, the model gives each of these another class, and so does its nearest example.";
    return html`<${Heading} title="Perhaps mislabelled" words=${words}>
        <${Button} id="keep" keys="=" disabled=${!this.target().length} onClick=${this.keep}>Keep my label<//>${this.sizer()}
      <//>
      ${this.grid("No label is in doubt.")}`;
  }
}

export class Unusual extends Queue {
  listing = () => ({ of: "questions" });
  stays = ({ label }) => label === null;
  caption = labelOrGuess;

  draw() {
    const words = "Look closer to see where each one differs. What you mark as normal joins the examples.";
    return html`<${Heading} title="The most unusual first" words=${words}>
        <${Button} id="again" onClick=${() => this.load()}>Sort again<//>${this.sizer()}
      <//>
      ${this.grid(ui.state.waiting ? "The pictures are being read." : "Every picture has a label.")}`;
  }
}

export class Search extends Sheet {
  text = "";

  listing = () => ({ of: "named", text: this.text });
  caption = labelOrGuess;

  seek(text) {
    this.text = text;
    this.load();
  }

  draw() {
    const title = this.text ? `Files with “${this.text}” in their names` : "All the files";
    return html`<${Heading} title=${title} words="Found: ${number(this.pictures.length)}. A tick marks a label of yours.">
      ${this.sizer()}<//>${this.grid("No file has such a name.")}`;
  }
}
