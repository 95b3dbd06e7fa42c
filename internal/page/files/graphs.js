// The list of graphs.

/** @import { State, Summary } from "./types.js" */
import { address, el, grouped, inputById, note, show } from "./dom.js";
import { ask, explain, repeat } from "./server.js";
import { mark } from "./states.js";

/** @type {{graphs: Summary[], next?: string}} */
let list = { graphs: [] };
let current = "";

/** The states that fill a bar, from the left. @type {State[]} */
const progress = ["succeeded", "failed", "cancelled", "skipped", "running"];

export function watchGraphs() {
  const prefix = inputById("prefix");
  let reading = new AbortController();
  const start = () => {
    reading.abort();
    reading = new AbortController();
    const { signal } = reading;
    const read = async () => {
      list = await ask("graphs", { prefix: prefix.value }, { signal });
      const first = list.graphs.find((g) => g.state === "running") ?? list.graphs[0];
      if (!current && first) location.replace(address(first.graph));
      markCurrent(current);
    };
    repeat(read, (error) => show("graphs", note(explain(error))), signal);
  };
  prefix.addEventListener("input", start);
  start();
}

/** @param {string} graph */
export function markCurrent(graph) {
  current = graph;
  const more = `The first ${list.graphs.length} by name. Type more of a name for others.`;
  show("graphs", ...list.graphs.map(row), list.next && note(more), list.graphs.length === 0 && note("No graphs."));
}

/** @param {Summary} g */
function row(g) {
  const ended = g.tasks - (g.counts.blocked ?? 0) - (g.counts.ready ?? 0) - (g.counts.running ?? 0);
  let x = 0;
  const parts = progress.map((state) => {
    const width = g.counts[state] ?? 0;
    x += width;
    return el("rect", { class: state, x: x - width, width, height: 1 });
  });
  return el(
    "a",
    { class: "row", href: address(g.graph), title: g.state, "aria-current": g.graph === current },
    mark(g.state),
    el("span", { class: "name" }, g.graph.slice(g.graph.indexOf("/") + 1)),
    el("small", {}, `${grouped(ended)} / ${grouped(g.tasks)}`),
    el(
      "svg",
      { class: "bar", viewBox: `0 0 ${g.tasks} 1`, preserveAspectRatio: "none", "aria-hidden": true },
      ...parts,
    ),
  );
}
