// All that the agent was told, said and did in one run.
import { get } from "./api.js";
import { h } from "./dom.js";
import { age, block, facts, shortId, visible } from "./text.js";

/** @type {Record<string, string>} */
const speakers = { system: "Instructions", user: "To the model", assistant: "The model", tool: "Result of" };

/** @param {Turn} turn */
function turnOf(turn) {
  const calls = (turn.calls ?? []).map((call) => [h("h2", { class: "call" }, "Calls ", visible(call.name)), block(JSON.stringify(call.arguments, null, 2) ?? "")]);
  return h(
    "details",
    { class: `turn ${turn.role}`, open: turn.role !== "system" },
    h("summary", {}, speakers[turn.role], " ", visible(turn.tool ?? "")),
    turn.thinking && h("div", { class: "muted" }, block(turn.thinking)),
    turn.content && block(turn.content),
    calls,
  );
}

/** @param {string} id @returns {Promise<View>} */
export async function transcriptView(id) {
  /** @type {Run} */
  const run = await get(`/runs/${id}`);
  const change = run.change_id && h("a", { href: `/changes/${run.change_id}` }, `change ${shortId(run.change_id)}`);
  const element = h(
    "div",
    { class: "column" },
    h("h1", {}, "Transcript"),
    h("p", { class: "clamped" }, visible(run.task)),
    facts(visible(run.model), age(run.startedAt), change),
    (run.transcript ?? []).map(turnOf),
    run.aborted && h("p", { class: "notice" }, "It did not finish: ", visible(run.aborted)),
  );
  return { title: "Transcript", element };
}
