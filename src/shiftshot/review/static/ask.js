// One picture at a time: the most useful question, or a random check of the model.

import * as bar from "./bar.js";
import { openPicture } from "./detail.js";
import { button, el, heading, image, number, percent, shown, source } from "./dom.js";
import { nothingLeft } from "./empty.js";
import { call, label, listed, state } from "./server.js";

export class Ask {
  element = el(".ask");
  skipped = new Set();
  current = null;

  constructor(isCheck) {
    this.isCheck = isCheck;
  }

  selected = () => (this.current ? [this.current] : []);

  async load(wanted) {
    let queue = await listed(this.isCheck ? "sample" : "questions");
    const fresh = () => queue.filter(({ id }) => !this.skipped.has(id));
    if (!fresh().length) queue = await listed("unlabelled");
    if (!fresh().length) this.skipped.clear();
    const next = wanted?.label === null ? wanted : fresh()[0];
    // A suggestion would sway the answer that is meant to test it.
    const { guesses } = next && !this.isCheck ? await call("picture", { number: next.id }) : { guesses: [] };
    this.current = next && { ...next, guess: guesses[0]?.[0] ?? null };
    for (const { id } of fresh().slice(1, 3)) new Image().src = source(id, "large");
    this.draw(guesses);
  }

  draw(guesses) {
    if (!this.current) return this.element.replaceChildren(nothingLeft());
    const key = bar.keys();
    const options = guesses.map(([name, chance], rank) => {
      const option = button(rank ? ".guess" : ".guess.primary", shown(name), rank ? key.get(name) : "Enter",
        () => bar.choose({ name }));
      option.firstChild.after(el("small", {}, percent(chance)));
      return option;
    });
    const open = !this.isCheck && button("", "Look closer", "O", () => this.open());
    const skip = !this.isCheck && button("", "Skip", "S", () => this.skip());
    const words = this.isCheck ? ["Check at random", sampleAdvice()]
      : ["What is this?", state.can_guess ? "The model would learn most from this answer."
        : "Suggestions begin once two classes have an example."];
    this.element.replaceChildren(
      heading(...words, open, skip),
      el(".stage", {}, image(this.current.id, "large", "The picture to label")),
      el(".guesses", {}, options),
    );
    this.element.dataset.picture = this.current.id;
  }

  label(name, options, then) {
    return label(this.selected(), name, { ...options, how: this.isCheck ? "checked" : "chosen" }, async () => {
      await this.load();
      then();
    });
  }

  async skip() {
    this.skipped.add(this.current.id);
    await this.load();
  }

  open = () => openPicture(this.current.id);

  async onState(earlier) {
    if (!this.current || (!this.isCheck && state.can_guess && !earlier.can_guess)) await this.load(this.current);
    else if (this.isCheck && state.broken !== earlier.broken) await this.load();
    else if (this.isCheck) this.element.querySelector(".heading p").textContent = sampleAdvice();
  }

  onKey({ key }) {
    if (!this.current || this.isCheck) return false;
    if (key === "Enter" && this.current.guess) bar.choose({ name: this.current.guess });
    else if (key === "s") this.skip();
    else if (key === "o") this.open();
    else return false;
    return true;
  }
}

function sampleAdvice() {
  const { right, of, size, needed, interval } = state.sample;
  if (!interval) {
    return `Only a random sample can tell how good the collection's labels are. ${of < needed ? `Label ${needed - of} more for a first figure.` : ""}`;
  }
  return `Of ${number(size)} pictures at random, you had labelled ${number(size - of)}, and the model gets ${number(right)} of ` +
    `the other ${number(of)} right. So ${interval.map(percent).join(" to ")} of all labels are right (95% interval).`;
}
