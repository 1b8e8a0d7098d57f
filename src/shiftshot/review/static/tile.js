// A picture that can be selected, and the keys that move among such pictures.

import { openPicture } from "./detail.js";
import { el, image } from "./dom.js";

export function tile(id, caption, onclick) {
  const look = el("button.look", { type: "button", tabIndex: -1, title: "Look closer", ariaLabel: "Look closer" });
  look.onclick = (event) => {
    event.stopPropagation();
    openPicture(id);
  };
  const element = el(".tile", { role: "option", onclick }, image(id, "small"), caption && el("span.caption", {}, caption), look);
  element.dataset.picture = id;
  return element;
}

export function mark(element, isSelected, isCursor) {
  element.ariaSelected = isSelected;
  element.classList.toggle("cursor", isCursor);
}

// Where a key takes the cursor, or undefined.
export function moved(key, place, count, columns, rows = 1) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -count, End: count,
    PageUp: -columns * rows, PageDown: columns * rows };
  if (key in steps) return place < 0 ? 0 : Math.max(0, Math.min(count - 1, place + steps[key]));
}
