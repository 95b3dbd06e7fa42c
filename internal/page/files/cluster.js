// The validators, and what is wrong with them.

/** @import { Dossier, State, Status, StatusView } from "./types.js" */
import { el, grouped, show } from "./dom.js";
import { measure } from "./meters.js";
import { ask, explain, repeat } from "./server.js";
import { mark, pill } from "./states.js";

/** @type {Status[]} */
let validators = [];
/** @type {Dossier} */
let dossier = { evidence: [] };

export function watchCluster() {
  repeat(readStatus, (error) => {
    show("health", pill("failed", "offline"));
    show("alarms", alarm("failed", "Not live", explain(error)));
  });
  let answered = "[]";
  // Until it succeeds, an accusation shows as its maker's word.
  repeat(
    async () => {
      const accusations = JSON.stringify(
        validators.flatMap((v) => (v.culprits ? [v.name, v.culprits] : (v.condition ?? []))),
      );
      if (accusations === answered) return;
      dossier = await ask("evidence");
      answered = accusations;
    },
    () => {},
  );
}

async function readStatus() {
  /** @type {StatusView} */
  const status = await ask("status");
  validators = status.validators;
  const voters = validators.filter((v) => v.role === "validator");
  const ready = voters.filter((v) => v.ready).length;
  const health = ready < status.quorum ? "failed" : ready < voters.length ? "ready" : "succeeded";
  const top = Math.max(...validators.map((v) => v.height));
  const backers = (/** @type {Status} */ v) => voters.filter((other) => other.leader === v.name).length;
  const leader = voters.filter(backers).toSorted((a, b) => backers(b) - backers(a))[0];
  const charges = [...conditions(), ...evidence()];

  measure(validators);
  show("health", pill(health, `${ready} of ${voters.length} ready`));
  show("validators", ...validators.map((v) => row(v, top, v === leader)));
  show("conduct", charges.length === 0 && validators.some((v) => v.up) && "None reports a hold, a halt or evidence.");
  show("cluster", `Cluster ${status.cluster} · epoch ${status.epoch} · quorum ${status.quorum}`);
  const short = `Nothing commits until ${status.quorum} validators are ready.`;
  show("alarms", ready < status.quorum && alarm("failed", "No quorum", short), ...charges);
}

/** @param {Status} v @param {number} top @param {boolean} leads */
function row(v, top, leads) {
  const standing = !v.up ? "down" : v.condition === "HALT" ? "halted" : !v.ready && "not ready";
  const tone = !standing ? "succeeded" : standing === "not ready" ? "ready" : "failed";
  const tag = standing || (leads ? "leader" : v.role !== "validator" && v.role);
  return el(
    "tr",
    { title: v.problem ?? "" },
    el(
      "td",
      {},
      mark(tone),
      el("span", {}, v.name),
      tag && el("span", { class: `pill ${standing ? tone : leads ? "running" : "blocked"}` }, tag),
    ),
    el("td", {}, v.up ? grouped(v.height) : "–"),
    el("td", {}, v.up ? grouped(top - v.height) : "–"),
  );
}

/** @param {State} tone @param {string} title @param {string} text */
const alarm = (tone, title, text) => el("p", { class: tone }, el("b", {}, title), text);

/** Holds and halts, each said once however many report it. */
function conditions() {
  const troubled = validators.filter((v) => v.condition);
  return troubled
    .filter((v) => v === troubled.find((first) => first.problem === v.problem))
    .map(({ condition, problem }) => {
      const names = troubled.filter((v) => v.problem === problem).map((v) => v.name);
      const tone = condition === "HOLD_AMBIGUOUS" ? "ready" : "failed";
      return alarm(tone, condition === "HALT" ? "Halt" : "Hold", `On the word of ${names.join(", ")}: ${problem}`);
    });
}

function evidence() {
  const { evidence, fork } = dossier;
  const signers = fork?.double_signers ?? [];
  const proved = [...evidence.map((c) => c.culprit), ...signers];
  const texts = evidence.map((c) => {
    const blocks = c.blocks.map((hash) => hash.slice(0, 8)).join(" and ");
    return `${c.culprit} signed a ${c.kind} for both ${blocks} in view ${c.view} of epoch ${c.epoch}.`;
  });
  if (fork)
    texts.push(
      `The log forked at views ${fork.views.join(" and ")}. Signed both sides: ${signers.join(", ") || "unknown"}.`,
    );
  const accusations = validators.flatMap((v) => {
    const unproved = v.culprits?.filter((name) => !proved.includes(name)) ?? [];
    return unproved.length > 0
      ? alarm("ready", "Unverified", `${v.name} says that ${unproved.join(", ")} signed twice.`)
      : [];
  });
  return [...texts.map((text) => alarm("failed", "Verified evidence", text)), ...accusations];
}
