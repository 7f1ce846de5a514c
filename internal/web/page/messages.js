// Tells the person what happened, and asks them.
import { asRefusal } from "./api.js";
import { button, byId, h, icon } from "./dom.js";
import { sentence, visible } from "./text.js";

const keptMessages = 2;

/** @param {"good" | "bad" | "plain"} tone @param {...Child} content */
export function say(tone, ...content) {
  const all = byId("messages");
  const close = button(icon("failed"), () => message.remove(), { class: "quiet", "aria-label": "Dismiss" });
  const message = h("div", { class: `message ${tone}` }, h("div", {}, content), close);
  all.append(message);
  while (all.children.length > keptMessages) {
    all.firstElementChild?.remove();
  }
  if (tone !== "bad") {
    setTimeout(() => message.remove(), 12_000);
  }
}

/** @param {unknown} error */
export function complain(error) {
  const refusal = asRefusal(error);
  say("bad", visible(sentence(refusal.message)), refusal.isOfConnection && " Your ticks and comments are kept.");
}

/**
 * A button that writes or drops something. The second click of a double click does nothing, whatever has come under the pointer.
 * @param {Child} label @param {() => unknown} act @param {import("./dom.js").Attributes} attributes
 */
export function actionButton(label, act, attributes = {}) {
  return button(label, (event) => (event.detail > 1 ? say("plain", "That was a double click. It counts once.") : act()), attributes);
}

/** Shows a dialog until it is closed, and returns the value that it was closed with. @param {string} title @param {...Child} content */
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-labelledby": "dialog-title" }, h("h2", { id: "dialog-title" }, title), content);
  document.body.append(element);
  element.showModal();
  return new Promise((/** @type {(value: string) => void} */ resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue);
    });
  });
}

/** @param {string} value */
export function closeDialog(value = "") {
  document.querySelector("dialog")?.close(value);
}

/** Asks before something grave. Cancel has the focus. @param {string} title @param {Child} why @param {string} yes */
export async function confirm(title, why, yes) {
  const cancel = actionButton("Cancel", () => closeDialog(), { autofocus: true });
  const agree = actionButton(yes, () => closeDialog("yes"), { class: "grave" });
  return (await dialog(title, h("p", {}, why), h("div", { class: "buttons" }, cancel, agree))) === "yes";
}

export function confirmDiscard() {
  return confirm("Discard this change?", "It is dropped for good. The project is not touched.", "Discard");
}

/** @param {string} text @param {string} what */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    say("good", `Copied ${what}.`);
  } catch {
    const area = h("textarea", { readonly: true, rows: "10", "aria-label": what }, text);
    await dialog("The browser did not allow copying", area, h("div", { class: "buttons" }, button("Close", () => closeDialog())));
  }
}
