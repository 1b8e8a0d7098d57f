// The page's one dialog.

import { button, byId, el } from "./dom.js";

export const dialog = byId("dialog");
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

export function showDialog(kind, title, ...content) {
  dialog.className = kind;
  dialog.ariaLabel = title;
  const close = button(".plain", "Close", "Esc", () => dialog.close());
  dialog.replaceChildren(el(".inside", {}, el(".heading", {}, el("h2", {}, title), close), ...content));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input:not([type=radio]), .primary")?.focus();
}
