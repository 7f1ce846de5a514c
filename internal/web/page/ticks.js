// Which files and hunks are to be committed. All are, until the person unticks some.

export const wholeFile = "*";

export class Ticks {
  /** @param {SheetFile[]} files @param {import("./draft.js").Draft} draft @param {() => void} changed */
  constructor(files, draft, changed) {
    this.files = files;
    this.draft = draft;
    this.changed = changed;
    /** It is set while they are being committed. */
    this.areHeld = false;
  }

  /** @param {SheetFile} file */
  static partsOf(file) {
    return file.parts ?? [wholeFile];
  }

  /** Returns the parts of a file that are ticked. @param {SheetFile} file */
  of(file) {
    const unticked = this.draft.get(`unticked:${file.name}`).split(" ").filter(Boolean);
    const isLeftOut = file.parts ? unticked.includes(wholeFile) : unticked.length > 0;
    return isLeftOut ? [] : Ticks.partsOf(file).filter((part) => !unticked.includes(part));
  }

  /** @param {SheetFile} file */
  isWhole(file) {
    return this.of(file).length === Ticks.partsOf(file).length;
  }

  get isAll() {
    return this.files.every((file) => this.isWhole(file));
  }

  /** @param {SheetFile[]} files @param {boolean} isTicked */
  setFiles(files, isTicked) {
    this.set(Object.fromEntries(files.map((file) => [`unticked:${file.name}`, isTicked ? "" : wholeFile])));
  }

  /** @param {SheetFile} file @param {string} part @param {boolean} isTicked */
  setPart(file, part, isTicked) {
    const ticked = this.of(file);
    const unticked = Ticks.partsOf(file).filter((one) => (one === part ? !isTicked : !ticked.includes(one)));
    this.set({ [`unticked:${file.name}`]: unticked.join(" ") });
  }

  /** @param {Record<string, string>} entries */
  set(entries) {
    if (!this.areHeld) {
      this.draft.set(entries);
    }
    this.changed();
  }

  /** Returns them as the server takes them. */
  chosen() {
    return this.files.flatMap((file, i) => (this.of(file).length ? [{ file: i, parts: this.isWhole(file) ? [] : this.of(file) }] : []));
  }

  /** Has a box show whether all of some files are ticked, some, or none. @param {HTMLInputElement} box @param {SheetFile[]} files */
  showIn(box, files) {
    box.checked = files.every((file) => this.isWhole(file));
    box.indeterminate = !box.checked && files.some((file) => this.of(file).length > 0);
  }
}
