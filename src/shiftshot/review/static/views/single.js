// One picture at a time: the most useful question, or a random check.

import { acceptance, label } from "../actions.js";
import { Button, Heading, NothingLeft, Picture, fileName, html, source } from "../parts.js";
import { ask, withUnsaved } from "../server.js";
import { estimateWords } from "../sidebar.js";
import { ui, update } from "../ui.js";
import { toggleLarge } from "./large.js";

class Single {
  picture = null;
  coming = []; // At hand, so that the next is shown without waiting for the server.
  passed = new Set();
  isLoaded = false;
  isAsking = false;
  keys = { PageDown: () => this.picture && this.skip() };

  target = () => (this.picture ? [this.picture] : []);
  main = () => acceptance(this.target());

  // After an undo, `wanted` is the picture to go back to.
  load(wanted) {
    this.passed = new Set(this.skipped);
    if (wanted?.label === null && this.how === "asked") this.picture = wanted;
    this.refill(wanted !== undefined && this.how === "checked");
  }

  refill(isAfresh = false) {
    if (this.isAsking && !isAfresh) return (this.isStale = true);
    [this.isAsking, this.isStale] = [true, false];
    ask("pictures", { of: this.list }, (rows) => {
      [this.isAsking, this.isLoaded] = [false, true];
      this.coming = withUnsaved(rows);
      // What is on the screen stays as it is, but for suggestions where there were none.
      const same = this.coming.find(({ id }) => id === this.picture?.id);
      if (same && !this.picture.guesses.length) this.picture.guesses = same.guesses;
      if (isAfresh || !this.picture || this.passed.has(this.picture.id)) this.advance(true);
      if (this.isStale) this.refill();
    });
  }

  // With none at hand, the answered picture stays until the server has listed more.
  advance(isListed = false) {
    const open = this.coming.filter(({ id, label }) => label === null && !this.passed.has(id));
    if (open.length || isListed) this.picture = open[0] ?? null;
    for (const { id } of open.slice(1, 3)) new Image().src = source(id, "large");
    if (ui.large) this.picture ? ui.large.show(this.picture) : (ui.large = null);
    update();
  }

  labelled([picture]) {
    this.passed.add(picture.id);
    this.advance();
    this.refill();
  }

  onState(earlier) {
    if (`${earlier.learned} ${earlier.broken}` !== `${ui.state.learned} ${ui.state.broken}`) this.refill();
  }

  draw() {
    if (!this.picture) return this.isLoaded ? html`<${NothingLeft} title=${this.ending} />` : null;
    const { id } = this.picture;
    return html`<${Heading} title=${this.title} words=${this.words()}>
        <${Button} keys="+" onClick=${toggleLarge}>Look closer<//>
        <${Button} id="skip" keys="PgDn" onClick=${() => this.skip()}>Skip<//>
      <//>
      <div class="stage" data-picture=${id}><${Picture} id=${id} kind="large" /></div>
      <p class="file quiet">${this.how === "checked" ? "" : fileName(id)}</p>`;
  }
}

export class Questions extends Single {
  how = "asked";
  list = "questions";
  title = "What is this?";
  ending = "There are no more questions";
  skipped = new Set();

  words = () => (this.picture.guesses.length ? "The model would learn most from this answer."
    : "Suggestions begin once two classes have an example.");

  skip() {
    this.skipped.add(this.picture.id);
    this.labelled([this.picture]);
  }
}

export class Check extends Single {
  how = "checked";
  list = "sample";
  title = "Random check: what is this?";
  ending = "Every picture has been checked";

  words = () => `Drawn from all the pictures, with its label and name hidden. Right: ${estimateWords().toLowerCase()}.`;
  skip = () => label(() => null);
}
