// One task: what a validator says of it now, and what a receipt proves.

/** @import { ProofView, TaskView } from "./types.js" */
/** @import { Child } from "./dom.js" */
import { address, block, byId, clicked, el, grouped, note, show } from "./dom.js";
import { ask, explain, repeat } from "./server.js";
import { pill } from "./states.js";

let watch = new AbortController();

/** @param {string} graph @param {string} task Empty closes the pane. */
export function openTask(graph, task) {
  watch.abort();
  watch = new AbortController();
  const { signal } = watch;
  byId("task").hidden = !task;
  if (!task) return;

  /** Each is an answer, or words for the lack of one. @type {{live: TaskView | string, proof: ProofView | string}} */
  const known = { live: "Loading…", proof: "" };
  let [file, proving] = ["", false];
  const render = () => {
    const { live, proof } = known;
    const proved = typeof live !== "string" && typeof proof !== "string" && agree(live, proof.task);
    const heading = el("h2", {}, "Task ", el("small", {}, proved ? "as the receipt proves" : "one validator’s word"));
    show(
      "task",
      el("header", {}, el("span", {}, task), el("a", { href: address(graph), "aria-label": "Close" }, "×")),
      el("section", {}, heading, ...(typeof live === "string" ? [note(live)] : facts(live))),
      el(
        "section",
        {},
        ...receipt(proof, proved),
        el(
          "div",
          { class: "actions" },
          typeof proof !== "string" && el("a", { class: "button", href: file, download: "receipt.json" }, "Download"),
          !proved && !proving && el("button", { type: "button", "data-action": "prove" }, "Prove it now"),
        ),
      ),
    );
  };
  // A receipt costs a block, so only a click asks for one.
  const prove = async () => {
    [known.proof, proving] = ["Asking a quorum…", true];
    render();
    try {
      /** @type {ProofView} */
      const proof = await ask("receipt", { graph, task }, { method: "POST", signal });
      URL.revokeObjectURL(file);
      file = URL.createObjectURL(new Blob([proof.file], { type: "application/json" }));
      known.proof = proof;
    } catch (error) {
      known.proof = explain(error);
    }
    proving = false;
    if (!signal.aborted) render();
  };
  const update = (/** @type {TaskView | string} */ live) => {
    known.live = live;
    render();
  };
  signal.addEventListener("abort", () => URL.revokeObjectURL(file));
  byId("task").addEventListener("click", (e) => clicked(e, "data-action") && prove(), { signal });
  repeat(
    async () => update(await ask("task", { graph, task }, { signal })),
    (error) => update(explain(error)),
    signal,
  );
  prove();
}

/** Compares all that is shown, but for a wait's words, which count down. @param {TaskView} a @param {TaskView} b */
function agree(a, b) {
  const fields = /** @type {const} */ ([
    "state",
    "attempt",
    "attempts",
    "holder",
    "token",
    "queue",
    "spawned_by",
    "result",
    "binary",
    "reason",
  ]);
  return fields.every((field) => a[field] === b[field]);
}

/** @param {Record<string, Child>} entries */
const table = (entries) =>
  el(
    "dl",
    {},
    ...Object.entries(entries).flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );

/** @param {TaskView} t @returns {Child[]} */
function facts(t) {
  return [
    table({
      State: pill(t.state),
      Attempts: `${t.attempt} of ${t.attempts}`,
      Holder: t.holder ?? "none",
      Token: t.token,
      Queue: t.queue,
      Spawner: t.spawned_by,
    }),
    t.why && note(`Why, on one validator’s word: ${t.why}.`),
    ...(t.state === "succeeded"
      ? [
          note(t.binary ? "Result, in hexadecimal" : t.result ? "Result" : "The result is empty."),
          t.result && block(t.result),
        ]
      : []),
    ...(t.reason ? [note("Last failure"), block(t.reason)] : []),
  ];
}

/** @param {ProofView | string} proof @param {boolean} current @returns {Child[]} */
function receipt(proof, current) {
  if (typeof proof === "string") return [el("h2", {}, "Receipt"), note(proof)];
  return [
    el("h2", {}, "Receipt ", pill("succeeded", "verified")),
    table({
      Proves: `${proof.task.state}, attempt ${proof.task.attempt}`,
      Block: grouped(proof.height),
      Time: `${proof.time.slice(0, 19).replace("T", " ")} UTC`,
      Signers: `${proof.signers.join(", ")} (${proof.signers.length} of ${proof.validators})`,
    }),
    note(
      current
        ? "Check it yourself with hsnode verify."
        : "The validator’s word above differs. The task may have moved on.",
    ),
  ];
}
