// A grid of any number of pictures. Only the rows in sight are drawn.

import { acceptance } from "../actions.js";
import { Tile, html } from "../parts.js";
import { ask, withUnsaved } from "../server.js";
import { ui, update } from "../ui.js";
import { Selection } from "./selection.js";

const CAPTIONS = 36; // Pixels under each picture.
const TILES = { least: 80, most: 360, step: 20 };

export class Sheet extends Selection {
  isLoaded = false;
  isTouched = false; // From then on, the model's news no longer reorders it under the pointer.
  box = null;
  size = { width: 0, height: 0, row: 0 };
  observer = new ResizeObserver(() => this.measure());

  stays = () => true; // Whether a picture with its present label belongs here.
  ordered = (pictures) => pictures;
  caption = () => "";

  main() {
    if (this.selected.size) return acceptance(this.target().some((p) => p.label !== null) ? [] : this.target());
    const seen = this.inSight();
    return seen.length ? { words: `Select the ${seen.length} in sight`, run: () => this.select(seen) } : null;
  }

  load() {
    const asked = (this.asked = {});
    ask("pictures", this.listing(), (rows) => {
      if (asked !== this.asked) return;
      this.pictures = this.ordered(withUnsaved(rows).filter(this.stays));
      const here = new Set(this.pictures.map(({ id }) => id));
      this.selected = new Set([...this.selected].filter((id) => here.has(id)));
      this.cursor = Math.min(this.cursor, this.pictures.length - 1);
      this.isLoaded = true;
    });
  }

  labelled(chosen) {
    const first = this.pictures.indexOf(chosen[0]);
    this.isTouched = true;
    this.pictures = this.pictures.filter(this.stays);
    if (this.cursor >= 0) this.cursor = Math.min(first, this.pictures.length - 1);
    chosen.forEach(({ id }) => this.selected.delete(id));
  }

  onState(earlier) {
    const isInUse = this.isTouched || this.selected.size || this.cursor >= 0 || this.box?.matches(":hover") || ui.large;
    if (`${earlier.learned}` !== `${ui.state.learned}` && (!isInUse || !this.pictures.length)) this.load();
  }

  get columns() {
    return Math.max(1, Math.round(this.size.width / Math.min(ui.tile, Math.max(TILES.least, this.size.height - CAPTIONS))));
  }

  get rowHeight() {
    return this.size.width / this.columns + CAPTIONS;
  }

  // Those of which most of the picture shows.
  inSight() {
    const top = (this.box?.scrollTop ?? 0) / this.rowHeight;
    const [first, last] = [Math.ceil(top - 0.2), Math.floor(top + (this.size.height + CAPTIONS) / this.rowHeight + 0.1)];
    return this.size.width ? this.pictures.slice(first * this.columns, Math.max(last, first + 1) * this.columns) : [];
  }

  attach = (box) => {
    this.observer.disconnect();
    if ((this.box = box)) this.observer.observe(box);
  };

  measure = () => {
    if (!this.box) return;
    const before = JSON.stringify(this.size);
    this.size = { width: this.box.clientWidth, height: this.box.clientHeight };
    this.size.row = Math.floor((2 * this.box.scrollTop) / this.rowHeight);
    if (before !== JSON.stringify(this.size)) update();
  };

  reveal() {
    const top = Math.floor(this.cursor / this.columns) * this.rowHeight;
    this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, top + this.rowHeight - this.size.height));
  }

  sizer() {
    return html`<label class="sizer quiet">Size <input type="range" min=${TILES.least} max=${TILES.most} step=${TILES.step}
      value=${ui.tile} onInput=${({ target }) => update({ tile: +target.value })} onPointerUp=${({ target }) => target.blur()} /></label>`;
  }

  grid(whenEmpty) {
    const { columns, rowHeight } = this;
    const first = Math.max(0, Math.floor((this.box?.scrollTop ?? 0) / rowHeight) - 2) * columns;
    const count = this.size.width ? (Math.ceil(this.size.height / rowHeight) + 5) * columns : 0;
    const style = (place) => ({ width: `${100 / columns}%`, height: `${rowHeight}px`,
      left: `${(100 * (place % columns)) / columns}%`, top: `${Math.floor(place / columns) * rowHeight}px` });
    return html`<div class="scroller" ref=${this.attach} onScroll=${this.measure}>
      <div class="sheet" role="listbox" aria-multiselectable="true" aria-label="Pictures"
        style=${{ height: `${Math.ceil(this.pictures.length / columns) * rowHeight}px` }}>
        ${this.pictures.slice(first, first + count).map((picture, at) => html`
          <${Tile} ...${this.tile(picture, first + at)} style=${style(first + at)} caption=${this.caption(picture)}
            below=${this.below?.(picture)} />`)}
      </div>
      ${this.isLoaded && !this.pictures.length && html`<p class="nothing quiet">${whenEmpty}</p>`}
    </div>`;
  }
}
