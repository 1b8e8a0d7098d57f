// Groups of look-alikes, to name one after another.

import { label } from "../actions.js";
import { Button, Heading, NothingLeft, Tile, html, number, source } from "../parts.js";
import { ask, withUnsaved } from "../server.js";
import { ui, update } from "../ui.js";
import { toggleLarge } from "./large.js";
import { Selection } from "./selection.js";

const SURE = 0.7; // The mean probability of a class, for it to be suggested for a whole group.

export class Groups extends Selection {
  coming = [];
  passed = new Set(); // Pictures of the groups that were named or skipped.
  skipped = new Set();
  isLoaded = false;

  constructor() {
    super();
    this.keys.PageDown = () => this.skip();
  }

  main() {
    const chosen = this.target();
    const name = chosen[0]?.guesses[0]?.[0];
    const chances = chosen.map(({ guesses: [first] }) => (first?.[0] === name ? first?.[1] ?? 0 : 0));
    if (!name || chances.reduce((a, b) => a + b) < SURE * chosen.length) return null;
    return { words: `Label ${chosen.length} as`, name, run: () => label(() => name) };
  }

  load(wanted) {
    this.passed = new Set(this.skipped);
    this.refill(wanted);
  }

  refill(wanted) {
    if (this.isAsking && !wanted) return (this.isStale = true);
    [this.isAsking, this.isStale] = [true, false];
    ask("groups", {}, (groups) => {
      [this.isAsking, this.isLoaded] = [false, true];
      this.coming = groups.map(withUnsaved);
      const undone = this.coming.find((group) => group.some(({ id }) => id === wanted?.id));
      if (undone) this.show(undone);
      else if (!this.pictures.length || this.isPassed(this.pictures)) this.show(this.open()[0] ?? []);
      if (this.isStale) this.refill();
    });
  }

  isPassed = (group) => group.some(({ id, label }) => label !== null || this.passed.has(id));
  open = () => this.coming.filter((group) => !this.isPassed(group));

  show(group) {
    [this.pictures, this.cursor, ui.large] = [group, -1, null];
    for (const { id } of this.open()[1] ?? []) new Image().src = source(id, "small");
    this.selectAll();
  }

  labelled() {
    if (ui.large) return;
    this.pictures.forEach(({ id }) => this.passed.add(id));
    if (this.open().length) this.show(this.open()[0]);
    this.refill();
  }

  skip() {
    this.pictures.forEach(({ id }) => this.skipped.add(id));
    ui.large = null;
    this.labelled();
    update();
  }

  onState(earlier) {
    if (`${earlier.learned} ${earlier.groups}` !== `${ui.state.learned} ${ui.state.groups}`) this.refill();
  }

  draw() {
    if (!this.pictures.length) return this.isLoaded ? html`<${NothingLeft} title="No group is left to name" />` : null;
    const words = `Click any that do not belong, then name the rest. Groups left: ${number(Math.max(1, this.open().length))}.`;
    return html`<${Heading} title="What are these?" words=${words}>
        <${Button} keys="+" onClick=${toggleLarge}>Look closer<//>
        <${Button} id="skip" keys="PgDn" onClick=${() => this.skip()}>Skip<//>
      <//>
      <div class="group" role="listbox" aria-multiselectable="true" aria-label="The group">
        ${this.pictures.map((picture, place) => html`<${Tile} ...${this.tile(picture, place)} />`)}
      </div>`;
  }
}
