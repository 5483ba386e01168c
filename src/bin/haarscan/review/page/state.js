// The page's state, and navigation between files and frames. A picture and its boxes always change
// together.

/** @import {Box, Overview, Part, Range, Summary} from "./api.js" */
/** @import {Check, Track} from "./checks.js" */
/** @import {Picture} from "./pictures.js" */
import { getOverview, getPart, getSummary } from "./api.js";
import { checksOf, keyOf, tracksOf } from "./checks.js";
import { sentence } from "./dom.js";
import { forgetPublished, forgetThumbnails, getPicture } from "./pictures.js";

/** @typedef {{file: number, frame: number, view: "original" | "published"}} Place */

export const state = {
  /** @type {Overview} */
  overview: { records: "", output: null, part_frames: 1, files: [] },
  /**
   * The indices of the files, in the order in which they are listed.
   * @type {number[]}
   */
  order: [],
  /**
   * The place that was last asked for, which may still be loading.
   * @type {Place}
   */
  wanted: { file: -1, frame: 0, view: "original" },
  /**
   * The place that is on the screen.
   * @type {Place}
   */
  shown: { file: -1, frame: 0, view: "original" },
  /** @type {Part | null} */
  part: null,
  /** @type {Picture | null} */
  picture: null,
  /** Why there is no picture. */
  fault: "",
  /** @type {Track[]} */
  tracks: [],
  /** @type {Check[]} */
  checks: [],
  /**
   * The selected box. If it has a track, that track is selected in every frame.
   * @type {Box | null}
   */
  selected: null,
  isLoading: false,
  isPlaying: false,
  /** Whether the part shows edits that haarscan does not have yet. */
  hasUnsaved: false,
};

/** This fires a "change" event whenever the state changes. */
export const events = new EventTarget();
export const changed = () => events.dispatchEvent(new Event("change"));

let isStale = false;
let isReadingMore = false;
let loading = Promise.resolve();

/** @type {(file?: number) => Summary | undefined} */
export const summary = (file = state.shown.file) => state.overview.files[file];
export const isVideo = () => (summary()?.frames ?? 0) > 0;
export const frameAt = (frame = state.shown.frame) => state.part?.frames[frame - state.part.first];
export const partOf = (frame = state.shown.frame) => Math.floor(frame / state.overview.part_frames);

/** @type {(part?: number) => Range} */
export function framesOf(part = partOf()) {
  const first = part * state.overview.part_frames;
  return [
    first,
    Math.max(first, Math.min(first + state.overview.part_frames, summary()?.frames ?? 0) - 1),
  ];
}

/**
 * Whether the place that was asked for is shown. Until then, an edit would apply to a picture that
 * is about to be replaced.
 */
export const hasArrived = ({ file, frame } = state.wanted) =>
  file === state.shown.file && frame === state.shown.frame;

/**
 * Shows a frame of this file, with a box selected. Resolves to `false` if the person goes elsewhere
 * first.
 * @type {(frame: number, box: Box) => Promise<boolean>}
 */
export async function goToBox(frame, box) {
  const place = { ...state.shown, frame };
  if (state.wanted.file !== place.file) return false;
  state.isPlaying = false;
  await go({ frame });
  if (hasArrived(place)) select(box);
  return hasArrived(place);
}

/** The selected box, if this frame has it. */
export function selectedBox() {
  const key = state.selected && keyOf(state.selected);
  return frameAt()?.boxes.find((box) => keyOf(box) === key);
}

/** The track that a box is in, if it has one. */
export function trackOf(box = state.selected) {
  if (box?.track === undefined) return undefined;
  return state.tracks.find(
    ({ best }) => best.box.track === box.track && best.box.suggested === box.suggested,
  );
}

/** If the selected track has no box in this frame, its box in the nearest frame that has one. */
export function ghost() {
  const { selected, shown } = state;
  if (selected?.track === undefined || selected.suggested || selectedBox()) return undefined;
  const distance = (/** @type {{frame: number}} */ { frame }) => Math.abs(frame - shown.frame);
  return trackOf()?.all.reduce((a, b) => (distance(b) < distance(a) ? b : a)).box ?? selected;
}

/** @param {Box | null} box */
export function select(box) {
  state.selected = box;
  changed();
}

/** Works out the tracks and checks again. Call it when the part or its boxes have changed. */
export function findTracksAndChecks() {
  state.tracks = state.part ? tracksOf(state.part) : [];
  state.checks = state.part ? checksOf(state.part, state.tracks, framesOf()) : [];
}

/**
 * Navigates to a place. Resolves once the page shows that place, or one that was asked for since.
 * @param {Partial<Place>} place
 */
export function go(place) {
  const wanted = { ...state.wanted, ...place };
  const last = Math.max((summary(wanted.file)?.frames ?? 0) - 1, 0);
  state.wanted = { ...wanted, frame: Math.min(Math.max(wanted.frame, 0), last) };
  if (!state.isLoading && summary(wanted.file)) loading = load();
  changed();
  return loading;
}

/**
 * Opens a file. A video opens at the start of its most doubtful part that is still to be looked at.
 * @param {number} file
 */
export function open(file) {
  state.isPlaying = false;
  return go({ file, frame: openingFrame(file) });
}

/** Reads the boxes again, after a save here or in another tab. */
export function refresh() {
  isStale = true;
  forgetPublished();
  return go({});
}

export async function readOverview() {
  state.overview = await getOverview();
}

/**
 * The parts of a file that have frames still to be looked at, with the most doubtful first.
 * @param {number} file
 */
export function partsLeft(file) {
  const { doubts = [], frames = 0, seen = [] } = summary(file) ?? {};
  const length = state.overview.part_frames;
  const isLeft = (/** @type {number} */ part) =>
    shareSeen(seen, [part * length, Math.min((part + 1) * length, Math.max(frames, 1)) - 1]) < 1;
  return [...doubts.keys()].filter(isLeft).sort((a, b) => (doubts[b] ?? 0) - (doubts[a] ?? 0));
}

/**
 * The fraction of these `frames` that have been looked at.
 * @type {(seen: Range[], frames: Range) => number}
 */
export function shareSeen(seen, [first, last]) {
  const within = seen.map(([from, to]) =>
    Math.max(Math.min(to, last) - Math.max(from, first) + 1, 0),
  );
  return within.reduce((sum, count) => sum + count, 0) / (last - first + 1);
}

/** @param {number} file */
const openingFrame = (file) => (partsLeft(file)[0] ?? 0) * state.overview.part_frames;

async function load() {
  state.isLoading = true;
  do {
    const place = state.wanted;
    const isSamePart = place.file === state.shown.file && partOf(place.frame) === partOf();
    const needsPart = isStale || !isSamePart || !state.part;
    isStale = false;
    const [part, picture] = await Promise.allSettled([
      needsPart ? getPart(place.file, partOf(place.frame)) : state.part,
      getPicture(place.file, place.frame, place.view),
    ]);
    if (place.file !== state.shown.file) state.selected = null;
    if (!isSamePart) forgetThumbnails();
    state.shown = place;
    const [failure] = [part, picture].filter((result) => result.status === "rejected");
    state.fault = failure ? sentence(failure.reason) : "";
    state.picture = picture.status === "fulfilled" && !failure ? picture.value : null;
    // An edit made during the request must stay in view. The part is read again once that edit is
    // saved.
    if (needsPart && !(isSamePart && state.part && (state.hasUnsaved || isStale))) {
      setPart(part.status === "fulfilled" ? part.value : null);
    }
    changed();
  } while (isStale || state.wanted !== state.shown);
  state.isLoading = false;
  changed();
  fetchAhead();
  readMore();
}

/** @param {Part | null} part */
function setPart(part) {
  state.part = part;
  if (part) updateSummary(state.shown.file, part.file);
  findTracksAndChecks();
}

/** @type {(file: number, latest: Summary) => void} */
function updateSummary(file, latest) {
  const known = summary(file);
  // The seen frames are merged, since the page notes them at once but tells haarscan a little
  // later.
  if (known) Object.assign(known, latest, { seen: merged([...known.seen, ...latest.seen]) });
}

/** Has haarscan read the rest of a long video, whenever no picture is loading. */
async function readMore() {
  if (isReadingMore) return;
  isReadingMore = true;
  while (
    (summary()?.is_counting || summary()?.is_reading_boxes) &&
    !state.isLoading &&
    !state.fault
  ) {
    const [{ file }, [, last]] = [state.shown, framesOf()];
    try {
      updateSummary(file, await getSummary(file));
    } catch (fault) {
      [state.fault, state.picture] = [sentence(fault), null];
    }
    if (framesOf()[1] === last) changed();
    else await refresh();
  }
  isReadingMore = false;
}

/**
 * Sorts the ranges, and joins those that overlap or touch.
 * @param {Range[]} ranges
 */
export function merged(ranges) {
  /** @type {Range[]} */
  const result = [];
  for (const [first, last] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const previous = result.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else result.push([first, last]);
  }
  return result;
}

function fetchAhead() {
  const { file, frame, view } = state.shown;
  const next = state.order[state.order.indexOf(file) + 1];
  if (frame + 1 < (summary()?.frames ?? 0)) getPicture(file, frame + 1, view);
  else if (next !== undefined && summary(next)?.frames === 0) getPicture(next, 0, view);
}
