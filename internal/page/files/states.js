// Each state has a shape besides its colour.

/** @import { State } from "./types.js" */
import { el } from "./dom.js";

/** Outlines in a square of 12. @type {Record<State, string>} */
export const marks = {
  blocked: "M4 2.5v7M8 2.5v7",
  ready: "M6 2a4 4 0 1 0 0 8a4 4 0 1 0 0-8z",
  running: "M3.5 2v8L10 6z",
  succeeded: "M2 6.5l2.8 2.8L10 3",
  failed: "M2.5 2.5l7 7M9.5 2.5l-7 7",
  cancelled: "M2.5 2.5h7v7h-7z",
  skipped: "M2 2.5L5.5 6L2 9.5M6.5 2.5L10 6L6.5 9.5",
};

export const states = /** @type {State[]} */ (Object.keys(marks));

/** @param {State} state */
export const mark = (state) =>
  el("svg", { class: `mark ${state}`, viewBox: "0 0 12 12", "aria-hidden": true }, el("path", { d: marks[state] }));

/** @param {State} state @param {string} [text] */
export const pill = (state, text = state) => el("span", { class: `pill ${state}` }, mark(state), text);
