// The side panel, which lists what to check in this picture or part, and edits the selected box.

/** @import {Box, Change, Range} from "./api.js" */
/** @import {Check} from "./checks.js" */
import { keyOf } from "./checks.js";
import { button, byId, byIdAs, element, formatCount, setText } from "./dom.js";
import { allFrames, change, lacksRecord, place } from "./edits.js";
import { thumbnail } from "./pictures.js";
import { zoomTo } from "./stage.js";
import {
  frameAt,
  goToBox,
  hasArrived,
  isVideo,
  select,
  selectedBox,
  state,
  summary,
} from "./state.js";

/** A label is saved once no key has been pressed for this many milliseconds. */
const TYPING_PAUSE = 400;
/** The most checks that are listed. Any others move up into the list as these are answered. */
const MAX_LISTED = 100;
const TITLES = { suggestion: "A missed face?", weak: "Really a face?", gap: "A gap in a track?" };

const list = byId("checks");
const scope = byIdAs("scope", HTMLSelectElement);
const label = byIdAs("label", HTMLInputElement);
/** @type {Check[]} */
let listed = [];
/**
 * The keys of the checks that have been visited.
 * @type {Set<string>}
 */
const visited = new Set();
let selectedKey = "";
let typing = 0;

/** @param {Check} check */
const checkKey = ({ kind, box, frames }) =>
  `${state.shown.file} ${kind} ${keyOf(box)} ${frames[0]}`;

/** @param {Check} check */
function isSelected({ kind, box, frames: [first, last] }) {
  const isInGap = first <= state.shown.frame && state.shown.frame <= last;
  return (
    state.selected !== null && keyOf(box) === keyOf(state.selected) && (kind !== "gap" || isInGap)
  );
}

export function renderPanel() {
  if (listed !== state.checks) {
    listed = state.checks;
    list.replaceChildren(...listed.slice(0, MAX_LISTED).map(item));
  }
  for (const [at, check] of listed.entries()) {
    list.children[at]?.classList.toggle("selected", isSelected(check));
  }
  setText(
    "checks-title",
    listed.length > 0 ? `${formatCount(listed.length)} to check` : "To check",
  );
  const isShown = state.picture !== null && !summary()?.error;
  let advice = state.tracks.length > 0 ? "Nothing here is in doubt." : "There are no boxes here.";
  if (lacksRecord()) advice = "This picture has no record, so nothing has searched it.";
  setText(
    "no-checks",
    isShown && listed.length === 0 ? `${advice} Look for anything that needs a box.` : "",
  );
  button("empty").hidden = !lacksRecord();
  renderSelection();
}

/** @param {Check} check */
function item(check) {
  const { kind, box, frames } = check;
  const view = isVideo() ? "thumbnail" : "original";
  const picture = thumbnail("check", {
    file: state.shown.file,
    frame: check.frame,
    view,
    rect: box,
  });
  const show = element(
    "button",
    { className: "show", ariaLabel: "Show it", title: "Show it", onclick: () => visit(check) },
    picture,
  );
  const accept = { suggestion: "Accept", weak: "Confirm", gap: "Fill in" }[kind];
  const actions = [element("button", { onclick: () => resolve(check) }, accept)];
  if (kind !== "gap") {
    // The next check moves up under the pointer, and a double click must not delete its box too,
    // which would uncover a face.
    const onclick = (/** @type {MouseEvent} */ { detail }) =>
      (detail < 2 || box.suggested) && change(box, "delete", frames);
    actions.push(element("button", { onclick }, kind === "weak" ? "Delete" : "Dismiss"));
  }
  const where = frames[0] === frames[1] ? `frame ${frames[0]}` : `frames ${frames.join("–")}`;
  const detail = `${kind === "weak" ? "Hidden" : "Visible"}, ${isVideo() ? where : `score ${box.score.toFixed(2)}`}`;
  return element(
    "li",
    { className: "check" },
    show,
    element("strong", {}, TITLES[kind]),
    element("span", { className: "quiet" }, detail),
    element("div", { className: "actions" }, ...actions),
  );
}

/** @param {Check} check */
function resolve({ box, frames, end }) {
  if (end) place(box, end, frames[1]);
  else change(box, "accept", frames);
}

/** @param {Check} check */
async function visit(check) {
  visited.add(checkKey(check));
  if (!(await goToBox(check.frame, check.box))) return;
  zoomTo();
  list.querySelector(".selected")?.scrollIntoView({ block: "nearest" });
}

/** Goes to the most doubtful check that has not been visited. Returns whether there was one. */
export function visitNext() {
  const next = state.checks.find((check) => !visited.has(checkKey(check)));
  if (next) visit(next);
  return next !== undefined;
}

function renderSelection() {
  const box = selectedBox() ?? (state.selected?.track === undefined ? undefined : state.selected);
  byId("selection").hidden = !box;
  if (!box) return;
  if (selectedKey !== keyOf(box)) [selectedKey, scope.value] = [keyOf(box), "track"];
  if (document.activeElement !== label) label.value = box.label ?? "";
  setText("selection-title", nameOf(box));
  const source = box.estimated
    ? "estimated"
    : box.score === 1
      ? "confirmed"
      : `score ${box.score.toFixed(2)}`;
  const place = `${box.width}×${box.height} at ${box.x}, ${box.y}; ${source}`;
  setText("selection-text", selectedBox() ? place : "It has no box in this frame.");
  byId("scope-field").hidden = (box.track === undefined && !box.span) || !isVideo();
  byId("label-field").hidden = box.suggested || (state.overview.output !== null && !box.label);
  button("accept").hidden = !box.suggested;
  button("keep").hidden = box.suggested;
  setText("keep", box.keep ? "Hide again" : "Keep visible");
  setText("delete", box.suggested ? "Dismiss" : "Delete");
}

/** @param {Box} box */
export function nameOf({ suggested, track }) {
  if (suggested) return "Suggestion";
  return track === undefined ? "Box" : track < 0 ? "New track" : `Track ${track}`;
}

/** @param {Change} what */
function changeSelected(what) {
  const [box, { frame }] = [selectedBox() ?? state.selected, state.shown];
  if (!box || byId("selection").hidden || !hasArrived()) return;
  const [first, last] = allFrames(box);
  /** @type {Range} */
  const frames = [
    ["frame", "later"].includes(scope.value) ? frame : first,
    ["frame", "earlier"].includes(scope.value) ? frame : last,
  ];
  change(box, what, frames);
}

export const deleteSelected = () => changeSelected("delete");

export function keepSelected() {
  const box = selectedBox() ?? state.selected;
  if (box && !box.suggested) changeSelected({ keep: !box.keep });
}

export function acceptSelected() {
  const check = state.checks.find(isSelected);
  if (check?.end && hasArrived()) resolve(check);
  else if (check || state.selected?.suggested) changeSelected("accept");
}

function saveLabel() {
  clearTimeout(typing);
  const text = label.value.trim();
  if (text !== ((selectedBox() ?? state.selected)?.label ?? "")) changeSelected({ label: text });
}

/**
 * Selects the box that is this number of `steps` further from left to right.
 * @param {number} steps
 */
export function selectAnother(steps) {
  const boxes = frameAt()?.boxes.toSorted((a, b) => a.x - b.x) ?? [];
  const selected = selectedBox();
  const from = selected ? boxes.indexOf(selected) : steps > 0 ? -1 : 0;
  select(boxes.at((from + steps) % boxes.length) ?? null);
}

button("accept").onclick = acceptSelected;
button("keep").onclick = keepSelected;
button("delete").onclick = deleteSelected;
label.onchange = saveLabel;
label.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(saveLabel, TYPING_PAUSE);
};
