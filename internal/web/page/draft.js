// What a person has ticked and typed. The server keeps it. Until it has an entry, the browser does.
import { asRefusal, get, post } from "./api.js";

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

/** Sends what the server lacks. What fails stays for the next call. Returns why the server refused some, or "". */
export async function sendDrafts() {
  let refused = "";
  for (const key of Object.keys(localStorage).filter((name) => name.startsWith(unsentPrefix))) {
    const owner = key.slice(unsentPrefix.length);
    const sent = unsent(owner);
    try {
      await post(`/drafts/${owner}`, sent);
      const later = Object.entries(unsent(owner)).filter(([name, value]) => sent[name] !== value);
      setUnsent(owner, Object.fromEntries(later));
    } catch (error) {
      refused = asRefusal(error).message;
    }
  }
  return refused;
}

export class Draft {
  /** @param {string} owner @param {Record<string, string>} entries */
  constructor(owner, entries) {
    this.owner = owner;
    this.entries = new Map(Object.entries(entries));
    /** To the other tabs that show the same change. @type {BroadcastChannel | undefined} */
    this.channel = undefined;
  }

  /** Follows what other tabs set, until `close`. @param {() => void} show */
  whenSetElsewhere(show) {
    this.channel = new BroadcastChannel(this.owner);
    this.channel.onmessage = (event) => {
      this.entries = new Map([...this.entries, ...Object.entries(event.data)]);
      show();
    };
  }

  close() {
    this.channel?.close();
    this.channel = undefined;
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
    this.channel?.postMessage(entries);
  }

  /** Returns the values whose keys start so. @param {string} prefix */
  all(prefix) {
    return [...this.entries].filter(([key, value]) => value && key.startsWith(prefix)).map(([, value]) => value);
  }
}

/** How the person likes the page. */
export const settings = new Draft("settings", {});
