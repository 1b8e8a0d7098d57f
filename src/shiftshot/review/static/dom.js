// Building elements. Strings only ever become text nodes, so a name or a label cannot be markup.

export const NONE = "unknown";
export const byId = (id) => document.getElementById(id);
export const shown = (label) => (label === NONE ? "None of these" : label);
export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const pictures = (count) => `${number(count)} picture${count === 1 ? "" : "s"}`;
export const source = (id, kind) => `pictures/${id}/${kind}`;

export function el(description, properties, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = Object.assign(document.createElement(tag || "div"), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function button(kind, text, key, onclick, properties) {
  const hint = key && el("kbd", { ariaHidden: "true" }, key);
  return el(`button${kind}`, { type: "button", onclick, ...properties }, el("span", {}, text), hint);
}

export function image(id, kind, alt = "") {
  const picture = el("img", { src: source(id, kind), alt, draggable: false, decoding: "async" });
  // Enlarged further, a small picture is only harder to recognise.
  if (kind === "large") picture.onload = () => (picture.style.maxWidth = `${5 * picture.naturalWidth}px`);
  picture.onerror = () => picture.replaceWith(el(".unreadable", {}, "Cannot be shown"));
  return picture;
}

export const heading = (title, advice, ...tools) =>
  el(".heading", {}, el("", {}, el("h2", {}, title), el("p.quiet", {}, advice)), el(".tools", {}, ...tools));

export const notice = (title, advice, ...actions) =>
  el(".notice", {}, el("h2", {}, title), el("p.quiet", {}, advice), el(".tools", {}, ...actions));

let fading;
export function toast(text, isError = false) {
  const line = byId("toast");
  line.textContent = text;
  line.className = isError ? "on error" : "on";
  clearTimeout(fading);
  fading = setTimeout(() => (line.className = ""), isError ? 8000 : 2500);
}
