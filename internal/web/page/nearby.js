// Keeps a large change light, by drawing only what is near the screen.

/** The observer holds its elements weakly too, so nothing needs to be taken off. @type {WeakMap<Element, (isNear: boolean) => void>} */
const watchers = new WeakMap();

const observer = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) {
      watchers.get(entry.target)?.(entry.isIntersecting);
    }
  },
  { rootMargin: "1200px 0px" },
);

/** Tells when an element comes near the screen, and when it leaves. @param {Element} element @param {(isNear: boolean) => void} tell */
export function watch(element, tell) {
  watchers.set(element, tell);
  observer.observe(element);
}

/** Empties an element and keeps its height, unless the focus is in it. @param {HTMLElement} element */
export function hollow(element) {
  if (element.contains(document.activeElement) || !element.hasChildNodes()) {
    return false;
  }
  element.style.height = `${element.offsetHeight}px`;
  element.replaceChildren();
  return true;
}

/** The height of a line of code, in pixels, as the style sheet has it. */
export const lineHeight = 20;

const maxAtOnce = 2;
let running = 0;
/** @type {(() => void)[]} */
const waiting = [];

/** Runs a few loads at a time, so that those which scrolling has made needless can be dropped. @param {() => Promise<void>} load */
export async function inTurn(load) {
  if (running < maxAtOnce) {
    running++;
  } else {
    await new Promise((resolve) => waiting.push(() => resolve(undefined)));
  }
  try {
    await load();
  } finally {
    const next = waiting.shift();
    if (next) {
      next();
    } else {
      running--;
    }
  }
}
