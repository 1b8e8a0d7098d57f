// The one class picker. Its blue button says what Enter will do.

import { classes, current, label } from "./actions.js";
import { Button, Name, html, percent, shown } from "./parts.js";
import { unsaved } from "./server.js";
import { NONE, ui, update } from "./ui.js";

export const SUGGESTION_KEYS = [",", "."];
const MOST_CHIPS = 100;
const typedName = () => ui.typed.normalize("NFC").trim().split(/\s+/).join(" ");
export const give = (name, isNew = false) => label(() => name, isNew);

export function fitting() {
  const typed = typedName().toLowerCase();
  const found = classes().filter(({ name }) => name.toLowerCase().includes(typed));
  const starts = ({ name }) => name.toLowerCase().startsWith(typed);
  return [...found.filter(starts), ...found.filter((known) => !starts(known))].slice(0, MOST_CHIPS);
}

// Never a longer name that it merely starts. Single letters of two cases are two classes.
function meant() {
  const typed = typedName();
  const names = classes().map(({ name }) => name);
  if (fitting()[ui.completion]) return { name: fitting()[ui.completion].name };
  if (names.includes(typed)) return { name: typed };
  if (typed === NONE || typed.toLowerCase() === "none of these") return { name: NONE };
  const alike = names.filter((name) => name.toLowerCase() === typed.toLowerCase());
  return alike.length === 1 && typed.length > 1 ? { name: alike[0], orNew: typed } : { name: typed, isNew: true };
}

export function mainAction() {
  if (!typedName()) return current().main();
  const { name, isNew } = meant();
  const count = current().target().length;
  const words = count ? `Label ${count > 1 ? `${count} ` : ""}as` : "Select pictures for";
  return { words: words + (isNew ? " new class" : ""), name, run: () => give(name, isNew) };
}

export function otherSuggestions() {
  const chosen = current().target();
  return chosen.length === 1 && !typedName() ? chosen[0].guesses.slice(1, 3) : [];
}

export function complete(direction) {
  const count = fitting().length + 1;
  update({ completion: ((ui.completion + 1 + direction + count) % count) - 1 });
  document.querySelector(".chip[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function Status() {
  const waiting = unsaved().length;
  const { words, isError } = ui.message ?? {};
  if (waiting && ui.isSlow) {
    return html`<p id="status" role="status" class="error">The server is slow. Changes not yet saved: ${waiting}.</p>`;
  }
  return html`<p id="status" role="status" class=${isError ? "error" : "quiet"} title=${words}>${words}</p>`;
}

export function Picker() {
  const main = mainAction();
  const isIdle = !current().target().length;
  const isTyping = Boolean(ui.typed);
  const { orNew } = typedName() ? meant() : {};
  const chips = fitting();
  return html`<div id="picker" class=${isTyping ? "typing" : ""} data-unsaved=${unsaved().length}>
    <div class="choices">
      <${Button} id="main" class="primary" keys="Enter" disabled=${!main} onClick=${() => mainAction()?.run()}>
        <span>${main?.words ?? (isIdle ? "Nothing is selected" : "Type or pick a class")}</span>
        ${main?.name && html`<b><${Name} text=${shown(main.name)} /></b>`}
        ${main?.chance != null && html`<small>${percent(main.chance)}</small>`}
      <//>
      ${otherSuggestions().map(([name, chance], rank) => html`
        <${Button} key=${rank} class="suggestion" keys=${SUGGESTION_KEYS[rank]} onClick=${() => give(name)}>
          <${Name} text=${shown(name)} />${chance !== null && html`<small>${percent(chance)}</small>`}
        <//>`)}
      <${Status} key="status" />
    </div>
    <div class="classes">
      <div class="fixed">
        <input id="typed" aria-label="A class, or a new one" placeholder="Type a class, or a new one"
          autocomplete="off" spellcheck=${false} maxlength="200" value=${ui.typed}
          onInput=${({ target }) => update({ typed: target.value, completion: -1 })} />
        <${Button} id="none" keys="-" disabled=${isIdle} onClick=${() => give(NONE)}>None of these<//>
      </div>
      <div id="chips">
        ${chips.map(({ name, key }, place) => html`
          <${Button} key=${name} class="chip" data-name=${name} aria-pressed=${place === ui.completion}
            keys=${isTyping ? place === ui.completion + 1 && "Tab" : key} disabled=${isIdle} onClick=${() => give(name)}>
            <${Name} text=${name} />
          <//>`)}
        ${orNew && html`<${Button} key="" class="chip" onClick=${() => give(orNew, true)}>New class “${orNew}”<//>`}
      </div>
    </div>
  </div>`;
}
