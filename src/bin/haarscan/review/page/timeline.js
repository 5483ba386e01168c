// A video's time line: its parts, a row for each track in this part, and playing.

/** @import {Range} from "./api.js" */
/** @import {Track} from "./checks.js" */
import { classesOf } from "./checks.js";
import {
  button,
  byId,
  byIdAs,
  element,
  formatTime,
  percent,
  reveal,
  rowsInView,
  setText,
} from "./dom.js";
import { nameOf } from "./panel.js";
import { thumbnail } from "./pictures.js";
import {
  changed,
  frameAt,
  framesOf,
  go,
  goToBox,
  isVideo,
  partOf,
  select,
  shareSeen,
  state,
  summary,
  trackOf,
} from "./state.js";

/**
 * The most seconds for which a frame is shown while playing. A page, which has no time, shows for
 * this long.
 */
const LONGEST_FRAME = 0.5;
const ROW_HEIGHT = 34;

const [tracks, rows, parts] = [byId("tracks"), byId("track-rows"), byId("parts")];
const frameInput = byIdAs("frame", HTMLInputElement);
/** @type {Track[] | null} */
let listedFrom = null;
/** @type {Track[]} */
let listed = [];
/** @type {Map<Track, HTMLElement>} */
let rowsByTrack = new Map();
/** @type {Track | undefined} */
let revealed;

export function renderTimeline() {
  const file = summary();
  byId("timeline").hidden = !isVideo();
  if (!file || !isVideo()) return;
  const [[first, last], { frame }, time] = [framesOf(), state.shown, frameAt()?.time ?? null];
  if (listedFrom !== state.tracks) {
    listedFrom = state.tracks;
    const isInPart = (/** @type {Track} */ { all }) =>
      all.some(({ frame }) => first <= frame && frame <= last);
    listed = state.tracks.filter(isInPart);
    rows.style.height = `${listed.length * ROW_HEIGHT}px`;
  }
  const selected = trackOf();
  if (selected && selected !== revealed) reveal(tracks, ROW_HEIGHT, listed.indexOf(selected));
  revealed = selected;
  renderRows();
  byId("playhead").style.left = percent((state.wanted.frame - first + 0.5) / (last - first + 1));
  byId("seen-runs").replaceChildren(...file.seen.flatMap((range) => runBar(range, "seen")));
  setText("seen-text", `${Math.floor(100 * shareSeen(file.seen, [first, last]))}% looked at`);
  if (document.activeElement !== frameInput) frameInput.value = String(frame);
  frameInput.max = String(file.frames - 1);
  const count = `of 0–${file.frames - 1}${file.is_counting ? " so far" : ""}`;
  setText("clock", time === null ? count : `${count} · ${formatTime(time)}`);
  setText("play", state.isPlaying ? "Pause" : "Play");
  renderParts(file.doubts, file.seen);
}

/**
 * Creates the rows that are in view. A row that stays in view is left in place, so that it keeps
 * the focus.
 */
function renderRows() {
  const [first, end] = rowsInView(tracks, ROW_HEIGHT);
  const [old, inView] = [rowsByTrack, listed.slice(first, end)];
  for (const [track, row] of old) if (!inView.includes(track)) row.remove();
  rowsByTrack = new Map(inView.map((track) => [track, old.get(track) ?? row(track)]));
  for (const [at, [track, row]] of [...rowsByTrack].entries()) {
    if (!row.isConnected) rows.insertBefore(row, rows.children[at] ?? null);
    row.classList.toggle("selected", track === revealed);
  }
  rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
}

/**
 * Draws a bar for each part, whose height shows the part's doubt.
 * @type {(doubts: number[], seen: Range[]) => void}
 */
function renderParts(doubts, seen) {
  parts.hidden = doubts.length < 2;
  if (parts.children.length !== doubts.length) {
    const onclick = (/** @type {number} */ part) => () => go({ frame: framesOf(part)[0] });
    parts.replaceChildren(
      ...doubts.map((_, part) => element("button", { className: "part", onclick: onclick(part) })),
    );
  }
  const most = doubts.reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
  for (const [part, bar] of [...parts.querySelectorAll("button")].entries()) {
    bar.title = `Frames ${framesOf(part).join("–")}`;
    bar.ariaCurrent = String(part === partOf());
    bar.tabIndex = Math.abs(part - partOf()) < 2 ? 0 : -1;
    bar.style.setProperty("--doubt-share", String((doubts[part] ?? 0) / most));
    bar.style.setProperty("--seen", String(shareSeen(seen, framesOf(part))));
  }
}

/** @param {Track} track */
function row({ all, best }) {
  /** @type {{frames: Range, style: string}[]} */
  const runs = [];
  for (const { frame, box } of all) {
    const [previous, style] = [runs.at(-1), classesOf(box, best.box.doubt)];
    if (previous?.style === style && frame <= previous.frames[1] + 1) previous.frames[1] = frame;
    else runs.push({ frames: [frame, frame], style });
  }
  const isTracked = best.box.track !== undefined;
  const picture = thumbnail("row", {
    file: state.shown.file,
    frame: best.frame,
    view: "thumbnail",
    rect: best.box,
  });
  const onclick = () => goToBox(best.frame, best.box);
  const name = element(
    "button",
    { className: "name", onclick },
    picture,
    isTracked ? nameOf(best.box) : "No track",
  );
  const lane = element(
    "div",
    { className: "lane" },
    ...runs.flatMap(({ frames, style }) => runBar(frames, style)),
  );
  lane.onpointerdown = () => select(isTracked ? best.box : null);
  return element("div", { className: "row" }, name, lane);
}

/**
 * A bar for those of the `frames` that are in this part, or no element if none are.
 * @type {(frames: Range, style: string) => HTMLElement[]}
 */
function runBar(frames, style) {
  const [first, last] = framesOf();
  const [from, to] = [Math.max(frames[0], first), Math.min(frames[1], last)];
  const span = element("span", { className: `run ${style}` });
  span.style.left = percent((from - first) / (last - first + 1));
  span.style.width = percent((to - from + 1) / (last - first + 1));
  return from <= to ? [span] : [];
}

/**
 * Moves by a number of `frames`. A key that `isHeld` counts from the frame that is shown, so that
 * it skips none.
 * @param {number} frames
 */
export function step(frames, isHeld = false) {
  state.isPlaying = false;
  const { frame } = isHeld ? state.shown : state.wanted;
  if (state.wanted.file === state.shown.file) go({ frame: frame + frames });
}

let plays = 0;

/**
 * Starts or stops playing. No frame is skipped, so on a slow machine playing takes longer than the
 * video.
 */
export async function togglePlaying() {
  const [play, isLast] = [++plays, () => state.shown.frame + 1 >= (summary()?.frames ?? 0)];
  state.isPlaying = !state.isPlaying && isVideo();
  if (state.isPlaying && isLast()) await go({ frame: 0 });
  let due = performance.now();
  while (play === plays && state.isPlaying && !isLast() && state.picture) {
    const { frame } = state.shown;
    const seconds = (frameAt(frame + 1)?.time ?? Infinity) - (frameAt(frame)?.time ?? 0);
    due = Math.max(due + 1000 * Math.min(seconds, LONGEST_FRAME), performance.now());
    await new Promise((resume) =>
      setTimeout(() => requestAnimationFrame(resume), due - performance.now()),
    );
    if (play === plays && state.isPlaying) await go({ frame: state.wanted.frame + 1 });
  }
  if (play === plays) state.isPlaying = false;
  changed();
}

/** @param {PointerEvent} event */
function scrub(event) {
  const [{ left, width }, [first, last]] = [byId("seen").getBoundingClientRect(), framesOf()];
  const frame = first + Math.floor(((event.clientX - left) / width) * (last - first + 1));
  state.isPlaying = false;
  go({ frame: Math.max(Math.min(frame, last), first) });
}

tracks.onscroll = renderRows;
tracks.onpointerdown = (event) => {
  if (!(event.target instanceof Element && event.target.closest(".lane"))) return;
  tracks.setPointerCapture(event.pointerId);
  scrub(event);
};
tracks.onpointermove = (event) => tracks.hasPointerCapture(event.pointerId) && scrub(event);
frameInput.onchange = () => go({ frame: Math.floor(frameInput.valueAsNumber) || 0 });
button("back").onclick = () => step(-1);
button("forward").onclick = () => step(1);
button("play").onclick = togglePlaying;
