// Making edits, and noting what has been looked at. Edits show at once, and are saved one after
// another. One that fails waits to be tried again.

/** @import {Box, Change, Range, Rect} from "./api.js" */
/** @typedef {{file: number, frame: number, step: number}} Step */
import { postEdit, postSeen, Refused } from "./api.js";
import { keyOf } from "./checks.js";
import { sentence } from "./dom.js";
import {
  changed,
  events,
  findTracksAndChecks,
  frameAt,
  go,
  isVideo,
  merged,
  refresh,
  state,
  summary,
} from "./state.js";

/** A photo that shows for fewer milliseconds than this was only skipped, and not looked at. */
const MIN_VIEWING_TIME = 150;
/** The frames that have been shown are reported together, after this many milliseconds. */
const REPORT_DELAY = 1000;

export const saving = {
  /** @type {(() => Promise<unknown>)[]} */
  queue: [],
  /** Why the last save failed. */
  fault: "",
  /** Whether the failed save can be tried again. It is then still first in the queue. */
  isStuck: false,
  /** @type {Step[]} */
  done: [],
  /** @type {Step[]} */
  undone: [],
};

/**
 * A new track has a negative stand-in number until haarscan has given it a real one. This maps each
 * stand-in to that number.
 * @type {Map<number, number>}
 */
const givenNumbers = new Map();
/**
 * The tracks that were drawn in this page, each as its file and its number.
 * @type {Set<string>}
 */
const drawnTracks = new Set();
let lastStandIn = 0;
let lastLabel = "";
let isSending = false;

/** @param {() => Promise<unknown>} send */
function enqueue(send) {
  saving.queue.push(send);
  if (!saving.isStuck) sendAll();
}

async function sendAll() {
  if (isSending) return;
  [isSending, saving.isStuck] = [true, false];
  changed();
  while (saving.queue[0] && !saving.isStuck) {
    try {
      await saving.queue[0]();
    } catch (fault) {
      saving.isStuck = !(fault instanceof Refused);
      saving.fault = `Not saved. ${sentence(fault)}`;
    }
    if (!saving.isStuck) saving.queue.shift();
  }
  isSending = false;
  if (!saving.isStuck && state.hasUnsaved) {
    state.hasUnsaved = false;
    refresh();
  }
  changed();
}

export function retry() {
  saving.fault = "";
  sendAll();
}

export function discard() {
  if (saving.isStuck) saving.queue = [];
  retry();
}

/**
 * Queues an edit for saving. Call it once the page shows the edit.
 * @param {object} edit
 * @param {Box | null} target The box as it was before the edit.
 * @param {number} [standIn] The number that the page has given to a new track.
 */
function save(edit, target, standIn) {
  const { file, frame } = state.shown;
  if (!saving.isStuck) saving.fault = "";
  [state.hasUnsaved, state.isPlaying] = [true, false];
  findTracksAndChecks();
  enqueue(async () => {
    const track = givenNumbers.get(target?.track ?? 0) ?? target?.track;
    const saved = await postEdit(file, { ...edit, target: { ...target, track } });
    if (drawnTracks.has(`${file} ${standIn}`)) drawnTracks.add(`${file} ${saved.track}`);
    if (standIn !== undefined) renumber(standIn, saved.track ?? undefined);
    saving.done.push({ file, frame, step: saved.step });
    saving.undone = [];
  });
  changed();
}

/** @type {(standIn: number, track: number | undefined) => void} */
function renumber(standIn, track) {
  if (track !== undefined) givenNumbers.set(standIn, track);
  const boxes = state.part?.frames.flatMap((frame) => frame.boxes) ?? [];
  for (const box of [...boxes, state.selected]) if (box?.track === standIn) box.track = track;
}

/**
 * Adds a new box. It gets the label that was last typed, or else the label of the other boxes.
 * @param {Rect} rect
 */
export function draw(rect) {
  const { picture, shown, tracks } = state;
  const label = lastLabel || (tracks[0]?.best.box.label ?? "");
  const track = isVideo() ? --lastStandIn : undefined;
  drawnTracks.add(`${shown.file} ${track}`);
  state.selected = { ...rect, score: 1, doubt: 0, suggested: false, label, track };
  frameAt()?.boxes.push(state.selected);
  const size = { width: picture?.width, height: picture?.height };
  save({ action: "draw", frame: shown.frame, rect, label, size }, null, track);
}

/** @param {Box} box */
export const isDrawn = ({ track }) => drawnTracks.has(`${state.shown.file} ${track}`);

/** Whether this is a photo that neither a search nor a person has given a record. */
export function lacksRecord() {
  const isEmpty = state.picture !== null && frameAt()?.boxes.length === 0;
  return isEmpty && !isVideo() && !summary()?.has_record;
}

export function recordEmpty() {
  const [known, picture] = [summary(), state.picture];
  if (!known || !picture) return;
  known.has_record = true;
  save({ action: "empty", size: { width: picture.width, height: picture.height } }, null);
}

/**
 * Moves a box to `rect`. A box with a track may come from another frame, and then continues its
 * track in this one.
 * @param {Box} box
 * @param {Rect} rect
 */
export function place(box, { x, y, width, height }, frame = state.shown.frame) {
  const [target, rect] = [{ ...box }, { x, y, width, height }];
  const shown = frameAt(frame);
  state.selected = { ...box, ...rect, score: 1, doubt: 0, estimated: false, span: undefined };
  if (shown)
    shown.boxes = [...shown.boxes.filter((other) => keyOf(other) !== keyOf(box)), state.selected];
  save({ action: "place", frame, rect, target }, target);
}

/**
 * Changes a box, and its track in all these `frames`.
 * @type {(box: Box, what: Change, frames: Range) => void}
 */
export function change(box, what, frames) {
  const [target, key] = [{ ...box }, keyOf(box)];
  const track =
    what === "accept" && box.suggested && box.track !== undefined ? --lastStandIn : undefined;
  const accepted = { suggested: false, score: 1, doubt: 0, track: track ?? box.track };
  const fields = typeof what === "string" ? accepted : what;
  for (const [at, frame] of state.part?.frames.entries() ?? []) {
    const number = at + (state.part?.first ?? 0);
    if (number < frames[0] || number > frames[1]) continue;
    const edited = (/** @type {Box} */ old) => (what === "delete" ? [] : [{ ...old, ...fields }]);
    frame.boxes = frame.boxes.flatMap((old) => (keyOf(old) === key ? edited(old) : [old]));
  }
  if (typeof what === "object" && "label" in what) lastLabel = what.label;
  state.selected = what === "delete" ? null : { ...box, ...fields };
  save({ action: "change", frames, change: what, target }, target, track);
}

/**
 * All the frames of a box's track or record.
 * @type {(box: Box) => Range}
 */
export const allFrames = (box) =>
  box.track === undefined
    ? (box.span ?? [state.shown.frame, state.shown.frame])
    : [0, Number.MAX_SAFE_INTEGER];

/**
 * Takes back the last step, and shows the frame that it changed. With `isRedo`, takes back the last
 * undo instead.
 */
export function undo(isRedo = false) {
  [state.hasUnsaved, state.selected] = [true, null];
  enqueue(async () => {
    const [from, to] = isRedo ? [saving.undone, saving.done] : [saving.done, saving.undone];
    const last = from.pop();
    if (!last) return;
    const saved = await postEdit(last.file, { action: "undo", step: last.step }).catch((fault) => {
      if (!(fault instanceof Refused)) from.push(last);
      throw fault;
    });
    to.push({ ...last, step: saved.step });
    [state.selected, state.isPlaying] = [null, false];
    go({ file: last.file, frame: last.frame });
  });
}

let shownSince = Infinity;
/** @type {Map<number, Range[]>} */
const unreported = new Map();

/** Notes that the picture has been looked at. */
export function noteSeen() {
  const [{ file, frame }, known] = [state.shown, summary()];
  if (!known || !state.picture) return;
  if (known.seen.some(([first, last]) => first <= frame && frame <= last)) return;
  known.seen = merged([...known.seen, [frame, frame]]);
  if (unreported.size === 0) setTimeout(reportSeen, isVideo() ? REPORT_DELAY : 0);
  unreported.set(file, merged([...(unreported.get(file) ?? []), [frame, frame]]));
}

export function reportSeen() {
  for (const [file, frames] of unreported) enqueue(() => postSeen(file, frames));
  unreported.clear();
}

// A video's frame counts as seen once it has been shown, but a photo only when the person moves on
// from it.
events.addEventListener("change", () => {
  const [isLeaving, now] = [state.wanted.file !== state.shown.file, performance.now()];
  if (isVideo() || (isLeaving && now - shownSince > MIN_VIEWING_TIME)) noteSeen();
  shownSince = isLeaving || !state.picture ? Infinity : Math.min(shownSince, now);
});
