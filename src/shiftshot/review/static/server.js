// Talking to the server, and the latest state that it gave.

import { byId, pictures, shown, toast } from "./dom.js";

const POLL_MS = 700;
const STOPPED = "The server does not answer. Every label that was shown as done is saved. " +
  "Run shiftshot review again, and open the new address that it prints.";
const listeners = [];
export let state = null;
let changing = false;

export async function call(name, body = {}) {
  const request = { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${name}`, request).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  const result = await response.json().catch(() => ({ error: "The server failed; its terminal says why." }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

export async function listed(of, label) {
  return (await call("pictures", { of, label })).map(asPicture);
}

export const asPicture = ([id, label, guess, chance]) => ({ id, label, guess, chance });
export const onState = (listener) => listeners.push(listener);

function accept(fresh) {
  if (state && fresh.version < state.version) return; // A poll that a change has overtaken.
  const earlier = state;
  state = fresh;
  if (JSON.stringify(earlier) !== JSON.stringify(fresh)) listeners.forEach((tell) => tell(earlier));
}

export async function poll() {
  let trouble;
  try {
    accept(await call("state"));
    trouble = state.fault;
  } catch (error) {
    trouble = error.message;
  }
  Object.assign(byId("trouble"), { textContent: trouble, hidden: !trouble });
  setTimeout(poll, POLL_MS);
}

// One change at a time, up to showing its result. A key that is pressed meanwhile would otherwise
// label a picture that has not been seen yet.
export async function change(name, body, then, failed = (message) => toast(message, true)) {
  if (changing) return;
  changing = true;
  try {
    const result = await call(name, body);
    accept(result.state);
    await then?.(result);
  } catch (error) {
    failed(error.message);
  } finally {
    changing = false;
  }
}

export function label(chosen, name, options, then) {
  const seen = chosen.map((picture) => [picture.id, picture.label, picture.guess]);
  return change("label", { pictures: seen, label: name, ...options }, ({ refused }) => {
    if (refused.length) toast(`Left alone: ${pictures(refused.length)} that another tab has labelled.`, true);
    else toast(name === null ? `Unlabelled ${pictures(seen.length)}` : `Saved ${pictures(seen.length)} as ${shown(name)}`);
    return then();
  });
}
