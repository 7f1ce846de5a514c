// Keeps a view's data fresh, with one request at a time.

/**
 * Returns a function that runs `load`. Calls that come while it runs make it run once more.
 * @param {() => Promise<void>} load it handles its own errors
 */
function serially(load) {
  let last = Promise.resolve();
  let isQueued = false;
  return () => {
    if (!isQueued) {
      isQueued = true;
      last = last.then(() => {
        isQueued = false;
        return load();
      });
    }
    return last;
  };
}

/**
 * No pulse tells of an edit to the project, so `load` also runs every two seconds, or as seldom as keeps it to a tenth of the time.
 * @param {() => Promise<void>} load it handles its own errors
 */
export function refresher(load) {
  let due = 0;
  const now = serially(async () => {
    const began = performance.now();
    due = Infinity;
    await load();
    due = performance.now() + Math.max(2000, 10 * (performance.now() - began));
  });
  due = performance.now() + 2000;
  return {
    now,
    /** @param {boolean} moved */
    beat(moved) {
      if (moved || performance.now() > due) {
        void now();
      }
    },
  };
}
