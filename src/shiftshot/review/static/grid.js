// Any number of pictures to select among. Only those near the screen exist as elements.

import { openPicture } from "./detail.js";
import { el } from "./dom.js";
import { mark, moved, tile } from "./tile.js";

const NARROWEST = 124;
const SPARE_ROWS = 2;

export class Grid {
  sheet = el(".sheet", { role: "listbox", ariaMultiSelectable: "true", ariaLabel: "Pictures" });
  element = el(".scroller", { onscroll: () => this.place(), tabIndex: -1 }, this.sheet);
  tiles = new Map();
  chosen = new Set();
  pictures = [];
  cursor = -1;
  anchor = 0;
  showsCursor = false;

  constructor(captionOf, onSelect) {
    Object.assign(this, { captionOf, onSelect });
    new ResizeObserver(() => this.place()).observe(this.element);
  }

  selected = () => [...this.chosen].map((place) => this.pictures[place]);

  show(pictures, fromTop) {
    const first = Math.min(this.cursor, [...this.chosen].reduce((a, b) => Math.min(a, b), Infinity));
    this.cursor = fromTop ? -1 : Math.min(first, pictures.length - 1);
    [this.pictures, this.anchor] = [pictures, Math.max(0, this.cursor)];
    this.tiles.clear();
    this.sheet.replaceChildren();
    if (fromTop) this.element.scrollTop = 0;
    this.select([]);
    if (this.cursor >= 0) this.reveal();
  }

  place() {
    const width = this.sheet.clientWidth;
    if (!width) return;
    this.columns = Math.max(3, Math.floor(width / NARROWEST));
    const side = (this.side = width / this.columns);
    this.sheet.style.height = `${Math.ceil(this.pictures.length / this.columns) * side}px`;
    const [first, end] = this.onScreen(SPARE_ROWS);
    for (const [place, element] of this.tiles) {
      if (place >= first && place < end) continue;
      element.querySelector("img")?.removeAttribute("src"); // So that it leaves the queue of requests.
      element.remove();
      this.tiles.delete(place);
    }
    for (let place = first; place < end; place++) {
      if (!this.tiles.has(place)) {
        const picture = this.pictures[place];
        this.tiles.set(place, tile(picture.id, this.captionOf(picture), (event) => this.click(place, event)));
        this.sheet.append(this.tiles.get(place));
      }
      const [left, top] = [place % this.columns, Math.floor(place / this.columns)].map((at) => `${at * side}px`);
      Object.assign(this.tiles.get(place).style, { left, top, width: `${side}px` });
      mark(this.tiles.get(place), this.chosen.has(place), this.showsCursor && place === this.cursor);
    }
  }

  // With no spare rows, only those that are mostly in view.
  onScreen(spare = 0) {
    const { scrollTop, clientHeight } = this.element;
    const rows = [Math.round(scrollTop / this.side) - spare, Math.floor((scrollTop + clientHeight) / this.side + 0.2) + spare];
    return rows.map((row) => Math.max(0, Math.min(this.pictures.length, row * this.columns)));
  }

  select(places) {
    this.chosen = new Set(places);
    this.place();
    this.onSelect();
  }

  selectRange = (first, end) => this.select(Array.from({ length: end - first }, (_, at) => first + at));

  extend(place) {
    const [first, last] = [Math.min(this.anchor, place), Math.max(this.anchor, place)];
    this.select([...this.chosen, ...Array.from({ length: last - first + 1 }, (_, at) => first + at)]);
  }

  toggle(place) {
    this.anchor = place;
    this.chosen.delete(place) || this.chosen.add(place);
    this.select(this.chosen);
  }

  click(place, { shiftKey }) {
    [this.cursor, this.showsCursor] = [place, false];
    shiftKey ? this.extend(place) : this.toggle(place);
  }

  reveal() {
    const [top, box] = [Math.floor(this.cursor / this.columns) * this.side, this.element];
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + this.side - box.clientHeight));
    this.place();
  }

  onKey({ key, shiftKey }) {
    if (!this.pictures.length) return false;
    const rows = Math.max(1, Math.floor(this.element.clientHeight / this.side));
    const place = moved(key, this.cursor, this.pictures.length, this.columns, rows);
    if (place !== undefined) {
      [this.cursor, this.showsCursor] = [place, true];
      shiftKey ? this.extend(place) : (this.anchor = place);
      this.reveal();
    } else if (key === " ") this.toggle((this.cursor = Math.max(0, this.cursor)));
    else if (key === "o") openPicture(this.pictures[Math.max(0, this.cursor)].id);
    else if (key === "a") this.selectRange(0, this.pictures.length);
    else if (key === "v") this.selectRange(...this.onScreen());
    else if (key === "Escape") this.select([]);
    else return false;
    return true;
  }
}
