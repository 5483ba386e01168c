// Fetching pictures, and cutting thumbnails from them. They are held only in memory.

/** @import {Rect, Size, View} from "./api.js" */
import { request } from "./api.js";
import { element } from "./dom.js";

/**
 * A picture's size is in the pixels that boxes are measured in, which may differ from its image's.
 * @typedef {Size & {image: HTMLImageElement}} Picture
 */

const KEPT_PICTURES = 6;
/** Thumbnails wait until no other picture has been asked for in this many milliseconds. */
const THUMBNAIL_DELAY = 400;
/** A thumbnail's side, in pixels. */
const THUMBNAIL_SIDE = 144;
/** The side of the area that a thumbnail shows, as a multiple of its box's longer side. */
const THUMBNAIL_SPAN = 1.8;

/** @type {Map<string, Promise<Picture>>} */
const pictures = new Map();
/** @type {Map<string, HTMLCanvasElement>} */
const thumbnails = new Map();
/** @type {Map<Element, {file: number, frame: number, view: View, rect: Rect}>} */
const undrawn = new Map();
/** @type {Set<Element>} */
const inView = new Set();
let isDrawing = false;
let lastAsked = 0;

/** @type {(file: number, frame: number, view: View) => Promise<Picture>} */
export function getPicture(file, frame, view) {
  const path = `picture?file=${file}&frame=${frame}&view=${view}`;
  if (view !== "thumbnail") lastAsked = performance.now();
  const picture = pictures.get(path) ?? fetchPicture(path);
  pictures.delete(path);
  pictures.set(path, picture);
  picture.catch(() => pictures.delete(path));
  for (const old of [...pictures.keys()].slice(0, -KEPT_PICTURES)) pictures.delete(old);
  return picture;
}

export function forgetPublished() {
  for (const path of pictures.keys()) if (path.endsWith("published")) pictures.delete(path);
}

/** @param {string} path */
async function fetchPicture(path) {
  const response = await request(path);
  const [width = 1, height = 1] =
    response.headers.get("picture-size")?.split("x").map(Number) ?? [];
  const image = element("img", { src: URL.createObjectURL(await response.blob()), alt: "" });
  // A browser may refuse to decode a huge image ahead of time, and yet show it.
  await image.decode().catch(() => {});
  URL.revokeObjectURL(image.src);
  if (image.naturalWidth === 0) throw new Error("this browser cannot show it");
  return { image, width, height };
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) inView.add(target);
    else inView.delete(target);
  }
  drawThumbnails();
});

/**
 * A canvas that shows the surroundings of `rect`. It is drawn once it comes into view. An element
 * can be in only one place, so each `user` gets its own canvas.
 * @param {string} user
 * @param {{file: number, frame: number, view: View, rect: Rect}} source
 */
export function thumbnail(user, source) {
  const { x, y, width, height } = source.rect;
  const key = [user, source.file, source.frame, x, y, width, height].join();
  let canvas = thumbnails.get(key);
  if (!canvas) {
    canvas = element("canvas", { width: THUMBNAIL_SIDE, height: THUMBNAIL_SIDE });
    thumbnails.set(key, canvas);
    undrawn.set(canvas, source);
    observer.observe(canvas);
  }
  return canvas;
}

export function forgetThumbnails() {
  observer.disconnect();
  for (const all of [thumbnails, undrawn, inView]) all.clear();
}

/**
 * Draws the thumbnails that are in view, in the order of their frames, since a video is read
 * fastest forwards.
 */
async function drawThumbnails() {
  if (isDrawing) return;
  isDrawing = true;
  for (;;) {
    const due = [...undrawn].filter(([canvas]) => inView.has(canvas));
    const [first] = due.sort(([, a], [, b]) => a.frame - b.frame);
    if (!first) break;
    const [, { file, frame, view }] = first;
    if (view === "thumbnail" && performance.now() < lastAsked + THUMBNAIL_DELAY) {
      await new Promise((resume) => setTimeout(resume, THUMBNAIL_DELAY));
      continue;
    }
    const picture = await getPicture(file, frame, view).catch(() => null);
    for (const [canvas, source] of undrawn) {
      if (source.file !== file || source.frame !== frame || !inView.has(canvas)) continue;
      undrawn.delete(canvas);
      if (picture && canvas instanceof HTMLCanvasElement) draw(canvas, picture, source.rect);
    }
  }
  isDrawing = false;
}

/** @type {(canvas: HTMLCanvasElement, picture: Picture, rect: Rect) => void} */
function draw(canvas, { image, width, height }, rect) {
  const [across, down] = [image.naturalWidth / width, image.naturalHeight / height];
  const side = THUMBNAIL_SPAN * Math.max(rect.width * across, rect.height * down);
  const left = (rect.x + rect.width / 2) * across - side / 2;
  const top = (rect.y + rect.height / 2) * down - side / 2;
  const [context, scale] = [canvas.getContext("2d"), canvas.width / side];
  if (!context) return;
  context.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  context.drawImage(image, left, top, side, side, left, top, side, side);
  [context.strokeStyle, context.lineWidth] = ["#fffc", 2 / scale];
  context.strokeRect(rect.x * across, rect.y * down, rect.width * across, rect.height * down);
}
