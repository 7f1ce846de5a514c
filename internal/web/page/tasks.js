// The tasks that are running, with their steps.
import { post } from "./api.js";
import { button, fill, h, redraw } from "./dom.js";
import { complain } from "./messages.js";
import { age, facts, visible } from "./text.js";

/** @param {Task} task */
function taskCard(task) {
  const about = h("div");
  const steps = h("ol", { class: "steps", tabindex: "0", "aria-label": "Steps" });
  const cancel = button("Cancel", () => post(`/tasks/${task.id}/cancel`, {}).catch(complain));
  const title = h("div", { class: "grow" }, h("h3", {}, visible(task.title)), about);
  const element = h("article", { class: "task" }, h("header", {}, h("span", { class: "spinner" }), title, cancel), steps);
  /** @param {Task} now */
  const update = (now) => {
    cancel.disabled = now.ending;
    cancel.textContent = now.ending ? "Cancelling…" : "Cancel";
    redraw(about, now.model, () => facts(visible(now.model ?? ""), ["started ", age(now.started_at)]));
    steps.hidden = !now.steps.length && !now.now;
    redraw(steps, [now.steps, now.now], () => {
      requestAnimationFrame(() => steps.scrollTo(0, steps.scrollHeight));
      return [now.steps.map((step) => h("li", {}, visible(step))), now.now && h("li", { class: "now" }, `${now.now}…`)];
    });
  };
  return { element, update };
}

export function taskList() {
  const list = h("div", { class: "tasks" });
  const element = h("section", { hidden: true, "aria-label": "Running" }, h("h2", {}, "Running"), list);
  /** @type {Map<string, ReturnType<typeof taskCard>>} */
  let cards = new Map();
  /** @param {Task[]} tasks */
  const update = (tasks) => {
    const isSame = tasks.map((task) => task.id).join() === [...cards.keys()].join();
    cards = new Map(tasks.map((task) => [task.id, cards.get(task.id) ?? taskCard(task)]));
    if (!isSame) {
      fill(list, [...cards.values()].map((card) => card.element));
    }
    for (const task of tasks) {
      cards.get(task.id)?.update(task);
    }
    element.hidden = !tasks.length;
  };
  return { element, update };
}
