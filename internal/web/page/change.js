// The view of one staged change, and that of a commit.
import { Acts } from "./acts.js";
import { act, asRefusal, get } from "./api.js";
import { Comments } from "./comments.js";
import { button, checkbox, h, redraw } from "./dom.js";
import { Draft } from "./draft.js";
import { stateBadges } from "./list.js";
import { actionButton, complain, confirmDiscard } from "./messages.js";
import { go, reshow } from "./navigate.js";
import { Reading } from "./reading.js";
import { refresher } from "./refresher.js";
import { copyPrompt, SideColumn } from "./side.js";
import { age, block, count, diffstat, facts, number, sentence, shortId, visible, visibleName } from "./text.js";
import { wholeFile } from "./ticks.js";
import { conflictsCard } from "./verdict.js";

/** Says what became of a change that is not staged. @param {string} id @returns {Promise<Child>} */
async function fateOf(id) {
  /** @type {Past} */
  const past = await get("/history");
  const commit = past.commits.find((one) => one.id.startsWith(`commit_${id}`));
  if (commit) {
    return ["This change has been committed. ", h("a", { href: `/commits/${commit.id}` }, "See what was written.")];
  }
  return "This change is no longer staged: it was discarded, or committed in parts.";
}

/** @param {...Child} content */
function notice(...content) {
  return h("p", { class: "notice" }, content);
}

/** @param {string} summary @param {Child} badges @param {Sheet} sheet @param {...Child} more */
function titleOf(summary, badges, sheet, ...more) {
  const title = h("div", { class: "line" }, h("h1", { class: "grow clamped" }, visible(summary)), h("div", { class: "badges" }, badges));
  return [title, facts(visibleName(sheet.root), [count(sheet.files.length, "file"), " ", diffstat(sheet)], ...more)];
}

export class ChangePage {
  /** @param {ChangeStatus} status @param {Sheet} sheet @param {Draft} draft @param {string | undefined} since */
  constructor(status, sheet, draft, since) {
    this.id = status.id;
    this.status = status;
    this.draft = draft;
    /** The change as this view shows it. */
    this.seen = since ? status.identity : sheet.identity;
    /** What became of it, once it is no longer staged. @type {Child} */
    this.gone = undefined;
    /** Why its status could not be had last time. */
    this.trouble = "";
    /** The latest check of a selection. @type {{seen: unknown, ticks: string, checks: Verdict[]} | undefined} */
    this.trial = undefined;
    this.comments = new Comments(draft, () => this.side.draw());
    this.reading = new Reading({ id: this.id, since, sheet, draft, comments: this.comments, changed: () => this.draw() });
    this.acts = new Acts(this);
    this.side = new SideColumn(this);
    this.fresh = refresher(() => this.load());

    this.title = h("div", { class: "change-title" });
    this.notices = h("div", { role: "status" });
    this.conflicts = h("div");
    this.all = checkbox((isOn) => this.reading.ticks?.setFiles(this.matching, isOn));
    this.ticked = h("span");
    this.check = actionButton("Check", () => this.acts.check());
    this.commit = actionButton("Commit", () => this.acts.commit(), { class: "primary", id: "commit" });
    const whole = h("a", { class: "button primary", href: `/changes/${this.id}` }, "Show the whole change");
    const toolbar = h(
      "div",
      { class: "toolbar" },
      since ? h("span", { class: "grow" }, "What differs from the last round") : h("span", { class: "grow" }, h("label", {}, this.all, this.ticked)),
      this.reading.switcher,
      actionButton("Discard", () => this.acts.discard()),
      since ? whole : [this.check, this.commit],
    );
    const middle = h("div", { class: "middle" }, this.conflicts, sheet.files.length ? this.reading.files : notice("This round changed nothing."));
    const columns = h("div", { class: "columns" }, this.reading.tree.element, middle, this.side.element);
    this.element = h("div", { class: "change" }, this.title, h("div", { class: "pinned" }, toolbar, this.notices), columns);
  }

  /** The files that the filter lets through. */
  get matching() {
    return this.reading.cards.filter((card) => !card.element.hidden).map((card) => card.file);
  }

  /** The verdicts on what is ticked, if that was checked by itself, as they stand now. @returns {Verdict[] | undefined} */
  get trialNow() {
    const { trial, status } = this;
    if (trial?.ticks !== JSON.stringify(this.reading.ticks?.chosen()) || trial?.seen !== status.identity) {
      return undefined;
    }
    const isStale = (/** @type {Verdict} */ check) => check.word === "passed" && check.project !== status.project;
    return trial.checks.map((check) => (isStale(check) ? { ...check, word: "stale", stale_why: "the project has changed since" } : check));
  }

  refresh() {
    return this.fresh.now();
  }

  async load() {
    try {
      this.status = await get(`/changes/${this.id}`);
      this.trouble = "";
      for (const card of this.reading.cards.filter((one) => one.hasFailed && this.status.identity === this.seen)) {
        card.reload();
      }
    } catch (error) {
      const refusal = asRefusal(error);
      if (refusal.kind === "not_found") {
        this.gone = await fateOf(this.id).catch(() => undefined);
      } else if (!refusal.isOfConnection) {
        this.trouble = refusal.message;
      }
    }
    this.draw();
  }

  draw() {
    const { status, reading } = this;
    if (!reading.isShown) {
      return;
    }
    const { checks, conflicts, strength, ...heading } = status;
    redraw(this.title, heading, () => this.drawTitle());
    const isAltered = status.identity !== this.seen;
    const isOwnDoing = this.acts.pending?.kind === "commit" || this.acts.pending?.kind === "discard";
    if (!isOwnDoing) {
      redraw(this.notices, [Boolean(this.gone), this.trouble, isAltered, status.next], () => this.drawNotice(isAltered));
    }
    redraw(this.conflicts, conflicts, () => conflicts && !reading.since && conflictsCard(conflicts, this.place.bind(this), () => this.acts.overwrite()));
    reading.setUnproven(strength?.unproven ?? []);
    this.drawButtons(checks.length > 0);
    this.side.draw();
  }

  showDraft() {
    this.side.note.value = this.comments.note;
    this.reading.redraw();
    this.reading.showMarks();
  }

  drawTitle() {
    const { status, reading } = this;
    const lastRound = status.previous && !reading.since && h("a", { href: `/changes/${this.id}?since=${status.previous}` }, "Compare with the last round");
    const transcript = status.run_id && h("a", { href: `/runs/${status.run_id}` }, "Transcript");
    const about = [h("code", {}, shortId(this.id)), visible(status.model ?? status.source), age(status.created_at), transcript, lastRound];
    return titleOf(status.summary, stateBadges(status), reading.sheet, ...about);
  }

  /** @param {boolean} isAltered */
  drawNotice(isAltered) {
    if (this.gone) {
      return notice(this.gone, " Your comments can still be copied.");
    }
    if (this.trouble) {
      return notice("This page may be out of date, and its verdict too. ", visible(sentence(this.trouble)));
    }
    if (isAltered) {
      return notice("Part of this change was committed or discarded elsewhere, so this page is out of date. ", button("Show it as it is now", reshow));
    }
    return this.status.next && notice("There is a later round. ", h("a", { href: `/changes/${this.status.next}?since=${this.id}` }, "See what differs."));
  }

  /** @param {boolean} hasChecks */
  drawButtons(hasChecks) {
    const { ticks, sheet } = this.reading;
    if (!ticks) {
      return;
    }
    const matching = this.matching;
    const chosen = ticks.chosen();
    const isAll = ticks.isAll;
    const inPart = chosen.filter((tick) => tick.parts.length).length;
    const filteredOut = chosen.length - matching.filter((file) => ticks.of(file).length).length;
    ticks.showIn(this.all, matching);
    this.ticked.textContent = [
      `${number(chosen.length)} of ${count(sheet.files.length, "file")} ticked`,
      inPart > 0 && `${number(inPart)} in part`,
      filteredOut > 0 && `${number(filteredOut)} of them hidden by the filter`,
    ].filter(Boolean).join(", ");

    const doing = this.acts.pending?.kind;
    ticks.areHeld = doing === "commit";
    const checksFirst = hasChecks && (!isAll || this.status.verdict === "stale");
    const verb = this.status.needs_merge ? "Merge and commit" : checksFirst ? "Check and commit" : "Commit";
    this.commit.textContent = doing === "commit" ? "Committing…" : verb;
    this.check.textContent = doing === "check" || doing === "verify" ? "Checking…" : isAll ? "Check" : "Check selection";
    this.check.disabled = this.commit.disabled = chosen.length === 0;
  }

  /** @type {import("./verdict.js").Place} */
  place(path, line) {
    const card = this.reading.cardNamed(path);
    const label = [visibleName(path), line ? `:${line}` : ""];
    if (!card) {
      return h("code", {}, label);
    }
    /** @param {MouseEvent} event */
    const click = (event) => {
      event.preventDefault();
      card.setOpen(true);
      this.reading.goTo(card);
      card.element.querySelector(`[data-side="new"][data-line="${line}"]`)?.scrollIntoView({ block: "center" });
    };
    return h("a", { href: this.reading.addressOf(card.file), click }, label);
  }

  /** @returns {View} */
  view() {
    return {
      title: this.status.summary.split("\n")[0],
      element: this.element,
      keys: { ...this.reading.keys, r: () => this.check.click(), w: () => this.commit.focus() },
      shown: () => {
        history.replaceState(null, "", `/changes/${this.id}${location.search}`); // the whole id, for a prefix
        this.reading.shown();
        this.draft.whenSetElsewhere(() => this.showDraft());
        this.acts.resume();
      },
      beat: (pulse, moved) => {
        this.side.tasks.update(pulse.tasks.filter((task) => task.change && this.id.startsWith(task.change)));
        this.fresh.beat(moved);
      },
      close: () => {
        this.reading.close();
        this.draft.close();
      },
    };
  }
}

/** @param {string} id @param {Draft} draft @returns {Promise<View>} */
async function goneView(id, draft) {
  const comments = new Comments(draft);
  const kept = comments.prompt() && [h("h2", {}, "Your comments"), block(comments.prompt()), button("Copy as prompt", () => copyPrompt(id, comments))];
  const element = h("section", { class: "empty" }, h("h1", {}, `Change ${shortId(id)}`), h("p", {}, await fateOf(id)), kept, h("p", {}, h("a", { href: "/" }, "Back to the changes")));
  return { title: "Not staged", element };
}

/** @param {string} id @param {string} why @returns {View} */
function deniedView(id, why) {
  const discard = async () => {
    if (await confirmDiscard()) {
      await act(`/changes/${id}/discard`, {}).then(() => go("/"), complain);
    }
  };
  const element = h("section", { class: "empty" }, h("h1", {}, "This change is not shown"), h("p", {}, visible(sentence(why))), actionButton("Discard", discard));
  return { title: "Not shown", element };
}

/** Gives a round the marks of the last. A file that was unticked in part may have other hunks now, so all of it is. @param {Draft} draft @param {Draft} last */
function inherit(draft, last) {
  const entries = [...last.entries].filter(([, value]) => value);
  const viewed = entries.filter(([key]) => key.startsWith("viewed:"));
  const unticked = entries.filter(([key]) => key.startsWith("unticked:")).map(([key]) => [key, wholeFile]);
  draft.set(Object.fromEntries([...viewed, ...unticked, ["inherited", "yes"]]));
}

/** @param {string} id @param {URLSearchParams} query @returns {Promise<View>} */
export async function changeView(id, query) {
  const since = query.get("since") ?? undefined;
  const sheet = get(`/sheets/${id}?${new URLSearchParams({ since: since ?? "" })}`);
  sheet.catch(() => {}); // the status fails alike
  /** @type {ChangeStatus} */
  let status;
  try {
    status = await get(`/changes/${id}`);
  } catch (error) {
    const refusal = asRefusal(error);
    if (refusal.kind === "not_found") {
      return goneView(id, await Draft.load(id));
    }
    if (refusal.kind === "denied") {
      return deniedView(id, refusal.message);
    }
    throw error;
  }
  const draft = await Draft.load(status.id);
  if (status.previous && !draft.get("inherited")) {
    inherit(draft, await Draft.load(status.previous));
  }
  return new ChangePage(status, /** @type {Sheet} */ (await sheet), draft, since).view();
}

/** @param {string} id @returns {Promise<View>} */
export async function commitView(id) {
  /** @type {[Sheet, Past]} */
  const [sheet, past] = await Promise.all([get(`/sheets/${id}`), get("/history")]);
  const commit = past.commits.find((one) => one.id.startsWith(id));
  const reading = new Reading({ id, sheet });
  const title = titleOf(commit?.summary ?? "Commit", undefined, sheet, h("code", {}, shortId(id)), commit && age(commit.committedAt));
  const toolbar = h("div", { class: "toolbar" }, h("span", { class: "grow" }, "What this commit wrote"), reading.switcher);
  const columns = h("div", { class: "columns two" }, reading.tree.element, h("div", { class: "middle" }, reading.files));
  const element = h("div", { class: "change" }, h("div", { class: "change-title" }, title), h("div", { class: "pinned" }, toolbar), columns);
  return { title: "Commit", element, keys: reading.keys, shown: () => reading.shown(), close: () => reading.close() };
}
