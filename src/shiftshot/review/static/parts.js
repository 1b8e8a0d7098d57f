// Small pieces that every view uses.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";
import { NONE, ui } from "./ui.js";

export const html = htm.bind(h);
export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const pictures = (count) => `${number(count)} picture${count === 1 ? "" : "s"}`;
export const shown = (label) => (label === NONE ? "None of these" : label);
export const source = (id, kind) => `pictures/${id}/${kind}`;
export const fileName = (id) => ui.names[id] ?? "";
export const classView = (name) => `#class/${encodeURIComponent(name.toWellFormed())}`;
export const guessWords = ([label, chance]) => shown(label) + (chance === null ? "" : ` · ${percent(chance)}`);

// Long names often differ only at their ends, so they are cut in the middle.
export function Name({ text }) {
  const letters = [...text];
  const end = letters.splice(letters.length > 14 ? -7 : letters.length);
  return html`<span class="name" title=${text}><span>${letters.join("")}</span><span>${end.join("")}</span></span>`;
}

export function Button({ keys, children, ...rest }) {
  return html`<button type="button" ...${rest}>${children}${keys && html`<kbd>${keys}</kbd>`}</button>`;
}

export function Heading({ title, words, children }) {
  return html`<div class="heading">
    <div><h2>${title}</h2><p class="quiet">${words}</p></div>
    <div class="tools">${children}</div>
  </div>`;
}

export function Notice({ title, isBusy, children }) {
  return html`<div class="notice ${isBusy ? "busy" : ""}"><h2>${title}</h2>${children}</div>`;
}

// Its key is the picture's number, so that no picture stands in for the next while that loads.
export function Picture({ id, kind }) {
  return html`<img key=${id} src=${source(id, kind)} alt=${fileName(id)} draggable=${false} />`;
}

export function Tile({ picture, isSelected, isCursor, caption, below, style, onPick, onOpen }) {
  return html`<div class="tile ${isCursor ? "cursor" : ""}" role="option" aria-selected=${isSelected}
      data-picture=${picture.id} title=${fileName(picture.id)} style=${style} onClick=${onPick} onDblClick=${onOpen}>
    <${Picture} id=${picture.id} kind="small" />
    <button type="button" class="look" tabindex="-1" aria-label="Look closer"
      onClick=${(event) => (event.stopPropagation(), onOpen())}>⤢</button>
    ${caption && html`<div class="caption"><${Name} text=${caption} /></div>`}
    <div class="caption ${below ? "" : "quiet"}"><${Name} text=${below ?? fileName(picture.id)} /></div>
  </div>`;
}

export function NothingLeft({ title }) {
  const { waiting, advice } = ui.state;
  if (advice.view === "wait") return html`<${Notice} title="Reading the pictures" isBusy><p>${number(waiting)} to go.</p><//>`;
  const isHere = location.hash === `#${advice.view}`;
  return html`<${Notice} title=${title}>${!isHere && html`<p>${advice.words}</p>`}<//>`;
}
