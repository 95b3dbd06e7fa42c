// The commit rate and latency, from the growth of the validators' counters.

/** @import { Status } from "./types.js" */
import { el, note, show } from "./dom.js";

const kept = 60;
/** How many samples a figure spans. */
const smoothing = 4;

/** @type {{at: number, validators: Status[]}[]} */
const samples = [];
/** @type {number[]} */
const rates = [];
/** @type {number[]} */
const latencies = [];

/** The lower median, which a minority cannot raise. @param {number[]} values */
const median = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;

/** @param {number} n */
const figure = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 10 ? 1 : 0 });

/** @param {Status[]} validators */
export function measure(validators) {
  const now = { at: performance.now(), validators: validators.filter((v) => v.ready) };
  if (samples.push(now) > smoothing) samples.shift();
  const seconds = (now.at - samples[0].at) / 1000 || 1;
  const growth = now.validators.flatMap((v) => {
    const was = samples[0].validators.find((old) => old.name === v.name);
    if (!was || v.operations < was.operations || v.requests < was.requests) return []; // it has restarted
    return {
      blocks: v.height - was.height,
      operations: v.operations - was.operations,
      requests: v.requests - was.requests,
      ns: v.request_ns - was.request_ns,
    };
  });
  const requests = growth.reduce((sum, g) => sum + g.requests, 0);
  const latency = requests && growth.reduce((sum, g) => sum + g.ns, 0) / requests / 1e6;
  const operations = median(growth.map((g) => g.operations)) / seconds;
  const blocks = median(growth.map((g) => g.blocks)) / seconds;
  show(
    "meters",
    meter("Commit rate", figure(operations), "ops/s", rates, operations),
    meter("Commit latency", requests ? figure(latency) : "–", "ms", latencies, latency),
    note(blocks > 0 ? `Blocks a second: ${figure(blocks)}. By the validators’ word.` : "No blocks are being made"),
  );
}

/** @param {string} name @param {string} text @param {string} unit @param {number[]} history @param {number} value */
function meter(name, text, unit, history, value) {
  if (samples.length > 1 && history.push(value) > kept) history.shift();
  const top = Math.max(0, ...history) || 1;
  const points = history.map((v, i) => `${(100 * i) / Math.max(1, history.length - 1)} ${23 - (21 * v) / top}`);
  const line = el("path", {
    d: points.length > 1 ? `M${points.join("L")}` : "M0 23H100",
    "vector-effect": "non-scaling-stroke",
  });
  return el(
    "div",
    {},
    note(name),
    el("b", {}, `${text} `, el("small", {}, unit)),
    el("svg", { viewBox: "0 0 100 24", preserveAspectRatio: "none", "aria-hidden": true }, line),
  );
}
