// Groups of look-alikes to name: the way to begin without any labels.

import * as bar from "./bar.js";
import { openPicture } from "./detail.js";
import { button, el, heading, image } from "./dom.js";
import { goTo, nothingLeft } from "./empty.js";
import { asPicture, call, label, state } from "./server.js";
import { mark, moved, tile } from "./tile.js";

const FEWEST_READ = 100; // Groups among fewer would be mixed.

export class Groups {
  element = el(".groups");
  groups = [];
  left = new Set();
  cursor = -1;
  keepsTyping = true;

  selected = () => (this.groups[0] ?? []).filter(({ id }) => !this.left.has(id));

  async load(undone) {
    if (undone && this.named?.some(({ id }) => id === undone.id)) this.groups.unshift(this.named);
    else if (state.waiting && state.pictures - state.waiting < FEWEST_READ) this.groups = [];
    else this.groups = (await call("groups")).map((group) => group.map(asPicture));
    this.named = null;
    this.show();
  }

  show(place = 0) {
    this.groups.unshift(...this.groups.splice(place, 1));
    const [group, ...later] = this.groups;
    if (!group) return this.element.replaceChildren(nothingLeft());
    [this.left, this.cursor] = [new Set(), -1];
    this.tiles = group.map(({ id }, at) => tile(id, "", () => this.toggle(at)));
    const strips = later.map((other, at) => el("button.strip", { type: "button", ariaLabel: `Group ${at + 2}`,
      onclick: () => this.show(at + 1) }, other.slice(0, 3).map(({ id }) => image(id, "small"))));
    const canGoOn = state.classes.filter(({ labelled }) => labelled).length > 1;
    this.element.replaceChildren(
      heading("Name these look-alikes", "Click any that do not belong. Two groups may share a name.",
        button("", "Skip", "S", () => this.skip()), canGoOn && button("", "On to questions", "Q", goTo("questions"))),
      el(".scroller", {},
        el(".group", { role: "listbox", ariaMultiSelectable: "true", ariaLabel: "Look-alikes" }, this.tiles),
        later.length > 0 && el("h3", {}, "More groups"), el(".strips", {}, strips)),
    );
    this.marked();
    bar.focus();
  }

  marked() {
    this.tiles.forEach((element, at) => mark(element, !this.left.has(this.groups[0][at].id), at === this.cursor));
    bar.draw();
  }

  toggle(place) {
    const { id } = this.groups[0][place];
    this.left.delete(id) || this.left.add(id);
    this.marked();
    if (this.cursor < 0) bar.focus();
  }

  skip() {
    this.groups.push(this.groups.shift());
    this.show();
  }

  label(name, options, then) {
    const chosen = this.selected().map((picture) => ({ ...picture, guess: null })); // None was shown.
    return label(chosen, name, options, async () => {
      this.named = this.groups.shift();
      await (this.groups.length ? this.show() : this.load());
      then();
    });
  }

  async onState() {
    if (!this.groups.length) await this.load();
  }

  onKey({ key }) {
    if (!this.groups.length) return false;
    const columns = this.tiles.filter((element) => element.offsetTop === this.tiles[0].offsetTop).length;
    const place = moved(key, this.cursor, this.tiles.length, columns);
    if (place !== undefined) {
      this.cursor = place;
      this.marked();
    } else if (key === " " && this.cursor >= 0) this.toggle(this.cursor);
    else if (key === "o") openPicture(this.groups[0][Math.max(0, this.cursor)].id);
    else if (key === "s") this.skip();
    else return false;
    return true;
  }
}
