// All that the page shows. It is drawn at once after each change, so an action always applies to
// what is on the screen.

export const NONE = "unknown";

export const ui = {
  state: null, // The server's latest.
  names: [], // Of the files, by number.
  view: null,
  large: null, // The large view, if it is open.
  dialog: null,
  typed: "",
  completion: -1, // Which of the classes that fit the typed name has been picked with the arrows.
  message: null,
  trouble: "",
  isSlow: false,
  showsClasses: false, // In a narrow window, where the sidebar folds away.
  tile: 140,
};

let draw = () => {};
export const drawWith = (drawing) => (draw = drawing);

export function update(changes = {}) {
  Object.assign(ui, changes);
  draw();
}

export const say = (words, isError = false) => update({ message: { words, isError } });
