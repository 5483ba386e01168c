// The list of files, with what has been looked at.

/** @import {Summary} from "./api.js" */
import { byId, byIdAs, element, formatCount, reveal, rowsInView, setText } from "./dom.js";
import { changed, open, shareSeen, state, summary } from "./state.js";

const ROW_HEIGHT = 32;

const [list, rows, order] = [byId("files"), byId("file-rows"), byIdAs("order", HTMLSelectElement)];
/** The length of the folder that all paths begin with, which the list leaves out. */
let sharedLength = 0;
let scrolledTo = -1;
/** A description of what the rows show, so that they are rebuilt only when that changes. */
let rendered = "";

/** @param {Summary} file */
const seenShare = (file) => shareSeen(file.seen, [0, Math.max(file.frames - 1, 0)]);

/**
 * The files that are still to be looked at, in the list's order. Failed files are left out, since
 * they have nothing to show.
 */
export const filesLeft = () =>
  state.order.filter((index) => {
    const file = summary(index);
    return file && !file.error && seenShare(file) < 1;
  });

export const failedFiles = () => state.overview.files.filter((file) => file.error);

/**
 * Sorts the list. The order stays fixed until the next call, so that no file moves while it is
 * being corrected.
 */
export function sortFiles() {
  const { files } = state.overview;
  const doubts = files.map((file) =>
    file.error ? -1 : file.doubts.reduce((a, b) => Math.max(a, b)),
  );
  state.order = [...files.keys()];
  if (order.value === "doubt") state.order.sort((a, b) => (doubts[b] ?? 0) - (doubts[a] ?? 0));
  let shared = files[0]?.path.replace(/[^/\\]*$/, "") ?? "";
  for (const { path } of files) {
    while (!path.startsWith(shared)) shared = shared.slice(0, -1).replace(/[^/\\]*$/, "");
  }
  [sharedLength, scrolledTo] = [shared.length, -1];
  rows.style.height = `${files.length * ROW_HEIGHT}px`;
}

export function renderFiles() {
  const failed = failedFiles().length;
  const count = state.order.length - failed;
  const done = count - filesLeft().length;
  const failures = failed > 0 ? `; ${formatCount(failed)} failed` : "";
  setText("progress-text", `${formatCount(done)} of ${formatCount(count)} looked at${failures}`);
  byIdAs("progress", HTMLProgressElement).value = done / Math.max(count, 1);
  if (scrolledTo !== state.wanted.file) {
    scrolledTo = state.wanted.file;
    reveal(list, ROW_HEIGHT, state.order.indexOf(scrolledTo));
  }
  renderRows();
}

function renderRows() {
  const [first, end] = rowsInView(list, ROW_HEIGHT);
  const inView = state.order.slice(first, end);
  const content = JSON.stringify([
    state.wanted.file,
    inView,
    inView.map((index) => summary(index)),
  ]);
  if (content === rendered) return;
  rendered = content;
  const focused = rows.querySelector(":focus")?.id;
  rows.replaceChildren(...inView.flatMap((index, at) => row(index, first + at)));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @type {(index: number, position: number) => HTMLElement[]} */
function row(index, position) {
  const file = summary(index);
  if (!file) return [];
  const share = seenShare(file);
  const ariaLabel = share < 1 ? "Still to look at:" : "Looked at:";
  const mark = element("span", { className: "mark", role: "img", ariaLabel }, share < 1 ? "" : "✓");
  mark.style.setProperty("--seen", String(share));
  const path = element(
    "span",
    { className: "path" },
    element("bdi", {}, file.path.slice(sharedLength)),
  );
  const item = element(
    "button",
    { id: `file-${index}`, title: file.path, onclick: () => open(index) },
    mark,
    path,
  );
  if (file.error) item.append(element("span", { className: "badge bad" }, "failed"));
  else if (file.frames > 0)
    item.append(
      element("small", { className: "quiet", title: `${formatCount(file.frames)} frames` }, "▶"),
    );
  else if (file.doubtful > 0)
    item.append(
      element("span", { className: "badge", title: "To check" }, formatCount(file.doubtful)),
    );
  item.className = share < 1 ? "file" : "file done";
  item.ariaCurrent = String(index === state.wanted.file);
  item.tabIndex = index === state.wanted.file ? 0 : -1;
  item.style.top = `${position * ROW_HEIGHT}px`;
  return [item];
}

list.addEventListener("scroll", renderRows);
new ResizeObserver(renderRows).observe(list);
order.addEventListener("change", () => {
  sortFiles();
  changed();
});
