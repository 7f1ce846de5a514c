// The keyboard.
import { button, h } from "./dom.js";
import { closeDialog, dialog } from "./messages.js";

const sheet = {
  Anywhere: [
    ["1 2 3", "Changes, history, usage"],
    ["t", "Light or dark"],
    ["?", "These keys"],
  ],
  "In the list": [["j k", "Next or previous change"]],
  "In a change": [
    ["n p", "Next or previous file"],
    ["j k", "Next or previous hunk"],
    ["x", "Tick or untick the hunk"],
    ["f", "Tick or untick the file"],
    ["v", "Mark the file as viewed, and go on"],
    ["o", "Fold or unfold the file"],
    ["c", "Comment on the hunk"],
    ["s", "Split or unified"],
    ["/", "Filter the files"],
    ["r", "Check what is ticked"],
    ["w", "Go to the commit button"],
  ],
};

export function showKeys() {
  const groups = Object.entries(sheet).map(([title, keys]) => [
    h("h3", {}, title),
    h("dl", { class: "keys" }, keys.map(([key, does]) => [h("dt", {}, key.split(" ").map((one) => h("kbd", {}, one))), h("dd", {}, does)])),
  ]);
  return dialog("Keys", groups, h("div", { class: "buttons" }, button("Close", () => closeDialog())));
}

/** Keys that follow typing so closely are more of that typing, though its field has gone. */
const typingMs = 1500;

/** @param {() => Record<string, () => unknown>} keys returns those in force */
export function listenForKeys(keys) {
  let typedAt = -Infinity;
  document.addEventListener("pointerdown", () => (typedAt = -Infinity));
  document.addEventListener("keydown", (event) => {
    const field = event.target instanceof HTMLElement && event.target.closest("textarea, select, input:not([type=checkbox])");
    if (field instanceof HTMLElement && event.key === "Escape") {
      field.blur();
    }
    if (event.key === "Escape" || event.key === "Tab") {
      typedAt = -Infinity;
    } else if (field || event.timeStamp - typedAt < typingMs) {
      typedAt = event.timeStamp;
      return;
    }
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) {
      return;
    }
    const act = keys()[event.key];
    if (act) {
      event.preventDefault();
      act();
    }
  });
}
