// Shows the view that the address names, and keeps in touch with the server.
import { asRefusal, get, takeToken } from "./api.js";
import { changeView, commitView } from "./change.js";
import { byId, fill, h, icon, redraw } from "./dom.js";
import { Draft, sendDrafts, settings } from "./draft.js";
import { historyView } from "./history.js";
import { listenForKeys, showKeys } from "./keys.js";
import { listView } from "./list.js";
import { followLinks, go } from "./navigate.js";
import { refreshAges, sentence, visible } from "./text.js";
import { transcriptView } from "./transcript.js";
import { usageView } from "./usage.js";

/** @type {Record<string, (id: string, query: URLSearchParams) => Promise<View>>} */
const views = { "": listView, changes: changeView, commits: commitView, runs: transcriptView, history: historyView, usage: usageView };

/** @type {View | undefined} */
let view;
let showings = 0;
let waitsForServer = false;

/** @param {unknown} error @returns {View} */
function failedView(error) {
  const refusal = asRefusal(error);
  const why = refusal.isOfConnection ? "It will be, as soon as the page reaches the server." : sentence(refusal.message);
  const element = h("section", { class: "empty" }, h("h1", {}, "This cannot be shown"), h("p", {}, visible(why)), h("a", { href: "/" }, "Back to the changes"));
  return { title: "Not shown", element };
}

async function show() {
  const showing = ++showings;
  const [, name, id = ""] = location.pathname.split("/");
  let failure;
  const next = await views[name](id, new URLSearchParams(location.search)).catch((error) => {
    failure = error;
    return failedView(error);
  });
  if (showing !== showings) {
    return;
  }
  waitsForServer = asRefusal(failure).isOfConnection;
  view?.close?.();
  view = next;
  document.title = `${view.title} · understudy`;
  const section = { changes: "", commits: "history", runs: "history" }[name] ?? name;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `/${section}` ? "page" : null;
  }
  fill(byId("view"), view.element);
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  view.shown?.();
}

/** @type {Record<string, string>} */
const troubles = {
  offline: "The server has stopped. Start it again with `understudy ui`. Your ticks and comments are kept.",
  token: "This tab has no token for the server, which makes a new one each time it starts. Open the address that `understudy ui` printed. Your ticks and comments are kept.",
};

const beatMs = 300;
let mark = "";

async function beat() {
  let trouble = "";
  try {
    const refused = await sendDrafts();
    trouble = refused && `Your latest ticks and comments are only in this browser, since ${refused}.`;
    if (!document.hidden) {
      /** @type {Pulse} */
      const pulse = await get("/pulse");
      await (waitsForServer && start());
      view?.beat?.(pulse, pulse.mark !== mark);
      mark = pulse.mark;
    }
  } catch (error) {
    const refusal = asRefusal(error);
    trouble = troubles[refusal.kind] ?? sentence(refusal.message);
    mark = "";
  }
  redraw(byId("connection"), trouble, () => trouble.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part)));
  setTimeout(beat, beatMs);
}

function applyTheme() {
  document.documentElement.style.colorScheme = settings.get("theme");
}

function switchTheme() {
  const isDark = settings.get("theme") ? settings.get("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.set({ theme: isDark ? "light" : "dark" });
  applyTheme();
}

async function start() {
  const saved = await Draft.load("settings").catch(() => settings);
  settings.entries = saved.entries;
  applyTheme();
  await show();
}

byId("theme").append(icon("theme"));
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", showKeys);
addEventListener("popstate", async () => {
  await takeToken(); // a new address that differs only by its token loads no page
  await show();
});
followLinks();
listenForKeys(() => ({ 1: () => go("/"), 2: () => go("/history"), 3: () => go("/usage"), t: switchTheme, "?": showKeys, ...view?.keys }));
setInterval(refreshAges, 20_000);
await takeToken();
await start();
await beat();
