// What the checks say of a change, and where it conflicts with the project.
import { button, h } from "./dom.js";
import { age, block, bytes, count, facts, number, sentence, verdictBadge, visible, visibleName } from "./text.js";

/** @typedef {(path: string, line?: number) => Child} Place shows a path, as a link if the change has that file */

/** @param {Verdict} check */
function whyNoPass(check) {
  if (check.reason) {
    return sentence(check.reason);
  }
  if (check.timed_out) {
    return "It ran out of time.";
  }
  return check.word === "failed" ? `It exited with code ${check.exit_code}.` : check.stale_why && `It passed, but ${check.stale_why}.`;
}

/** @param {Detail} detail @param {Place} place */
function failuresOf(detail, place) {
  const items = (detail.failures ?? []).map((failure) =>
    h("li", {}, h("strong", {}, visible(failure.test)), failure.file && h("div", {}, place(failure.file, failure.line)), failure.message && block(failure.message)),
  );
  return items.length > 0 && h("ul", { class: "failures" }, items, detail.more_failed !== undefined && h("li", {}, `and ${number(detail.more_failed)} more`));
}

/** @param {Verdict} check */
function outputOf(check) {
  const { detail } = check;
  if (!detail?.output) {
    return h("p", { class: "muted" }, detail ? "It printed nothing." : "Its output was not kept. Check again to see it.");
  }
  const title = detail.output_cut ? `Output, without its first ${bytes(detail.output_cut)}` : "Output";
  return h("details", { open: check.word === "failed" && !detail.failures }, h("summary", {}, title), block(detail.output));
}

/** @param {Verdict} check @param {Place} place @param {Child} [more] */
export function checkCard(check, place, more) {
  const { detail } = check;
  const why = whyNoPass(check);
  return h(
    "div",
    { class: "check" },
    h("div", { class: "line" }, h("code", { class: "grow" }, visible(check.command)), verdictBadge(check.word)),
    facts(
      detail?.tests_failed !== undefined && `${number(detail.tests_failed)} failed`,
      detail?.tests_passed !== undefined && `${number(detail.tests_passed)} passed`,
      detail && `${(detail.duration_ms / 1000).toFixed(1)} s`,
      age(check.checked_at),
    ),
    why && h("p", {}, visible(why)),
    check.rewrote && h("p", {}, "The check itself changed these files, and those edits are not staged: ", visibleName(check.rewrote.join(", "))),
    detail && failuresOf(detail, place),
    outputOf(check),
    more,
  );
}

/** @param {Strength} strength @param {Place} place */
export function strengthCard(strength, place) {
  /** @param {string} title @param {Spot[] | undefined} spots */
  const list = (title, spots) => spots && [h("p", {}, title), h("ul", { class: "spots" }, spots.map((spot) => h("li", {}, place(spot.path, spot.line))))];
  return h(
    "div",
    { class: "check" },
    h("h3", {}, "Strength"),
    h("p", {}, `The checks caught ${number(strength.caught)} of ${count(strength.caught + strength.passed, "altered version")} of this change.`),
    list("They still pass with these lines taken back or altered:", strength.unproven),
    list("There was no time to try these:", strength.unreached),
  );
}

/** @param {string} title @param {string | null} text */
function side(title, text) {
  const nothing = text === null ? "There is no such file." : "No lines.";
  return h("figure", {}, h("figcaption", {}, title), text ? block(text) : h("p", { class: "muted" }, nothing));
}

/** @param {Conflict[]} conflicts @param {Place} place @param {() => void} overwrite */
export function conflictsCard(conflicts, place, overwrite) {
  const items = conflicts.map((conflict) => [
    h("h3", {}, place(conflict.name), ": ", visible(conflict.why)),
    conflict.sides.map((sides) => h("div", { class: "sides" }, side(`In your project, from line ${sides.line}`, sides.project), side("In the change", sides.change))),
    conflict.sides.length === 0 && h("p", { class: "muted" }, "The two sides are not text, or are too large to show."),
  ]);
  return h(
    "section",
    { class: "conflicts", "aria-label": "Conflicts" },
    h("h2", {}, `${count(conflicts.length, "file")} cannot be merged`),
    items,
    h("div", { class: "line" }, h("p", { class: "grow" }, "Untick those hunks to commit the rest, and keep your edits."), button("Overwrite my edits…", overwrite)),
  );
}
