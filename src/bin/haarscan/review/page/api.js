// The requests to haarscan, and the shapes of its answers, which state.rs and edit.rs define.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rect
 * @typedef {{width: number, height: number}} Size
 * @typedef {[first: number, last: number]} Range
 * @typedef {"original" | "published" | "thumbnail"} View
 * @typedef {"delete" | "accept" | {keep: boolean} | {label: string}} Change
 */

/**
 * @typedef {object} BoxFields
 * @property {number} score
 * @property {number} doubt
 * @property {boolean} suggested
 * @property {number} [track]
 * @property {string} [label]
 * @property {boolean} [estimated]
 * @property {boolean} [keep]
 * @property {Range} [span] The frames of the box's record, if that has `until`.
 * @typedef {Rect & BoxFields} Box
 */

/**
 * @typedef {object} Summary
 * @property {string} path
 * @property {number} frames The number of frames, or 0 for a photo.
 * @property {boolean} is_counting
 * @property {boolean} is_reading_boxes
 * @property {boolean} has_record
 * @property {number[]} doubts The greatest doubt in each part.
 * @property {number} doubtful
 * @property {string | null} error
 * @property {Range[]} seen
 */

/**
 * @typedef {object} Overview
 * @property {string} records
 * @property {string | null} output The place for the copies, if any are to be written.
 * @property {number} part_frames
 * @property {Summary[]} files
 */

/**
 * @typedef {{time: number | null, size: Size | null, warning: string | null, boxes: Box[]}} Frame
 * @typedef {{file: Summary, first: number, frames: Frame[]}} Part
 * @typedef {{step: number, track: number | null}} Saved
 */

/** The error for a request that would fail again if it were repeated. */
export class Refused extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(
      "haarscan no longer answers. Run the same command again, and carry on in its new page",
    );
  });
  if (response.ok) return response;
  throw new (response.status === 409 ? Refused : Error)(await response.text());
}

/**
 * Posts JSON. The request is completed even if the tab is closed.
 * @param {string} path
 * @param {unknown} body
 */
async function post(path, body) {
  const headers = { "content-type": "application/json" };
  const options = { method: "POST", headers, body: JSON.stringify(body), keepalive: true };
  return (await request(path, options)).json();
}

/** @type {() => Promise<Overview>} */
export const getOverview = async () => (await request("overview")).json();

/**
 * Has haarscan read more of a file, and then describe it.
 * @type {(file: number) => Promise<Summary>}
 */
export const getSummary = async (file) => (await request(`summary?file=${file}`)).json();

/** @type {(file: number, part: number) => Promise<Part>} */
export const getPart = async (file, part) =>
  (await request(`part?file=${file}&part=${part}`)).json();

/** @type {(file: number, edit: object) => Promise<Saved>} */
export const postEdit = (file, edit) => post(`edit?file=${file}`, edit);

/** @type {(file: number, frames: Range[]) => Promise<null>} */
export const postSeen = (file, frames) => post(`seen?file=${file}`, frames);

/** @type {() => Promise<boolean>} */
export const postFinish = () => post("finish", null);
