// One picture as large as the window allows, over the view that it is from. The picker labels it.

import { acceptance } from "../actions.js";
import { Button, Name, Picture, fileName, guessWords, html, shown } from "../parts.js";
import { asPicture, ask } from "../server.js";
import { ui, update } from "../ui.js";

const close = () => update({ large: null });

export function openLarge(picture) {
  if (!picture) return;
  ui.large = new Large();
  ui.large.show(picture);
}

export const toggleLarge = () => (ui.large ? close() : openLarge(ui.view.closest?.() ?? ui.view.target()[0]));

class Large {
  showsMap = true;
  keys = { Escape: close, ArrowLeft: () => this.step(-1), ArrowRight: () => this.step(1),
    PageDown: () => ui.view.keys.PageDown?.(), " ": () => this.toggleMap() };

  target = () => [this.picture];
  keep = () => ui.view.keep?.();
  isBlind = () => ui.view.how === "checked";
  others = () => ui.view.pictures ?? [];

  main() {
    const { label, guesses } = this.picture;
    return guesses[0]?.[0] === label ? null : acceptance(this.target());
  }

  show(picture) {
    [this.picture, this.nearest] = [picture, []];
    if (this.others().length) {
      ui.view.cursor = this.others().indexOf(picture);
      ui.view.reveal();
    }
    if (!this.isBlind()) {
      ask("picture", { number: picture.id }, ({ row, nearest }) => {
        const { guesses } = asPicture(row);
        // Enter must not change its meaning while the picture is on the screen.
        if (!picture.guesses.length || guesses[0]?.[0] === picture.guesses[0][0]) picture.guesses = guesses;
        if (picture === this.picture) this.nearest = nearest.map(asPicture);
      });
    }
    update();
  }

  step(by) {
    const next = this.others()[this.others().indexOf(this.picture) + by];
    if (next) this.show(next);
  }

  toggleMap() {
    this.showsMap = !this.showsMap;
    update();
  }

  labelled([picture]) {
    if (!this.others().length) return ui.view.labelled([picture]);
    const next = this.others()[this.others().indexOf(picture) + 1];
    ui.view.labelled([picture]);
    ui.view.selected.delete(picture.id);
    next ? this.show(next) : close();
  }

  beside() {
    const { id, label, guesses } = this.picture;
    const figure = (shownId, kind, text) => html`<figure key=${kind + shownId}>
      <${Picture} id=${shownId} kind=${kind} /><figcaption><${Name} text=${text} /></figcaption></figure>`;
    return html`<div class="beside">
      <section><h3>Your label</h3><p id="own">${label === null ? "None yet" : shown(label)}</p></section>
      <section><h3>The model's opinion${label === null ? "" : ", without that label"}</h3>
        ${guesses.length ? guesses.map((guess) => html`<p>${guessWords(guess)}</p>`) : html`<p>None yet</p>`}</section>
      ${this.nearest.length > 0 && html`<section><h3>Its nearest examples</h3>
        <div class="figures">${this.nearest.map((near) => figure(near.id, "small", shown(near.label)))}</div></section>`}
      ${ui.state.content === "drawings" && html`<div class="figures">${figure(id, "seen", "As the model sees it")}</div>`}
    </div>`;
  }

  draw() {
    const { id } = this.picture;
    const place = this.others().indexOf(this.picture);
    const hasMap = ui.state.inspecting && !this.isBlind();
    return html`<div class="heading">
        <h2><${Name} text=${this.isBlind() ? "Random check" : fileName(id)} /></h2>
        <div class="tools">
          ${hasMap && html`<${Button} id="map" keys="Space" onClick=${() => this.toggleMap()}>${this.showsMap ? "Hide" : "Show"} the map<//>`}
          ${place >= 0 && html`
            <${Button} aria-label="The picture before" disabled=${place === 0} onClick=${() => this.step(-1)}>←<//>
            <${Button} aria-label="The next picture" disabled=${place === this.others().length - 1} onClick=${() => this.step(1)}>→<//>`}
          <${Button} keys="Esc" onClick=${close}>Back<//>
        </div>
      </div>
      <div class="detail">
        <div class="stage" data-picture=${id}><${Picture} id=${id} kind=${hasMap && this.showsMap ? "map" : "large"} /></div>
        ${!this.isBlind() && this.beside()}
      </div>`;
  }
}
