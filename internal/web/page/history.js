// What was written to the project, with undo and redo, and the agent's runs.
import { act, asRefusal, get } from "./api.js";
import { badge, h, redraw } from "./dom.js";
import { actionButton, complain, confirm, say } from "./messages.js";
import { age, count, facts, sentence, shortId, visible, visibleName } from "./text.js";

/** Takes a commit back. To undo an undo is to redo. @param {string} id @param {boolean} force */
export async function undo(id, force = false) {
  try {
    /** @type {Written} */
    const written = await act(`/commits/${id}/undo`, { force });
    say("good", `Restored ${count(written.files, "file")}. `, visible(written.remarks));
  } catch (error) {
    const refusal = asRefusal(error);
    const why = [visible(sentence(refusal.message)), " Overwriting can be undone too."];
    if (refusal.kind !== "conflict" || force) {
      complain(error);
    } else if (await confirm("Overwrite the later edits?", why, "Overwrite")) {
      await undo(id, true);
    }
  }
}

/** @param {PastCommit} commit */
function commitRow(commit) {
  const title = h("a", { href: `/commits/${commit.id}` }, h("strong", {}, visible(commit.summary)));
  const about = facts(h("code", {}, shortId(commit.id)), count(commit.files, "file"), visibleName(commit.path), age(commit.committedAt));
  const canBeUndone = !commit.undone_by && commit.files > 0;
  return h(
    "li",
    { class: "row" },
    h("div", { class: "grow" }, title, about),
    commit.undone_by && badge("unchecked", commit.is_undo ? "redone" : "undone"),
    canBeUndone && actionButton(commit.is_undo ? "Redo" : "Undo", () => undo(commit.id)),
  );
}

/** @param {Run} run */
function runRow(run) {
  const title = h("div", { class: "grow" }, h("strong", {}, visible(run.task)), facts(h("code", {}, shortId(run.id)), visible(run.model), age(run.startedAt)));
  return h("li", {}, h("a", { class: "row", href: `/runs/${run.id}` }, title, run.aborted && badge("stale", "unfinished", run.aborted)));
}

/** @param {string} title @param {HTMLElement[]} rows @param {string} otherwise */
function section(title, rows, otherwise) {
  return h("section", {}, h("h2", {}, title), rows.length ? h("ul", { class: "rows" }, rows) : h("p", { class: "muted" }, otherwise));
}

/** @returns {Promise<View>} */
export async function historyView() {
  const body = h("div");
  const load = async () => {
    /** @type {Past} */
    const past = await get("/history");
    redraw(body, past, () => [
      section("Commits", past.commits.map(commitRow), "Nothing has been written to the project yet."),
      section("The agent's runs", past.runs.map(runRow), "The agent has not run here lately."),
    ]);
  };
  await load();
  return {
    title: "History",
    element: h("div", { class: "column" }, h("h1", {}, "History"), body),
    beat: (_, moved) => moved && load().catch(complain),
  };
}
