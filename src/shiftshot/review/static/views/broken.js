// The files that could not be read.

import { Heading, fileName, html } from "../parts.js";
import { ask } from "../server.js";
import { ui } from "../ui.js";

const MOST_SHOWN = 500;

export class Broken {
  faults = [];

  target = () => [];
  main = () => null;
  load = () => ask("pictures", { of: "broken" }, (faults) => (this.faults = faults));
  onState = (earlier) => earlier.broken !== ui.state.broken && this.load();

  draw() {
    const words = this.faults.length ? "These files could not be read, so they get no suggestion." : "There are none.";
    return html`<${Heading} title="Broken files" words=${words} />
      <ul class="scroller faults">${this.faults.slice(0, MOST_SHOWN).map(([id, cause]) => html`
        <li key=${id}><b>${fileName(id)}</b><span class="quiet">${cause}</span></li>`)}
      </ul>`;
  }
}
