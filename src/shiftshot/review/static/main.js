// The page's frame, and its start.

import { current, step } from "./actions.js";
import { Dialog, open } from "./dialogs.js";
import { listen } from "./keys.js";
import { Button, html, number } from "./parts.js";
import { Picker } from "./picker.js";
import { followAdvice, go, route } from "./routes.js";
import { call, poll, unsaved } from "./server.js";
import { Sidebar } from "./sidebar.js";
import { drawWith, ui, update } from "./ui.js";
import { render } from "./vendor/preact.js";

function search({ target }) {
  go("#search");
  ui.view.seek(target.value);
}

function Header() {
  const { name, labelled, pictures, waiting, undo, redo } = ui.state;
  const leave = ({ key, target }) => ["Enter", "Escape"].includes(key) && target.blur();
  return html`<header>
    <${Button} id="menu" aria-expanded=${ui.showsClasses} aria-label="Views and classes"
      onClick=${() => update({ showsClasses: !ui.showsClasses })}>☰<//>
    <h1>${name}</h1>
    <span id="count">${number(labelled)} of ${number(pictures)} labelled</span>
    <span id="reading" class="quiet">${waiting ? `Reading: ${number(waiting)} to go` : ""}</span>
    <div class="actions">
      <input id="search" type="search" placeholder="Find a file  #" aria-label="Find a file by its name"
        onInput=${search} onKeyDown=${(event) => (event.stopPropagation(), leave(event))} />
      <${Button} id="undo" disabled=${!undo && !unsaved().length} title=${undo && `Undo: ${undo}`}
        onClick=${() => step("undo")}>Undo<//>
      <${Button} id="redo" disabled=${!redo} title=${redo && `Redo: ${redo}`} onClick=${() => step("redo")}>Redo<//>
      <${Button} id="export" onClick=${() => open("export")}>Export<//>
      <${Button} id="help" aria-label="Keys and help" onClick=${() => open("help")}>?<//>
    </div>
  </header>`;
}

function Advice() {
  const { view, words } = ui.state.advice;
  const isElsewhere = view !== "wait" && location.hash !== `#${view}`;
  return html`<p id="advice" class=${isElsewhere ? "elsewhere" : ""} data-view=${view}>
    <span title=${words}><b>Next:</b> ${words}</span>
    <${Button} class="plain" keys=">" disabled=${!isElsewhere} onClick=${followAdvice}>Go there<//>
  </p>`;
}

function Page() {
  const waiting = unsaved().length;
  const trouble = html`<p id="trouble" role="alert" hidden=${!ui.trouble}>
    ${ui.trouble} ${waiting ? `Changes not yet saved: ${waiting}.` : "Every change is saved."}</p>`;
  if (!ui.view) return trouble;
  // The view stays in place under the large one, so that it keeps its scrolling.
  return html`<${Header} />${trouble}<${Sidebar} />
    <main>
      <${Advice} />
      <div id="views">
        <div id="view" key=${location.hash} inert=${current() !== ui.view}>${ui.view.draw()}</div>
        ${ui.large && html`<div id="large" key="large">${ui.large.draw()}</div>`}
      </div>
      <${Picker} />
    </main>
    <${Dialog} />`;
}

drawWith(() => render(html`<${Page} />`, document.getElementById("page")));
listen();
addEventListener("popstate", () => ui.state && route());
poll((earlier) => {
  if (!earlier) call("names").then((names) => update({ names }));
  const view = ui.view;
  route();
  if (view === ui.view) view.onState?.(earlier);
});
