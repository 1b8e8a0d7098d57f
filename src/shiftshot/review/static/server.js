// Talking to the server. Actions and lists go through one queue, in order. One that gets no answer
// is sent again, and the server knows by its number whether it has been done.

import { say, ui, update } from "./ui.js";

const POLL_MS = 700;
const RETRY_MS = 500;
const SLOW_MS = 800;
const STOPPED = "The server does not answer. If it has stopped, run shiftshot review again, and open " +
  "the new address that it prints.";
// A copied tab would share the stored name, so it is stored only while this page is not open.
const tab = sessionStorage.tab ?? Math.random().toString(36).slice(2);
delete sessionStorage.tab;
addEventListener("pagehide", () => (sessionStorage.tab = tab));

export const queue = [];
export const unsaved = () => queue.filter(({ body }) => body.tab);
let actions = Date.now();
let onState = () => {};

class Unanswered extends Error {}

export async function call(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (!text || response.status === 403) throw new Unanswered();
  if (response.ok) return JSON.parse(text);
  throw new Error(text.startsWith("{") ? JSON.parse(text).error : "The server failed; its terminal says why.");
}

export const asPicture = ([id, label, guesses]) => ({ id, label, guesses });

// `then` gets the answer before the next in the queue is sent.
export function ask(name, body, then, failed = (message) => say(message, true)) {
  queue.push({ name, body, then, failed });
  if (queue.length === 1) work();
}

export function act(name, body, then, failed) {
  ask(name, { ...body, tab, number: ++actions }, then, failed);
}

// A label that is still in the queue is newer than what the server has listed.
export function withUnsaved(listed) {
  const waiting = unsaved().filter(({ name, body }) => name === "label" && body.how !== "checked");
  const labels = new Map(waiting.flatMap(({ body }) => body.answers));
  return listed.map(asPicture).map((picture) =>
    labels.has(picture.id) ? { ...picture, label: labels.get(picture.id) } : picture);
}

async function work() {
  const { name, body, then, failed } = queue[0];
  const slow = setTimeout(() => update({ isSlow: true }), SLOW_MS);
  let finish;
  while (!finish) {
    try {
      const result = await call(name, body);
      finish = () => {
        if (result.state) accept(result.state);
        then?.(result);
      };
    } catch (error) {
      if (error instanceof Unanswered) await new Promise((go) => setTimeout(go, RETRY_MS));
      else finish = () => failed(error.message);
    }
  }
  clearTimeout(slow);
  queue.shift();
  if (queue.length) work();
  else ui.isSlow = false;
  finish();
  update();
}

function accept(state) {
  const earlier = ui.state;
  if (earlier && state.version < earlier.version) return; // A poll that an action has overtaken.
  ui.state = state;
  if (JSON.stringify(earlier) !== JSON.stringify(state)) onState(earlier);
}

export async function poll(listener = onState) {
  onState = listener;
  let trouble;
  try {
    accept(await call("state"));
    trouble = ui.state.fault;
  } catch (error) {
    trouble = error instanceof Unanswered ? STOPPED : error.message;
  }
  if (trouble !== ui.trouble) update({ trouble });
  setTimeout(poll, POLL_MS);
}

addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
