// Making and finding elements, and putting numbers into words. Nothing here parses HTML, so a name stays text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @template {HTMLElement} Found
 * @param {string} id
 * @param {new () => Found} type
 */
export function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no such element: ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/** @param {string} id */
export const button = (id) => typed(id, HTMLButtonElement);

/**
 * A screen reader announces each change of a status, so an equal text is left alone.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/**
 * The first and the end of the rows that a long list needs, since only those near its view exist.
 * @type {(list: HTMLElement, rowHeight: number) => [number, number]}
 */
export function rowsInView(list, rowHeight) {
  const first = Math.max(Math.floor(list.scrollTop / rowHeight) - 2, 0);
  return [first, first + Math.ceil(list.clientHeight / rowHeight) + 4];
}

/**
 * Scrolls just so far that a row and its neighbours are in view.
 * @type {(list: HTMLElement, rowHeight: number, row: number) => void}
 */
export function reveal(list, rowHeight, row) {
  const least = (row + 2) * rowHeight - list.clientHeight;
  list.scrollTop = Math.min(Math.max(list.scrollTop, least), (row - 1) * rowHeight);
}

/** @param {number} share */
export const percent = (share) => `${100 * share}%`;

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} one
 */
export const plural = (count, one, several = `${one}s`) =>
  `${figure(count)} ${count === 1 ? one : several}`;

/** @param {number} seconds */
export function clock(seconds) {
  const hundredths = Math.round(100 * seconds);
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, "0");
  return `${Math.floor(hundredths / 6000)}:${rest}`;
}

/**
 * haarscan's messages begin in lower case and have no full stop.
 * @param {unknown} fault
 */
export function sentence(fault) {
  const text = fault instanceof Error ? fault.message : String(fault);
  return `${text.replace(/^(?!haarscan|ff)\p{Ll}/u, (letter) => letter.toUpperCase())}.`;
}
