// The views, the classes, and what is known of the whole collection.

import { edit } from "./actions.js";
import { open } from "./dialogs.js";
import { Button, Name, classView, html, number, percent, shown } from "./parts.js";
import { go } from "./routes.js";
import { ui } from "./ui.js";

function Link({ hash, text, children }) {
  return html`<a href=${hash} aria-current=${location.hash === hash ? "page" : null}
    onClick=${(event) => (event.preventDefault(), go(hash))}><${Name} text=${text} />${children}</a>`;
}

export function estimateWords() {
  const { estimate, checks, waiting } = ui.state;
  if (!estimate) {
    const needed = 10 - checks.right - checks.wrong;
    return needed > 0 ? `Unknown until you check ${needed} more at random` : waiting ? "Unknown until all are read" : "…";
  }
  const [least, most] = [Math.floor(100 * estimate.least), Math.ceil(100 * estimate.most)];
  return `About ${percent(estimate.share)} (${least}% to ${most}%)`;
}

function readAs({ target }) {
  edit({ do: "read", content: target.value }, `The pictures are now read as ${target.selectedOptions[0].text}.`);
  target.blur();
}

export function Sidebar() {
  const { classes, groups, suspects, broken, content, can_choose, inspecting } = ui.state;
  const views = inspecting ? [["unusual", "Most unusual"]]
    : [["groups", "Groups", groups], ["questions", "Questions"], ["mislabelled", "Perhaps mislabelled", suspects]];
  views.push(["check", "Random check"], ["broken", "Broken files", broken]);
  return html`<aside class=${ui.showsClasses ? "open" : ""}>
    <nav aria-label="Views">${views.map(([name, text, count]) => html`
      <${Link} key=${name} hash="#${name}" text=${text}><small>${count ? number(count) : ""}</small><//>`)}
    </nav>
    <h2>Classes <${Button} id="add" class="plain" onClick=${() => open("add")}>Add<//></h2>
    <p class="legend"><small>By you</small><small>Suggested</small></p>
    <nav id="classes" aria-label="Classes">${classes.map(({ name, labelled, suggested }) => html`
      <${Link} key=${name} hash=${classView(name)} text=${shown(name)}>
        <small>${number(labelled)}</small><small>${number(suggested)}</small>
      <//>`)}
    </nav>
    <dl>
      <dt>Labels that are right, with a 95% interval</dt>
      <dd id="estimate">${estimateWords()}</dd>
      <dt><label for="content">The pictures are read as</label></dt>
      <dd><select id="content" value=${content ?? ""} disabled=${!can_choose} onChange=${readAs}>
        <option value="" hidden>…</option><option value="drawings">drawings</option>
        <option value="photos">photographs</option>
      </select></dd>
    </dl>
  </aside>`;
}
