// The column beside a change: its checks, and the person's comments.
import { linesIn } from "./comments.js";
import { button, h, redraw } from "./dom.js";
import { actionButton, copy, say } from "./messages.js";
import { taskList } from "./tasks.js";
import { visible, visibleName } from "./text.js";
import { checkCard, strengthCard } from "./verdict.js";

/** @param {string} id @param {import("./comments.js").Comments} comments */
export function copyPrompt(id, comments) {
  if (!comments.prompt()) {
    return say("plain", "There is nothing to copy. Click a line's number to comment on it.");
  }
  const lead = `Revise understudy's staged change ${id} as this review asks. Line numbers are those with the change applied.`;
  return copy(`${lead}\n\n${comments.prompt()}\n`, "the comments as a prompt");
}

export class SideColumn {
  /** @param {import("./change.js").ChangePage} page */
  constructor(page) {
    this.page = page;
    this.tasks = taskList();
    this.checks = h("div");
    this.trial = h("div");
    this.list = h("ul", { class: "comment-list" });
    this.command = h("input", { type: "text", class: "grow", "aria-label": "A command to check the change with", placeholder: "Add a check: make test", spellcheck: "false" });
    this.command.value = page.status.checks.length ? "" : page.status.project_check;
    this.command.addEventListener("keydown", (event) => event.key === "Enter" && this.addCheck());
    this.note = h("textarea", { rows: "2", "aria-label": "A comment on the whole change", placeholder: "On the change as a whole" }, page.comments.note);
    this.note.addEventListener("input", () => (page.comments.note = this.note.value));
    this.send = actionButton("Send to the agent", () => page.acts.sendBack());
    const adding = h("div", { class: "line" }, this.command, button("Run", () => this.addCheck()));
    const sending = h("div", { class: "line" }, this.send, button("Copy as prompt", () => copyPrompt(page.id, page.comments)));
    this.element = h(
      "aside",
      { class: "side", "aria-label": "Checks and comments" },
      this.tasks.element,
      h("section", { id: "checks" }, h("h2", {}, "Checks"), this.trial, this.checks, adding),
      h("section", { id: "comments" }, h("h2", {}, "Comments"), this.list, this.note, sending),
    );
  }

  async addCheck() {
    const command = this.command.value.trim();
    if (!command) {
      say("plain", "Type a command first, such as make test.");
      return;
    }
    await this.page.acts.start("verify", { command });
    if (this.page.status.checks.some((check) => check.command.includes(command))) {
      this.command.value = "";
    }
  }

  draw() {
    const { status, acts, comments } = this.page;
    const place = this.page.place.bind(this.page);
    redraw(this.checks, [status.checks, status.strength, status.verdict], () => this.drawChecks(place));
    const tried = this.page.trialNow;
    redraw(this.trial, tried, () => tried && [h("h3", {}, "On what is ticked"), tried.map((check) => checkCard(check, place)), h("h3", {}, "On the whole change, as it was staged")]);
    const written = comments.written;
    redraw(this.list, written, () => (written.length ? written.map((comment) => this.drawComment(comment)) : h("li", { class: "muted" }, "Click a line's number to comment on it.")));
    this.send.textContent = acts.pending?.kind === "follow-up" ? "Sent, waiting…" : "Send to the agent";
  }

  /** @param {import("./verdict.js").Place} place */
  drawChecks(place) {
    const { status, acts } = this.page;
    const isMistyped = (/** @type {Verdict} */ check) => check.exit_code === 126 || check.exit_code === 127;
    const forget = (/** @type {Verdict} */ check) => button("Forget this check", () => acts.start("forget", { command: check.command }));
    const measure = button("Measure the strength", () => acts.start("verify", { strength: true }), { title: "Find the changed lines that no check proves" });
    return [
      status.checks.length === 0 && h("p", { class: "muted" }, "No check has run on this change."),
      status.checks.map((check) => checkCard(check, place, isMistyped(check) && forget(check))),
      status.strength ? strengthCard(status.strength, place) : status.verdict === "passed" && h("p", {}, measure),
    ];
  }

  /** @param {Remark} comment */
  drawComment(comment) {
    const where = this.page.reading.cardNamed(comment.name) ? this.page.place(comment.name) : visibleName(comment.name);
    const remove = button("Delete", () => this.page.comments.remove(comment), { class: "quiet" });
    return h("li", {}, h("div", { class: "line" }, h("span", { class: "grow" }, where, `, ${linesIn(comment)}`), remove), h("p", { class: "clamped" }, visible(comment.text)));
  }
}
