// What the page shows, and going elsewhere. A picture and its boxes always change together.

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
  /** @type {number[]} The files, as they are listed. */
  order: [],
  /** @type {Place} */
  wanted: { file: -1, frame: 0, view: "original" },
  /** @type {Place} */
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
  /** @type {Box | null} With a track, it stands for that track in every frame. */
  selected: null,
  isLoading: false,
  isPlaying: false,
  /** Whether the part shows edits that haarscan does not have yet. */
  hasUnsaved: false,
};

/** It tells of each "change" of the state. */
export const events = new EventTarget();
export const changed = () => events.dispatchEvent(new Event("change"));

let isStale = false;
let isReadingOn = false;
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

/** Until the picture that was asked for has come, an edit would be for one that is about to go. */
export const hasArrived = ({ file, frame } = state.wanted) =>
  file === state.shown.file && frame === state.shown.frame;

/**
 * Shows a frame of this file, with a box selected. Resolves to `false` if the person goes elsewhere first.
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

/** Where the selected track is at the nearest time, if it has no box in this frame. */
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

/** Call it when the part or its boxes have changed. */
export function examine() {
  state.tracks = state.part ? tracksOf(state.part) : [];
  state.checks = state.part ? checksOf(state.part, state.tracks, framesOf()) : [];
}

/**
 * Resolves once the page shows that place, or one that was asked for since.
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
 * A video opens at the start of its most doubtful part that is still to be looked at.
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
 * The parts of a file that have frames still to be looked at, from the most doubtful down.
 * @param {number} file
 */
export function partsLeft(file) {
  const { doubts = [], frames = 0, seen = [] } = summary(file) ?? {};
  const length = state.overview.part_frames;
  const isLeft = (/** @type {number} */ part) =>
    shareSeen(seen, [part * length, Math.min((part + 1) * length, Math.max(frames, 1)) - 1]) < 1;
  return [...doubts.keys()].filter(isLeft).sort((a, b) => (doubts[b] ?? 0) - (doubts[a] ?? 0));
}

/** @type {(seen: Range[], frames: Range) => number} */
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
    const isRead = isStale || !isSamePart || !state.part;
    isStale = false;
    const [part, picture] = await Promise.allSettled([
      isRead ? getPart(place.file, partOf(place.frame)) : state.part,
      getPicture(place.file, place.frame, place.view),
    ]);
    if (place.file !== state.shown.file) state.selected = null;
    if (!isSamePart) forgetThumbnails();
    state.shown = place;
    const [failure] = [part, picture].filter((result) => result.status === "rejected");
    state.fault = failure ? sentence(failure.reason) : "";
    state.picture = picture.status === "fulfilled" && !failure ? picture.value : null;
    // An edit that was made meanwhile must stay in view. Its save will have the part read again.
    if (isRead && !(isSamePart && state.part && (state.hasUnsaved || isStale))) {
      take(part.status === "fulfilled" ? part.value : null);
    }
    changed();
  } while (isStale || state.wanted !== state.shown);
  state.isLoading = false;
  changed();
  fetchAhead();
  readOn();
}

/** @param {Part | null} part */
function take(part) {
  state.part = part;
  if (part) update(state.shown.file, part.file);
  examine();
}

/** @type {(file: number, news: Summary) => void} */
function update(file, news) {
  const known = summary(file);
  // The page notes what it shows at once, and tells haarscan a little later.
  if (known) Object.assign(known, news, { seen: merged([...known.seen, ...news.seen]) });
}

/** Has haarscan read the rest of a long video, whenever no picture is awaited. */
async function readOn() {
  if (isReadingOn) return;
  isReadingOn = true;
  while ((summary()?.is_counting || summary()?.is_surveying) && !state.isLoading && !state.fault) {
    const [{ file }, [, last]] = [state.shown, framesOf()];
    try {
      update(file, await getSummary(file));
    } catch (fault) {
      [state.fault, state.picture] = [sentence(fault), null];
    }
    if (framesOf()[1] === last) changed();
    else await refresh();
  }
  isReadingOn = false;
}

/** @param {Range[]} ranges */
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
