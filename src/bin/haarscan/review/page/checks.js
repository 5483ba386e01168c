// Finding the tracks among the boxes of one part of a file, and what a person should check there.

/** @import {Box, Part, Range, Rect} from "./api.js" */

/**
 * @typedef {{frame: number, box: Box}} Sighting
 * @typedef {{all: Sighting[], best: Sighting}} Track All boxes without a track form one of these.
 */

/**
 * @typedef {object} Check
 * @property {"suggestion" | "weak" | "gap"} kind
 * @property {number} frame The frame to show.
 * @property {Box} box
 * @property {number} doubt
 * @property {Range} frames
 * @property {Rect} [end] For a gap, where the face is next seen.
 */

/** A track that begins nearby, within this many seconds of another's end, may be the same face. */
const LONGEST_GAP = 2;
/** A gap is worth asking about only if the track before it has a box with at least this score. */
const CLEAR_SCORE = 0.75;
/** A box that lasts for fewer frames than this has its doubt reduced in proportion. */
const BRIEF_FRAMES = 15;

/** @type {(rect: Rect) => number} */
export const area = ({ width, height }) => width * height;

/**
 * A key that is the same for all the boxes of one track, and is otherwise a box's own.
 * @type {(box: Box) => string}
 */
export const keyOf = ({ suggested, track, x, y, width, height }) =>
  `${suggested} ${track ?? [x, y, width, height]}`;

/**
 * The CSS classes of a box. A whole track is either weak or not, so for a box in a track, pass the
 * `doubt` of the track's best box.
 * @param {Box} box
 */
export function classesOf(box, doubt = box.doubt) {
  const kind = box.suggested ? "suggested" : box.keep ? "keep" : doubt > 0 ? "weak" : "";
  return `${kind} ${box.estimated ? "estimated" : ""}`;
}

/**
 * Groups the boxes into tracks. The faces that are largest for the longest come first, and
 * suggestions come last.
 * @param {Part} part
 * @returns {Track[]}
 */
export function tracksOf({ first, frames }) {
  const sightings = frames.flatMap(({ boxes }, at) =>
    boxes.map((box) => ({ frame: first + at, box })),
  );
  const groups = Map.groupBy(sightings, ({ box }) => `${box.suggested} ${box.track}`);
  const tracks = [...groups.values()].map((all) => {
    const rank = (/** @type {Sighting} */ { box }) => box.score - (box.estimated ? 1e-6 : 0);
    const best = all.reduce((best, other) => (rank(other) > rank(best) ? other : best));
    const presence = all.reduce((sum, { box }) => sum + Math.sqrt(area(box)), 0);
    return { all, best, weight: best.box.suggested ? -1 / presence : presence };
  });
  return tracks.sort((a, b) => b.weight - a.weight);
}

/**
 * The checks that overlap these `frames`, with the most doubtful first.
 * @type {(part: Part, tracks: Track[], frames: Range) => Check[]}
 */
export function checksOf(part, tracks, [first, last]) {
  /** @type {(sighting: Sighting, frames: Range) => Check} */
  const check = ({ frame, box }, frames) => {
    const doubt = box.doubt * Math.min((frames[1] - frames[0] + 1) / BRIEF_FRAMES, 1);
    return { kind: box.suggested ? "suggestion" : "weak", frame, box, doubt, frames };
  };
  const ofBoxes = tracks.flatMap(({ all, best }) =>
    best.box.track === undefined
      ? all.map((one) => check(one, [one.frame, one.frame]))
      : [check(best, [all[0]?.frame ?? 0, all.at(-1)?.frame ?? 0])],
  );
  return [...ofBoxes, ...gapsOf(part, tracks)]
    .filter(({ doubt, frames }) => doubt > 0 && frames[0] <= last && first <= frames[1])
    .sort((a, b) => b.doubt - a.doubt);
}

/**
 * Finds the gaps. In a gap, a clear face loses its cover, and a box soon returns at about the same
 * place.
 * @type {(part: Part, tracks: Track[]) => Check[]}
 */
function gapsOf({ first, frames }, tracks) {
  const clear = tracks.filter(({ best: { box } }) => {
    return box.track !== undefined && !box.suggested && box.score >= CLEAR_SCORE;
  });
  const ends = clear.flatMap(({ all }) =>
    all.filter((one, at) => all[at + 1]?.frame !== one.frame + 1),
  );
  return ends.flatMap(({ frame, box }) => {
    const { time = null, size } = frames[frame - first] ?? {};
    if (box.keep || time === null) return [];
    for (
      let later = frame + 1;
      (frames[later - first]?.time ?? Infinity) < time + LONGEST_GAP;
      later++
    ) {
      const end = frames[later - first]?.boxes.find((other) => mayBeSameFace(box, other));
      if (!end) continue;
      if (later === frame + 1) break;
      const doubt = Math.sqrt(area(box) / (size ? size.width * size.height : 1));
      return [
        {
          kind: "gap",
          frame: (frame + later) >> 1,
          box,
          doubt,
          frames: [frame + 1, later - 1],
          end,
        },
      ];
    }
    return [];
  });
}

/**
 * Whether the `other` box, in a later frame, may be of the same face as `box`.
 * @type {(box: Box, other: Box) => boolean}
 */
function mayBeSameFace(box, other) {
  const across = other.x - box.x + (other.width - box.width) / 2;
  const down = other.y - box.y + (other.height - box.height) / 2;
  const growth = area(other) / area(box);
  const isNear = Math.hypot(across, down) < Math.sqrt(area(box)) && growth > 1 / 3 && growth < 3;
  return !other.suggested && (other.track === box.track || isNear);
}
