// A list of pictures with a cursor and a selection, as groups and sheets have them.

import { update } from "../ui.js";
import { openLarge } from "./large.js";

export class Selection {
  pictures = [];
  selected = new Set();
  cursor = -1;
  keys = {
    ArrowLeft: (event) => this.move(-1, event),
    ArrowRight: (event) => this.move(1, event),
    ArrowUp: (event) => this.move(-this.columns, event),
    ArrowDown: (event) => this.move(this.columns, event),
    " ": () => this.pictures.length && this.pick(Math.max(0, this.cursor), {}),
    Escape: () => this.select([]),
  };

  get columns() {
    return 4;
  }

  target() {
    return this.selected.size ? this.pictures.filter(({ id }) => this.selected.has(id)) : [];
  }

  selectAll = () => this.select(this.pictures);
  closest = () => this.pictures[this.cursor] ?? this.target()[0] ?? this.pictures[0];
  reveal() {}

  select(pictures) {
    this.selected = new Set(pictures.map(({ id }) => id));
    update();
  }

  pick(place, { shiftKey }) {
    const { id } = this.pictures[place];
    const from = shiftKey && this.cursor >= 0 ? this.cursor : null;
    if (from === null) this.selected.delete(id) || this.selected.add(id);
    else this.pictures.slice(Math.min(from, place), Math.max(from, place) + 1).forEach((p) => this.selected.add(p.id));
    this.cursor = place;
    update();
  }

  move(by, { shiftKey } = {}) {
    if (!this.pictures.length) return;
    const place = this.cursor < 0 ? 0 : Math.min(this.pictures.length - 1, Math.max(0, this.cursor + by));
    if (shiftKey) this.pick(place, { shiftKey });
    this.cursor = place;
    this.reveal();
    update();
  }

  tile(picture, place) {
    return { key: picture.id, picture, isSelected: this.selected.has(picture.id), isCursor: place === this.cursor,
      onPick: (event) => this.pick(place, event), onOpen: () => ((this.cursor = place), openLarge(picture)) };
  }
}
