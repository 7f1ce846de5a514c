// What a person can do to a change. One thing runs at a time, and a reload waits for it again.
import { act, asRefusal, outcome, Refusal } from "./api.js";
import { h } from "./dom.js";
import { undo } from "./history.js";
import { actionButton, complain, confirm, confirmDiscard, say } from "./messages.js";
import { go, reshow } from "./navigate.js";
import { count, sentence, visible } from "./text.js";

/** @typedef {"check" | "verify" | "forget" | "commit" | "discard" | "follow-up"} Kind */
/** @typedef {{kind: Kind, key: string, body: Record<string, unknown>, isAll: boolean}} Pending */

/** What the server may refuse a commit for, until the person allows it. @type {Record<string, {flag: string, title: string, yes: string}>} */
const leaves = {
  protected: { flag: "allow_protected", title: "Write protected files?", yes: "Write them too" },
  unverified: { flag: "allow_failed", title: "Commit it anyway?", yes: "Commit anyway" },
};

/** By change: the latest view that waits for an action, which alone takes its outcome. @type {Map<string, Acts>} */
const waiters = new Map();

export class Acts {
  /** @param {import("./change.js").ChangePage} page */
  constructor(page) {
    this.page = page;
    this.storageKey = `pending:${page.id}`;
    /** @type {Pending | undefined} */
    this.pending = undefined;
  }

  /** Waits for what was started before the page was loaded. */
  resume() {
    const saved = sessionStorage.getItem(this.storageKey);
    if (saved) {
      const pending = JSON.parse(saved);
      void this.await(pending, outcome(pending.key));
    }
  }

  /** @param {Kind} kind @param {Record<string, unknown>} body */
  async start(kind, body) {
    if (this.pending) {
      say("plain", "Something is already under way on this change. Wait for it, or cancel it.");
      return;
    }
    const pending = { kind, key: crypto.randomUUID(), body, isAll: Boolean(this.page.reading.ticks?.isAll) };
    sessionStorage.setItem(this.storageKey, JSON.stringify(pending));
    await this.await(pending, act(`/changes/${this.page.id}/${kind}`, body, pending.key));
  }

  /** @param {Pending} pending @param {Promise<unknown>} answer */
  async await(pending, answer) {
    this.pending = pending;
    waiters.set(this.page.id, this);
    this.page.draw();
    const [ended] = await Promise.allSettled([answer]);
    this.pending = undefined;
    if (waiters.get(this.page.id) !== this) {
      return;
    }
    waiters.delete(this.page.id);
    sessionStorage.removeItem(this.storageKey);
    await (ended.status === "fulfilled" ? this.succeeded(pending, ended.value) : this.failed(pending, ended.reason));
  }

  /** @param {Pending} pending @param {unknown} result */
  async succeeded(pending, result) {
    switch (pending.kind) {
      case "commit":
        return this.committed(pending, /** @type {Written} */ (result));
      case "follow-up":
        return this.followedUp(pending, /** @type {FollowedUp} */ (result));
      case "discard":
        say("good", "Discarded the change.");
        return this.leave(() => go("/"));
      case "forget":
        return this.page.refresh();
      default:
        return this.checked(pending, /** @type {Checked} */ (result));
    }
  }

  /** Moves on, unless the person has already. @param {() => void} move */
  leave(move) {
    if (this.page.reading.isShown) {
      this.page.reading.close();
      move();
    }
  }

  /** @param {Pending} pending @param {unknown} error */
  async failed(pending, error) {
    const refusal = asRefusal(error);
    const leave = pending.kind === "commit" && leaves[refusal.kind];
    await this.page.refresh();
    const isAsShown = this.page.reading.isShown && JSON.stringify(pending.body.ticks) === JSON.stringify(this.chosen().ticks);
    if (!leave || pending.body[leave.flag] || !isAsShown) {
      complain(refusal.kind === "not_found" && this.page.gone ? new Refusal("", "nothing was done: this change is no longer staged") : error);
    } else if (await confirm(leave.title, visible(sentence(refusal.message)), leave.yes)) {
      await this.start("commit", { ...pending.body, [leave.flag]: true });
    }
  }

  /** @param {Pending} pending @param {Checked} result */
  async checked(pending, result) {
    this.page.trial = result.kept ? undefined : { seen: pending.body.seen, ticks: JSON.stringify(pending.body.ticks), checks: result.checks };
    await this.page.refresh();
    const subject = pending.isAll || result.kept ? "The change" : "Your selection";
    const hasPassed = result.checks.every((check) => check.word === "passed");
    say(hasPassed ? "good" : "bad", `${subject} ${hasPassed ? "passed" : "did not pass"}. `, visible((result.warnings ?? []).map(sentence).join(" ")));
  }

  /** @param {Pending} pending @param {Written} written */
  committed(pending, written) {
    const takeBack = written.files > 0 && actionButton("Undo", () => undo(written.commit_id));
    const rest = !pending.isAll && "The rest stays staged. ";
    say("good", `Wrote ${count(written.files, "file")}. `, rest, visible(written.remarks), " ", takeBack);
    const hasMoreToDo = !pending.isAll || this.page.comments.prompt();
    this.leave(hasMoreToDo ? reshow : () => go("/"));
  }

  /** @param {Pending} pending @param {FollowedUp} result */
  async followedUp(pending, result) {
    const transcript = h("a", { href: `/runs/${result.run_id}` }, "Transcript");
    const warnings = visible((result.warnings ?? []).map(sentence).join(" "));
    if (result.aborted || !result.change_id) {
      const why = result.aborted ? `The agent did not finish: ${sentence(result.aborted)}` : "The agent made no new round: it changed nothing, or took all of the change back.";
      say("bad", visible(why), " Your comments are kept. ", transcript);
      await this.page.refresh();
      return;
    }
    this.page.comments.dropThoseIn(String(pending.body.comments));
    const later = this.page.comments.prompt() && [" What you wrote meanwhile stays with ", h("a", { href: `/changes/${this.page.id}` }, "the last round"), "."];
    say(later ? "bad" : "good", h("div", { class: "clamped" }, "The agent says: ", visible(result.answer || "nothing.")), warnings, " ", transcript, later);
    this.leave(() => go(`/changes/${result.change_id}?since=${this.page.id}`));
  }

  /** Returns what is ticked, and what the page showed of it. @param {boolean} force */
  chosen(force = false) {
    const { reading, status } = this.page;
    const merge = Boolean(status.needs_merge) && !force;
    const sawPass = status.verdict === "passed" && reading.ticks?.isAll && !status.needs_merge;
    return { seen: reading.sheet.identity, ticks: reading.ticks?.chosen() ?? [], merge, force, saw_pass: sawPass };
  }

  check() {
    if (this.page.status.checks.length) {
      return this.start("check", this.chosen());
    }
    say("plain", "This change has no check yet. Give the command of one.");
    return this.page.side.command.focus();
  }

  /** @param {boolean} force */
  async commit(force = false) {
    const { unfinished } = this.page.status;
    const why = ["The run that made it did not finish: ", visible(sentence(unfinished ?? ""))];
    if (!unfinished || (await confirm("Commit unfinished work?", why, "Commit anyway"))) {
      await this.start("commit", { ...this.chosen(force), allow_unfinished: Boolean(unfinished) });
    }
  }

  async overwrite() {
    const why = "The change's version replaces yours in every ticked file, with all that you have edited there since. Undo brings yours back.";
    if (await confirm("Overwrite your edits?", why, "Overwrite")) {
      await this.commit(true);
    }
  }

  async discard() {
    if (await confirmDiscard()) {
      await this.start("discard", {});
    }
  }

  sendBack() {
    const comments = this.page.comments.prompt();
    if (!comments) {
      return say("plain", "There is nothing to send. Click a line's number to comment on it.");
    }
    const places = this.page.comments.written.filter(({ side }) => side === "new").map(({ name, first, last }) => ({ name, first, last }));
    return this.start("follow-up", { seen: this.page.seen, places, comments: `Revise the change as this review asks.\n\n${comments}` });
  }
}
