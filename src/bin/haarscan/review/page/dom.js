// Making and finding elements, and formatting numbers. Nothing here parses HTML, so a file's name
// can never become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/**
 * @template {HTMLElement} Found
 * @param {string} id
 * @param {new () => Found} type
 */
export function byIdAs(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no such element: ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => byIdAs(id, HTMLElement);

/** @param {string} id */
export const button = (id) => byIdAs(id, HTMLButtonElement);

/**
 * Sets an element's text only if it differs, since a screen reader announces each change of a
 * status.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * The range of rows that a long list must create, which are those in or near its view. The end is
 * exclusive.
 * @type {(list: HTMLElement, rowHeight: number) => [number, number]}
 */
export function rowsInView(list, rowHeight) {
  const first = Math.max(Math.floor(list.scrollTop / rowHeight) - 2, 0);
  return [first, first + Math.ceil(list.clientHeight / rowHeight) + 4];
}

/**
 * Scrolls just far enough to bring a row and its neighbours into view.
 * @type {(list: HTMLElement, rowHeight: number, row: number) => void}
 */
export function reveal(list, rowHeight, row) {
  const least = (row + 2) * rowHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), (row - 1) * rowHeight);
}

/** @param {number} share */
export const percent = (share) => `${100 * share}%`;

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} one
 */
export const plural = (count, one, several = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : several}`;

/** @param {number} seconds */
export function formatTime(seconds) {
  const hundredths = Math.round(100 * seconds);
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${Math.floor(hundredths / 6000)}:${rest}`;
}

/**
 * Turns an error into a sentence, since haarscan's messages begin in lower case and have no full
 * stop.
 * @param {unknown} fault
 */
export function sentence(fault) {
  const text = fault instanceof Error ? fault.message : String(fault);
  return `${text.replace(/^(?!haarscan|ff)\p{Ll}/u, (letter) => letter.toUpperCase())}.`;
}
