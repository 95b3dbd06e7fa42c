// One graph: its counts, its drawing, and the list of the tasks that are looked for.

/** @import { Scene } from "./paint.js" */
/** @import { ChangesView, DrawingView, State, Summary, TaskEntry } from "./types.js" */
import { address, byId, clicked, count, el, grouped, inputById, note, show } from "./dom.js";
import { ask, explain, Refusal, repeat } from "./server.js";
import { mark, pill, states } from "./states.js";
import { Viewport } from "./viewport.js";

const listed = 100;

/** @param {Scene} scene @param {Summary} summary */
const tallies = (scene, { counts }) =>
  states.every((state) => scene.states.filter((s) => s === state).length === (counts[state] ?? 0));

export class GraphPane {
  #name = "";
  #task = "";
  #watch = new AbortController();
  /** @type {Summary | undefined} */
  #summary;
  /** Missing if the graph is too large. @type {Scene | undefined} */
  #scene;
  /** What is listed of a graph that is too large. @type {TaskEntry[]} */
  #entries = [];
  /** @type {State | undefined} */
  #filter;
  #find = inputById("find");
  /** The task last clicked on the canvas, which the camera need not seek. */
  #picked = "";
  #viewport = new Viewport((task) => {
    this.#picked = task ?? "";
    location.hash = address(this.#name, task);
  });

  constructor() {
    this.#find.addEventListener("input", () => this.#render());
    this.#find.addEventListener("keydown", (e) => {
      if (e.key !== "Enter" || !this.#find.value) return;
      const found = this.#scene && !this.#scene.ids.includes(this.#find.value) ? this.#matches()[0]?.task : undefined;
      location.hash = address(this.#name, found ?? this.#find.value);
      this.#find.value = "";
      this.#render();
    });
    byId("legend").addEventListener("click", (e) => {
      const state = states.find((s) => s === clicked(e, "data-state"));
      this.#filter = state === this.#filter ? undefined : state;
      this.#render();
    });
  }

  /** @param {string} name @param {string} task */
  open(name, task) {
    this.#task = task;
    if (name !== this.#name) {
      this.#name = name;
      this.#summary = this.#scene = this.#filter = undefined;
      this.#find.value = "";
      this.#watch.abort();
      this.#watch = new AbortController();
      this.#viewport.fit();
      this.#say("Loading…", "");
      if (name) this.#follow(name, this.#watch.signal);
    }
    this.#render();
    if (task !== this.#picked) this.#viewport.reveal();
    this.#picked = "";
  }

  /** @param {string} graph @param {AbortSignal} signal */
  #follow(graph, signal) {
    let [cursor, revision] = ["", ""];
    /** @type {Map<string, number>} */
    let boxOf = new Map();
    const load = async () => {
      /** @type {DrawingView} */
      const { summary, drawing, ids = [], states = [], ...limits } = await ask("drawing", { graph }, { signal });
      const first = !this.#scene;
      [cursor, revision, boxOf] = [summary.cursor, String(summary.revision), new Map(ids.map((id, i) => [id, i]))];
      this.#summary = summary;
      this.#scene = drawing && { drawing, ids, states, selected: -1, wanted: () => true };
      this.#entries = [];
      const limit = `${count(limits.max_tasks, "task")} and ${count(limits.max_edges, "edge")}`;
      this.#say(
        "Too large to draw",
        `This page draws up to ${limit}. Pick a state to list its tasks, or type a task’s whole id and press Enter.`,
      );
      this.#render();
      if (first) this.#viewport.reveal();
    };
    const step = async () => {
      if (!cursor) await load();
      /** @type {ChangesView} */
      const { summary, redraw, events } = await ask("changes", { graph, cursor, revision }, { signal });
      if (redraw) return load();
      for (const event of events) {
        const box = boxOf.get(event.task);
        if (this.#scene && box !== undefined) this.#scene.states[box] = event.state;
        cursor = event.cursor;
      }
      // The drawing may have come from a validator that was behind the one that gave the cursor.
      if (this.#scene && cursor === summary.cursor && !tallies(this.#scene, summary)) return load();
      if (!this.#scene) {
        /** @type {{tasks: TaskEntry[]}} */
        const page = await ask("tasks", { graph, state: this.#filter ?? "" }, { signal });
        this.#entries = page.tasks;
      }
      const news = events.length > 0 || summary.cursor !== this.#summary?.cursor || !this.#scene;
      this.#summary = summary;
      if (news) this.#render();
      show("stale");
      return events.length > 1000; // more may be waiting
    };
    const failed = (/** @type {unknown} */ error) => {
      if (this.#summary && !(error instanceof Refusal && error.status === 404)) {
        show("stale", pill("ready", "not live"), note(explain(error)));
        return;
      }
      cursor = "";
      this.#summary = this.#scene = undefined;
      this.#say("Nothing to show", explain(error));
      this.#render();
    };
    repeat(step, failed, signal);
  }

  /** Says why there is no drawing, should there be none. @param {string} title @param {string} text */
  #say(title, text) {
    show("undrawn", el("h1", {}, title), el("p", {}, text));
    show("stale");
  }

  /** @param {string} task @param {State} state */
  #admits(task, state) {
    return (this.#filter ?? state) === state && task.toLowerCase().includes(this.#find.value.toLowerCase());
  }

  #matches() {
    const scene = this.#scene;
    const all = scene ? scene.ids.map((task, i) => ({ task, state: scene.states[i] })) : this.#entries;
    return all.filter((t) => this.#admits(t.task, t.state));
  }

  #render() {
    const [summary, scene] = [this.#summary, this.#scene];
    const seeking = Boolean(this.#filter || this.#find.value);
    show(
      "heading",
      el("h1", { class: "name" }, this.#name),
      summary && pill(summary.state),
      summary && note(`${count(summary.tasks, "task")} · ${count(summary.edges, "edge")}`),
    );
    show(
      "legend",
      ...states.map((state) => {
        const n = summary?.counts[state] ?? 0;
        const attributes = {
          type: "button",
          class: n ? state : `${state} none`,
          "data-state": state,
          "aria-pressed": state === this.#filter,
        };
        return el("button", attributes, mark(state), `${grouped(n)} ${state}`);
      }),
    );
    byId("canvas").hidden = byId("controls").hidden = !scene;
    byId("undrawn").hidden = Boolean(scene);
    const listing = summary && (seeking || !scene);
    byId("list").hidden = !listing;
    if (listing) this.#list();
    if (scene) {
      scene.selected = scene.ids.indexOf(this.#task);
      scene.wanted = (box) => !seeking || this.#admits(scene.ids[box], scene.states[box]);
    }
    this.#viewport.show(scene);
  }

  #list() {
    const matches = this.#matches();
    const rows = matches
      .slice(0, listed)
      .map(({ task, state }) =>
        el(
          "a",
          { class: "row", href: address(this.#name, task), title: state, "aria-current": task === this.#task },
          mark(state),
          el("code", { class: "name" }, task),
        ),
      );
    const extent = !this.#scene
      ? `among the first ${listed}`
      : matches.length > listed
        ? `${listed} of ${grouped(matches.length)}`
        : grouped(matches.length);
    show("list", el("h2", {}, "Tasks ", el("small", {}, extent)), ...rows);
  }
}
