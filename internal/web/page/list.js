// The staged changes, by project.
import { get } from "./api.js";
import { badge, h, redraw } from "./dom.js";
import { refresher } from "./refresher.js";
import { taskList } from "./tasks.js";
import { age, count, diffstat, facts, shortId, verdictBadge, visible, visibleName } from "./text.js";

/** @param {Heading} change */
export function stateBadges(change) {
  return [
    change.unfinished && badge("stale", "unfinished", change.unfinished),
    change.needs_merge && badge("stale", "needs a merge", "Its files have changed in the project since"),
    change.in_project && badge("unchecked", "already in the project"),
    change.next && badge("unchecked", "earlier round"),
    verdictBadge(change.verdict),
  ];
}

/** @param {Card} change */
function row(change) {
  const about = facts(
    h("code", {}, shortId(change.id)),
    visible(change.model ?? change.source),
    [count(change.files, "file"), " ", diffstat(change)],
    age(change.created_at),
  );
  const title = h("div", { class: "grow" }, h("strong", {}, visible(change.summary)), about);
  return h("li", {}, h("a", { class: "row", href: `/changes/${change.id}` }, title, h("div", { class: "badges" }, stateBadges(change))));
}

/** @param {Card} change */
function isSpent(change) {
  return Boolean(change.in_project || change.held_by || change.next);
}

/** @param {string} path @param {Card[]} changes */
function project(path, changes) {
  const name = path.split(/[/\\]/).at(-1) ?? path;
  const open = changes.filter((change) => !isSpent(change));
  const spent = changes.filter(isSpent);
  const summary = h("summary", {}, `${count(spent.length, "change")} that the project or a later change has taken over`);
  return h(
    "section",
    {},
    h("h2", {}, visibleName(name), " ", h("small", {}, visibleName(path))),
    open.length > 0 && h("ul", { class: "rows" }, open.map(row)),
    spent.length > 0 && h("details", { class: "spent" }, summary, h("ul", { class: "rows" }, spent.map(row))),
  );
}

/** @param {string[]} roots */
function nothingStaged(roots) {
  return h(
    "section",
    { class: "empty" },
    h("h2", {}, "Nothing is staged"),
    h("p", {}, "A change appears here as soon as your coding agent hands over some work, or you run one of these in ", visibleName(roots.join(" or ")), ":"),
    h("pre", { tabindex: "0" }, 'understudy run "Fix the failing test" --check "make test"\nunderstudy exec -- gofmt -w .'),
  );
}

/** @param {HTMLElement} within @param {number} by */
function moveFocus(within, by) {
  const links = [...within.querySelectorAll("a")].filter((link) => link.checkVisibility());
  const at = links.findIndex((link) => link === document.activeElement);
  links[Math.max(at + by, 0)]?.focus();
}

/** @returns {Promise<View>} */
export async function listView() {
  const tasks = taskList();
  const projects = h("div");
  const load = async () => {
    /** @type {Listing} */
    const listing = await get("/changes");
    const paths = [...new Set(listing.changes.map((change) => change.project))];
    const sections = () => paths.map((path) => project(path, listing.changes.filter((change) => change.project === path)));
    redraw(projects, listing, () => (paths.length ? sections() : nothingStaged(listing.roots)));
  };
  await load();
  const fresh = refresher(() => load().catch(() => {})); // the pulse tells of a server that is gone
  return {
    title: "Changes",
    element: h("div", { class: "column" }, h("h1", {}, "Changes"), tasks.element, projects),
    beat(pulse, moved) {
      tasks.update(pulse.tasks);
      fresh.beat(moved);
    },
    keys: { j: () => moveFocus(projects, 1), k: () => moveFocus(projects, -1) },
  };
}
