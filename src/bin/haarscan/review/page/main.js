// The page as a whole: starting, the header, the keyboard, and finishing.

import { postFinish } from "./api.js";
import { button, byId, byIdAs, element, plural, sentence, setText } from "./dom.js";
import {
  discard,
  lacksRecord,
  noteSeen,
  recordEmpty,
  reportSeen,
  retry,
  saving,
  undo,
} from "./edits.js";
import { failedFiles, filesLeft, renderFiles, sortFiles } from "./files.js";
import {
  acceptSelected,
  deleteSelected,
  keepSelected,
  renderPanel,
  selectAnother,
  visitNext,
} from "./panel.js";
import {
  addBox,
  cancelGesture,
  commitDraft,
  isEditing,
  nudge,
  renderStage,
  showMessage,
  zoomBy,
  zoomTo,
} from "./stage.js";
import {
  changed,
  events,
  framesOf,
  go,
  hasArrived,
  isVideo,
  open,
  partOf,
  partsLeft,
  readOverview,
  refresh,
  select,
  state,
  summary,
} from "./state.js";
import { renderTimeline, step, togglePlaying } from "./timeline.js";

const helpDialog = byIdAs("help-dialog", HTMLDialogElement);
const finishDialog = byIdAs("finish-dialog", HTMLDialogElement);
/** Whether the page shows only a message, after `showOnly`. */
const isBare = () => document.body.classList.contains("bare");

function savingStatus() {
  if (saving.isStuck) return "Not saved";
  if (state.hasUnsaved) return "Saving…";
  return saving.done.length > 0 ? "Saved" : "";
}

function render() {
  if (isBare()) return;
  const position = state.order.indexOf(state.wanted.file);
  setText("name", summary()?.path ?? "");
  setText("saving", savingStatus());
  setText("alert-text", saving.fault);
  setText("discard", saving.isStuck ? "Discard" : "Close");
  byId("alert").hidden = !saving.fault;
  button("retry").hidden = !saving.isStuck;
  button("undo").disabled = saving.done.length === 0 && !state.hasUnsaved;
  button("redo").disabled = saving.undone.length === 0;
  button("finish").disabled = saving.isStuck;
  button("confirm").disabled = saving.queue.length > 0;
  button("previous").disabled = position <= 0;
  button("next").disabled = position + 1 >= state.order.length;
  for (const view of ["original", "published"])
    button(view).ariaPressed = String(state.wanted.view === view);
  renderFiles();
  renderTimeline();
  renderStage();
  renderPanel();
}

/**
 * Leaves nothing on the page but a message.
 * @type {(title: string, text: string) => void}
 */
function showOnly(title, text) {
  document.body.classList.add("bare");
  byId("stage").ariaBusy = "false";
  byId("picture").replaceChildren();
  showMessage(title, text);
}

/** @param {number} steps */
function openAnother(steps) {
  const file = state.order[state.order.indexOf(state.wanted.file) + steps];
  if (file !== undefined) open(file);
  else if (steps > 0) noteSeen();
  changed();
}

function recordEmptyAndGoOn() {
  if (!hasArrived()) return;
  recordEmpty();
  noteSeen();
  openAnother(1);
}

/**
 * The parts that `goToNext` has been through, each as its file and its number.
 * @type {Set<string>}
 */
const passed = new Set();

/**
 * Goes to the next check. If none is left, goes to the next part, then to the next file, and at
 * last offers to finish.
 */
function goToNext() {
  const { file } = state.shown;
  if (state.wanted.file !== file || visitNext()) return;
  noteSeen();
  passed.add(`${file} ${partOf()}`);
  const isNew = (/** @type {number} */ file, /** @type {number} */ part) =>
    !passed.has(`${file} ${part}`);
  const part = partsLeft(file).find((part) => isNew(file, part));
  const position = state.order.indexOf(file);
  const left = filesLeft().filter((other) => partsLeft(other).some((part) => isNew(other, part)));
  const next = left.find((other) => state.order.indexOf(other) > position) ?? left[0];
  select(null);
  zoomBy(0);
  if (part !== undefined) go({ frame: framesOf(part)[0] });
  else if (next !== undefined) open(next);
  else askToFinish();
}

function askToFinish() {
  state.isPlaying = false;
  noteSeen();
  reportSeen();
  const { output, records } = state.overview;
  const left = filesLeft().length;
  const failed = failedFiles().length;
  const unrecorded = state.overview.files.filter((file) => !file.has_record).length;
  const lines = [
    left > 0
      ? `${plural(left, "file has", "files have")} not been looked at in full.`
      : "You have looked at everything.",
    failed > 0 ? `${plural(failed, "file", "files")} failed, and will get no new copy.` : "",
    unrecorded > 0
      ? `${plural(unrecorded, "file has", "files have")} no record${output === null ? "" : ", and will get no copy"}.`
      : "",
    output === null ? `Your edits are saved in “${records}”.` : `The copies go to “${output}”.`,
  ];
  setText("finish-title", output === null ? "Finish the review?" : "Write the copies?");
  setText("confirm", output === null ? "Finish" : "Write the copies");
  byId("finish-text").replaceChildren(
    ...lines.filter(Boolean).map((line) => element("p", {}, line)),
  );
  finishDialog.returnValue = "";
  finishDialog.showModal();
  changed();
}

async function finish() {
  const { output, records } = state.overview;
  showOnly(
    output === null ? "Finishing…" : "Writing the copies…",
    "The terminal shows how far that has come.",
  );
  try {
    const done =
      output === null ? `Your edits are in “${records}”.` : `The copies are in “${output}”.`;
    if (await postFinish()) showOnly("Done", `${done} You can close this tab.`);
    else
      showOnly(
        "Not all copies were written",
        `The terminal says which, and why. Your edits are in “${records}”.`,
      );
  } catch (fault) {
    showOnly("That could not be finished", sentence(fault));
  }
}

/** @type {Record<string, (event: KeyboardEvent) => unknown>} */
const KEYS = {
  ArrowUp: () => openAnother(-1),
  ArrowDown: () => openAnother(1),
  ArrowLeft: ({ repeat }) => (isVideo() ? step(-1, repeat) : openAnother(-1)),
  ArrowRight: ({ repeat }) => (isVideo() ? step(1, repeat) : openAnother(1)),
  j: () => step(-30),
  l: () => step(30),
  " ": togglePlaying,
  n: goToNext,
  v: () => go({ view: state.wanted.view === "original" ? "published" : "original" }),
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: () => zoomBy(0),
  z: () => zoomTo(),
  b: addBox,
  ",": () => selectAnother(-1),
  ".": () => selectAnother(1),
  Enter: () => (lacksRecord() ? recordEmptyAndGoOn() : acceptSelected()),
  k: keepSelected,
  Delete: deleteSelected,
  Backspace: deleteSelected,
  Escape: () => select(null),
  "?": () => helpDialog.showModal(),
};

/** @param {KeyboardEvent} event */
function actionOf({ key, shiftKey, altKey, ctrlKey, metaKey }) {
  const letter = key.length === 1 ? key.toLowerCase() : key;
  if (shiftKey && key.startsWith("Arrow")) {
    const is = (/** @type {string} */ direction) => Number(key === `Arrow${direction}`);
    return () => nudge(is("Right") - is("Left"), is("Down") - is("Up"), altKey);
  }
  // While a box is being drawn or moved, no other key may change the picture.
  if (isEditing()) return key === "Escape" ? cancelGesture : undefined;
  if (ctrlKey || metaKey) return { z: () => undo(shiftKey), y: () => undo(true) }[letter];
  return altKey ? undefined : KEYS[letter];
}

document.addEventListener("keydown", (event) => {
  const target = event.target instanceof HTMLElement ? event.target : document.body;
  if (target.matches("input") && ["Enter", "Escape"].includes(event.key)) return target.blur();
  const isPress = target.matches("button") && ["Enter", " "].includes(event.key);
  const action = actionOf(event);
  if (
    !action ||
    isPress ||
    isBare() ||
    helpDialog.open ||
    finishDialog.open ||
    target.matches("input, select")
  )
    return;
  event.preventDefault();
  action(event);
});
document.addEventListener("keyup", ({ key }) => key.startsWith("Arrow") && commitDraft());
// A field loses the focus first, so that its text is applied to the box that was selected until
// now.
document.addEventListener(
  "pointerdown",
  ({ target }) => {
    const field = document.activeElement;
    if (field instanceof HTMLInputElement && field !== target) field.blur();
  },
  { capture: true },
);
// A clicked button gives up the focus, so that keys act on the picture again.
document.addEventListener("click", ({ detail }) => {
  if (detail > 0 && document.activeElement instanceof HTMLButtonElement)
    document.activeElement.blur();
});

const BUTTONS = {
  undo: () => undo(),
  redo: () => undo(true),
  help: () => helpDialog.showModal(),
  finish: askToFinish,
  retry,
  discard,
  previous: () => openAnother(-1),
  next: () => openAnother(1),
  onward: goToNext,
  empty: recordEmptyAndGoOn,
  original: () => go({ view: "original" }),
  published: () => go({ view: "published" }),
  "zoom-out": () => zoomBy(1 / 1.5),
  "zoom-fit": () => zoomBy(0),
  "zoom-in": () => zoomBy(1.5),
};
for (const [id, action] of Object.entries(BUTTONS)) button(id).onclick = action;
finishDialog.onclose = () => finishDialog.returnValue && finish();

addEventListener("beforeunload", (event) => state.hasUnsaved && event.preventDefault());
addEventListener("pagehide", reportSeen);
// Another tab may have made edits meanwhile.
addEventListener("focus", () => isBare() || state.hasUnsaved || refresh());
events.addEventListener("change", render);

try {
  await readOverview();
  setText("records", state.overview.records);
  document.body.classList.toggle("single", state.overview.files.length === 1);
  sortFiles();
  const first = filesLeft()[0] ?? state.order[0];
  if (first !== undefined) open(first);
  else
    showOnly(
      "There is nothing to review",
      `“${state.overview.records}” has no records. End haarscan with Ctrl-C, and name some pictures after that file to label them.`,
    );
} catch (fault) {
  showOnly("The review cannot be loaded", sentence(fault));
}
