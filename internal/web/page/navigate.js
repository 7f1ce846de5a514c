// Moves between the page's addresses with no reload.

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  reshow();
}

/** Has the present address shown anew. */
export function reshow() {
  dispatchEvent(new PopStateEvent("popstate"));
}

export function followLinks() {
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (link && !event.defaultPrevented && !opensElsewhere) {
      event.preventDefault();
      go(link.href);
    }
  });
}
