// The views that are grids: a class, the labels that seem wrong, and the broken pictures.

import * as bar from "./bar.js";
import { renameClass } from "./dialogs.js";
import { NONE, button, el, heading, notice, number, percent, pictures, shown } from "./dom.js";
import { goTo } from "./empty.js";
import { Grid } from "./grid.js";
import { call, label, listed, state } from "./server.js";

class Sheet {
  top = el("");
  empty = el(".empty");
  grid = new Grid((picture) => this.caption(picture), () => this.drawTop());
  element = el(".sheets", {}, this.top, this.empty, this.grid.element);
  selected = () => this.grid.selected();

  async load(_, fromTop = true) {
    const [found, learned] = [await this.fetch(), String(state.learned)];
    [this.learned, this.grid.element.hidden] = [learned, !found.length];
    this.empty.replaceChildren(found.length ? "" : this.nothing());
    this.grid.show(found, fromTop);
  }

  // What is labelled leaves the grid, and the rest keep their order: nothing moves under the eye.
  label(name, options, then) {
    const done = new Set(this.selected());
    return label([...done], name, options, async () => {
      const rest = this.grid.pictures.filter((picture) => !done.has(picture) || this.keeps(name));
      await (rest.length ? this.grid.show(rest) : this.load());
      then?.();
    });
  }

  keeps = () => false;

  selecting(...actions) {
    const { grid } = this;
    if (!grid.pictures.length) return [];
    if (grid.chosen.size) return [...actions, button("", "Clear", "Esc", () => grid.select([]))];
    return [button("", "Select these", "V", () => grid.selectRange(...grid.onScreen()), { title: "Those on the screen" }),
      button("", "Select all", "A", () => grid.selectRange(0, grid.pictures.length))];
  }

  drawTop() {
    this.top.replaceChildren(...this.header());
    bar.draw();
  }

  async onState() {
    if (!this.grid.pictures.length) await this.load();
    else this.drawTop();
  }

  onKey(event) {
    if (event.key !== "Enter") return this.grid.onKey(event);
    if (this.grid.chosen.size) this.accept();
    return true;
  }
}

export class ClassSheet extends Sheet {
  doubtfulFirst = false;

  constructor(name) {
    super();
    const { suggested } = state.classes.find((found) => found.name === name);
    Object.assign(this, { name, of: suggested ? "suggested" : "labelled" });
  }

  async fetch() {
    const found = await listed(this.of, this.name);
    return this.doubtfulFirst && this.of === "suggested" ? found.reverse() : found;
  }

  caption = ({ label: given, chance }) => !given && percent(chance);
  keeps = (name) => this.of === "labelled" && name === this.name;
  accept = () => this.of === "suggested" && this.label(this.name, {});
  unlabel = () => this.of === "labelled" && this.grid.chosen.size && this.label(null, {});

  set(changes) {
    Object.assign(this, changes).load();
  }

  header() {
    const counts = state.classes.find(({ name }) => name === this.name) ?? {};
    const [count, isSuggested] = [this.grid.chosen.size, this.of === "suggested"];
    const tab = (of, text) => button(".tab", `${text} ${number(counts[of] ?? 0)}`, of !== this.of && "T",
      () => this.set({ of }), { ariaPressed: of === this.of });
    const action = isSuggested ? button(".primary", `Accept ${number(count)}`, "Enter", this.accept)
      : button("", `Unlabel ${number(count)}`, "Del", this.unlabel);
    const isStale = isSuggested && this.learned !== String(state.learned);
    return [
      heading(shown(this.name), count ? `${pictures(count)} selected. To move them, choose a class below.`
        : "Click to select, and Shift-click to select a run.", this.selecting(action)),
      el(".tabs", {}, tab("suggested", "Suggested"), tab("labelled", "Labelled"), el(".gap"),
        isStale && button(".plain.accent", "Show new suggestions", "R", () => this.load()),
        isSuggested && button(".plain", this.doubtfulFirst ? "Doubtful first" : "Surest first", "D",
          () => this.set({ doubtfulFirst: !this.doubtfulFirst })),
        this.name !== NONE && button(".plain", "Rename or merge", "F2", () => renameClass(this.name))),
    ];
  }

  nothing() {
    if (this.of === "labelled") return notice("No picture has this label yet", "Give it to one, and the model will look for more.",
      button("", "Name some groups", "G", goTo("groups")));
    return notice("No suggestions here", state.can_guess ? "The model gives this label to no other picture."
      : "Suggestions begin once two classes have an example.");
  }

  onKey(event) {
    if (event.key === "t") this.set({ of: this.of === "suggested" ? "labelled" : "suggested" });
    else if (event.key === "d") this.set({ doubtfulFirst: !this.doubtfulFirst });
    else if (event.key === "r") this.load();
    else if (event.key === "F2" && this.name !== NONE) renameClass(this.name);
    else if (["Delete", "Backspace"].includes(event.key)) this.unlabel();
    else return super.onKey(event);
    return true;
  }
}

export class Suspects extends Sheet {
  fetch = () => listed("suspects");
  caption = ({ label: given, guess }) => `${shown(given)} → ${shown(guess)}?`;
  nothing = () => notice("No label looks wrong", "Each label is tested against the others, once its class has three.");

  header() {
    const keep = button(".primary", `Keep ${number(this.grid.chosen.size)} as labelled`, "Enter", this.accept);
    return [heading("Perhaps mislabelled", "These look more like another class. Keep their labels, or choose one below.",
      this.selecting(keep))];
  }

  accept = async () => {
    for (const [name, group] of Map.groupBy(this.selected(), (picture) => picture.label)) {
      await label(group, name, {}, () => {});
    }
    await this.load();
  };
}

export class Broken {
  element = el(".sheets");

  async load() {
    const found = await listed("broken");
    const details = await Promise.all(found.slice(0, 200).map(({ id }) => call("picture", { number: id })));
    const rows = details.map(({ name, broken }) => el("li", {}, el("b", {}, name), el("span.quiet", {}, broken)));
    const more = found.length > rows.length && el("p.quiet", {}, `And ${number(found.length - rows.length)} more.`);
    this.element.replaceChildren(
      heading("Broken pictures", "These could not be read. Mend them, and start shiftshot review again."),
      rows.length ? el(".scroller", {}, el("ul.faults", {}, rows), more) : notice("None so far", ""),
    );
  }

  onState = (earlier) => earlier.broken !== state.broken && this.load();
  onKey = () => false;
}
