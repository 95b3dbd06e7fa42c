// Starts the page, and keeps it in step with the address.

import { watchCluster } from "./cluster.js";
import { byId, visible } from "./dom.js";
import { GraphPane } from "./graph.js";
import { markCurrent, watchGraphs } from "./graphs.js";
import { openTask } from "./task.js";

const pane = new GraphPane();

function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  const token = place.get("token");
  if (token) {
    // Out of the address bar, it is not passed on with a link or a screenshot.
    sessionStorage.setItem("token", token);
    place.delete("token");
    history.replaceState(null, "", `#${place}`);
  }
  const graph = place.get("graph") ?? "";
  const task = (graph && place.get("task")) || "";
  document.title = graph ? `${visible(graph)} · hotgraph` : "hotgraph";
  byId("welcome").hidden = Boolean(graph);
  byId("graph").hidden = !graph;
  markCurrent(graph);
  openTask(graph, task);
  pane.open(graph, task);
}

addEventListener("hashchange", route);
route();
watchCluster();
watchGraphs();
