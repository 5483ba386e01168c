// The picture with its boxes: zooming, and drawing, moving and resizing by pointer or by keys.

/** @import {Box, Rect} from "./api.js" */
import { area, classesOf, keyOf } from "./checks.js";
import { byId, element, percent, sentence, setText } from "./dom.js";
import { allFrames, change, draw, isDrawn, place } from "./edits.js";
import {
  frameAt,
  ghost,
  hasArrived,
  isVideo,
  select,
  selectedBox,
  state,
  summary,
  trackOf,
} from "./state.js";

/** A pointer that moves by fewer screen pixels than this has clicked, and not dragged. */
const DRAG_THRESHOLD = 4;
const MIN_SIDE = 2;
/** The greatest zoom, in screen pixels for each pixel of the picture. */
const MAX_SCALE = 24;
/** Zooming to a box makes it fill this fraction of the stage. */
const FOCUS_SHARE = 0.2;
/** Zooming to a box enlarges the picture by at most this factor. */
const FOCUS_SCALE = 6;

const [stage, sheet, boxes] = [byId("stage"), byId("sheet"), byId("boxes")];

/** The zoom, as a multiple of the size at which the whole picture fits. */
let zoom = 1;
let shownFile = -1;
/**
 * The box that is being changed, and its new rectangle. For a new box, `box` is undefined.
 * @type {{box: Box | undefined, rect: Rect} | null}
 */
let draft = null;
/** @type {{move: (event: PointerEvent) => void, end: () => void} | null} */
let gesture = null;
/** @type {WeakMap<Element, Box>} */
const boxOf = new WeakMap();

export function renderStage() {
  const { picture, shown } = state;
  if (shown.file !== shownFile) [shownFile, zoom] = [shown.file, 1];
  const error = summary()?.error;
  stage.ariaBusy = String(state.isLoading && !state.isPlaying);
  sheet.hidden = !picture || Boolean(error);
  if (error) showMessage("This file has failed", `${sentence(error)} It gets no new copy.`);
  else if (state.fault) showMessage("This file cannot be shown", state.fault);
  else if (!picture) showMessage("Loading…", "");
  else byId("message").hidden = true;
  if (picture && !picture.image.isConnected) byId("picture").replaceChildren(picture.image);
  sheet.classList.toggle("published", shown.view === "published");
  resize();
  renderBoxes();
  const warning = sheet.hidden ? "" : warningText();
  byId("warning").hidden = !warning;
  setText("warning", warning);
  byId("hint").classList.toggle("urgent", continuedTrack() !== undefined);
  sheet.classList.toggle("continuing", continuedTrack() !== undefined);
  setText("hint", sheet.hidden ? "" : hintText());
}

/** @type {(title: string, text: string) => void} */
export function showMessage(title, text) {
  [sheet.hidden, byId("message").hidden] = [true, false];
  setText("message-title", title);
  setText("message-text", text);
}

function warningText() {
  const [{ size, warning } = {}, picture] = [frameAt(), state.picture];
  if (size && (size.width !== picture?.width || size.height !== picture.height)) {
    return `Its record is for ${size.width}×${size.height} pixels, so it is of another picture. Search it again.`;
  }
  return warning ? sentence(warning) : "";
}

function hintText() {
  if (continuedTrack())
    return "Draw the same face here, and the frames between are filled in. For another face, press Esc first.";
  if (ghost()) return "Drag the white outline onto the face to continue this track up to here.";
  if (isVideo() && trackOf()?.all.length === 1)
    return "This box is in one frame. Go to another, and draw it there too.";
  if (
    isVideo() &&
    state.shown.view === "published" &&
    state.tracks.some(({ best }) => best.box.track === undefined)
  ) {
    return "In the copy, boxes with no track are also carried across gaps, and held at their ends.";
  }
  if (state.shown.view === "published")
    return "This is how it will be published. Drag over any face that still shows.";
  const hasSuggestion = frameAt()?.boxes.some((box) => box.suggested);
  return `Drag to draw a box.${hasSuggestion ? " Click a dashed one to accept it." : ""} Scroll to zoom.`;
}

function renderBoxes() {
  const selected = selectedBox() ?? ghost();
  const isShown = (/** @type {Box} */ box) =>
    !box.suggested || state.shown.view === "original" || box === selected;
  // Small boxes are drawn last, so that none is out of reach beneath a large one.
  const all = (frameAt()?.boxes ?? []).filter(isShown).sort((a, b) => area(b) - area(a));
  if (selected && !all.includes(selected)) all.push(selected);
  const draftKey = draft?.box && keyOf(draft.box);
  const outlines = all.map((box) => {
    const style =
      box === selected && ghost() ? "ghost" : classesOf(box, (trackOf(box)?.best.box ?? box).doubt);
    const div = outline(draft && keyOf(box) === draftKey ? draft.rect : box, style);
    boxOf.set(div, box);
    const tag = [box.label, box.keep && "kept"].filter(Boolean).join(", ");
    if (tag) div.append(element("bdi", { className: "tag" }, tag));
    div.classList.toggle("selected", box === selected);
    const hasHandles = box === selected && !box.suggested && !continuedTrack();
    for (const corner of hasHandles ? ["nw", "ne", "sw", "se"] : []) {
      div.appendChild(element("span", { className: "handle" })).dataset.corner = corner;
    }
    return div;
  });
  boxes.replaceChildren(
    ...outlines,
    ...(draft && !draft.box ? [outline(draft.rect, "selected")] : []),
  );
}

/** @type {(rect: Rect, style: string) => HTMLElement} */
function outline({ x, y, width, height }, style) {
  const [div, size] = [element("div", { className: `box ${style}` }), pictureSize()];
  const [left, top] = [percent(x / size.width), percent(y / size.height)];
  Object.assign(div.style, {
    left,
    top,
    width: percent(width / size.width),
    height: percent(height / size.height),
  });
  return div;
}

const pictureSize = () => state.picture ?? { width: 1, height: 1 };

/** The scale at which the whole image fits the stage, in screen pixels for each of its pixels. */
function fittingScale() {
  const { naturalWidth = 1, naturalHeight = 1 } = state.picture?.image ?? {};
  return Math.min(
    (stage.offsetWidth - 24) / naturalWidth,
    (stage.offsetHeight - 24) / naturalHeight,
  );
}

function resize() {
  const { naturalWidth = 1, naturalHeight = 1 } = state.picture?.image ?? {};
  const scale = zoom * fittingScale();
  Object.assign(sheet.style, {
    width: `${naturalWidth * scale}px`,
    height: `${naturalHeight * scale}px`,
  });
}

/** @typedef {{clientX: number, clientY: number}} Pointer */

/** @returns {Pointer} */
function middle() {
  const { left, top } = stage.getBoundingClientRect();
  return { clientX: left + stage.clientWidth / 2, clientY: top + stage.clientHeight / 2 };
}

/** @param {Pointer} pointer */
function pointAt({ clientX, clientY }) {
  const [{ left, top, width, height }, size] = [sheet.getBoundingClientRect(), pictureSize()];
  return {
    x: ((clientX - left) / width) * size.width,
    y: ((clientY - top) / height) * size.height,
  };
}

/**
 * Zooms, and then scrolls so that a `point` of the picture lies under the `pointer`. A `factor` of
 * 0 fits the whole picture.
 * @param {number} factor
 */
export function zoomBy(factor, pointer = middle(), point = pointAt(pointer)) {
  zoom = Math.max(Math.min(zoom * factor, MAX_SCALE / fittingScale()), 1);
  resize();
  const [{ left, top, width, height }, size] = [sheet.getBoundingClientRect(), pictureSize()];
  stage.scrollLeft += left + (point.x / size.width) * width - pointer.clientX;
  stage.scrollTop += top + (point.y / size.height) * height - pointer.clientY;
}

export function zoomTo(rect = selectedBox() ?? ghost()) {
  if (!rect) return;
  const share = Math.max(rect.width / stage.clientWidth, rect.height / stage.clientHeight);
  const scale = Math.min(FOCUS_SHARE / share, FOCUS_SCALE);
  const centre = { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 };
  zoomBy(scale / fittingScale() / zoom, middle(), centre);
}

/**
 * The track that drawing a box would continue. Only a track that was drawn in this page counts, so
 * that drawing never pulls a detected track away from its face.
 */
function continuedTrack() {
  const box = ghost();
  return box && !box.keep && isDrawn(box) ? box : undefined;
}

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.round(Math.max(Math.min(value, most), least));

/** @type {(a: {x: number, y: number}, b: {x: number, y: number}) => Rect} */
function between(a, b) {
  const size = pictureSize();
  const x = clamp(Math.min(a.x, b.x), 0, size.width - MIN_SIDE);
  const y = clamp(Math.min(a.y, b.y), 0, size.height - MIN_SIDE);
  const width = clamp(Math.max(a.x, b.x) - x, MIN_SIDE, size.width - x);
  return { x, y, width, height: clamp(Math.max(a.y, b.y) - y, MIN_SIDE, size.height - y) };
}

/**
 * Moves a box. Up to half of it may leave the picture, since a face may be doing so.
 * @type {(rect: Rect, across: number, down: number) => Rect}
 */
function moved({ x, y, width, height }, across, down) {
  const size = pictureSize();
  x = clamp(x + across, -width / 2, size.width - 1 - (width >> 1));
  return { x, y: clamp(y + down, -height / 2, size.height - 1 - (height >> 1)), width, height };
}

/** @type {(rect: Rect, corner: string, across: number, down: number) => Rect} */
function resized({ x, y, width, height }, corner, across, down) {
  const [isWest, isNorth] = [corner.includes("w"), corner.includes("n")];
  const start = { x: x + (isWest ? across : 0), y: y + (isNorth ? down : 0) };
  return between(start, {
    x: x + width + (isWest ? 0 : across),
    y: y + height + (isNorth ? 0 : down),
  });
}

export function commitDraft() {
  if (!draft) return;
  const [box, rect] = [draft.box ?? continuedTrack(), draft.rect];
  draft = null;
  if (box) place(box, rect);
  else draw(rect);
}

export const isEditing = () => draft !== null || gesture !== null;

/**
 * Moves or resizes the selected box by steps. The change is only a draft until `commitDraft` is
 * called.
 * @type {(across: number, down: number, resizes: boolean) => void}
 */
export function nudge(across, down, resizes) {
  const box = selectedBox() ?? ghost();
  if (!box || box.suggested || !hasArrived()) return;
  const rect = draft?.rect ?? box;
  // A step is about three screen pixels, at any zoom.
  const step = Math.ceil((3 * pictureSize().width) / sheet.offsetWidth);
  const [x, y] = [across * step, down * step];
  draft = { box, rect: resizes ? resized(rect, "se", x, y) : moved(rect, x, y) };
  renderBoxes();
}

/**
 * Continues the selected track at its nearest known place, or else adds a box in the middle of the
 * view.
 */
export function addBox() {
  if (sheet.hidden || !hasArrived()) return;
  const [box, { x, y }] = [ghost(), pointAt(middle())];
  const half = (0.06 * stage.clientHeight * pictureSize().height) / sheet.offsetHeight;
  if (box) place(box, box);
  else draw(between({ x: x - half, y: y - half }, { x: x + half, y: y + half }));
}

/**
 * Starts the gesture that selects, draws, moves or resizes a box.
 * @param {PointerEvent} press
 */
function startEditing(press) {
  const target = press.target instanceof HTMLElement ? press.target : sheet;
  const corner = target.dataset.corner;
  const pressed = press.shiftKey ? undefined : boxOf.get(target.closest(".box") ?? sheet);
  const [box, start] = [pressed?.suggested ? undefined : pressed, pointAt(press)];
  if (box) select(box);
  return {
    move(/** @type {PointerEvent} */ event) {
      if (
        !draft &&
        Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) < DRAG_THRESHOLD
      )
        return;
      const now = pointAt(event);
      const [across, down] = [now.x - start.x, now.y - start.y];
      if (!box) draft = { box, rect: between(start, now) };
      else
        draft = {
          box,
          rect: corner ? resized(box, corner, across, down) : moved(box, across, down),
        };
      renderBoxes();
    },
    end() {
      if (draft) commitDraft();
      else if (pressed?.suggested) change(pressed, "accept", allFrames(pressed));
      else if (!pressed) select(null);
    },
  };
}

const panning = {
  move: (/** @type {PointerEvent} */ event) => stage.scrollBy(-event.movementX, -event.movementY),
  end() {},
};

export function cancelGesture() {
  [gesture, draft] = [null, null];
  renderBoxes();
}

sheet.addEventListener("pointerdown", (event) => {
  state.isPlaying = false;
  if (!hasArrived()) return;
  sheet.setPointerCapture(event.pointerId);
  gesture = event.button === 0 ? startEditing(event) : panning;
});
sheet.addEventListener("pointermove", (event) => gesture?.move(event));
sheet.addEventListener("pointerup", () => {
  gesture?.end();
  gesture = null;
});
sheet.addEventListener("pointercancel", cancelGesture);
sheet.addEventListener("contextmenu", (event) => event.preventDefault());
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  // A pinch on a touchpad arrives as small wheel steps with Ctrl held.
  zoomBy(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -120, 120) / 400), event);
});
new ResizeObserver(resize).observe(stage, { box: "border-box" });
