// What a person has ticked and typed. The server keeps it. Until it has an entry, the browser does.
import { get, post } from "./api.js";

const unsentPrefix = "unsent:";

/** @param {string} owner @returns {Record<string, string>} */
function unsent(owner) {
  return JSON.parse(localStorage.getItem(unsentPrefix + owner) ?? "{}");
}

/** @param {string} owner @param {Record<string, string>} entries */
function setUnsent(owner, entries) {
  if (Object.keys(entries).length) {
    localStorage.setItem(unsentPrefix + owner, JSON.stringify(entries));
  } else {
    localStorage.removeItem(unsentPrefix + owner);
  }
}

/** Sends what the server lacks. Call it again and again: what fails stays for the next time. */
export async function sendDrafts() {
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(unsentPrefix))) {
    const owner = key.slice(unsentPrefix.length);
    const sent = unsent(owner);
    await post(`/drafts/${owner}`, sent);
    const later = Object.entries(unsent(owner)).filter(([name, value]) => sent[name] !== value);
    setUnsent(owner, Object.fromEntries(later));
  }
}

export class Draft {
  /** @param {string} owner @param {Record<string, string>} entries */
  constructor(owner, entries) {
    this.owner = owner;
    this.entries = new Map(Object.entries(entries));
  }

  /** @param {string} owner a change's id, or "settings" */
  static async load(owner) {
    const before = unsent(owner); // it may be sent meanwhile
    /** @type {Record<string, string>} */
    const saved = await get(`/drafts/${owner}`);
    return new Draft(owner, { ...saved, ...before, ...unsent(owner) });
  }

  /** @param {string} key */
  get(key) {
    return this.entries.get(key) ?? "";
  }

  /** @param {Record<string, string>} entries an empty value deletes */
  set(entries) {
    for (const [key, value] of Object.entries(entries)) {
      this.entries.set(key, value);
    }
    setUnsent(this.owner, { ...unsent(this.owner), ...entries });
  }

  /** Returns the values whose keys start so. @param {string} prefix */
  all(prefix) {
    return [...this.entries].filter(([key, value]) => value && key.startsWith(prefix)).map(([, value]) => value);
  }
}

/** How the person likes the page. */
export const settings = new Draft("settings", {});
