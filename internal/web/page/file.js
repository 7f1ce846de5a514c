// One file of a change: its heading, and a body that suits its kind.
import { asRefusal, get, request } from "./api.js";
import { badge, button, checkbox, fill, h, icon } from "./dom.js";
import { HunksView } from "./hunks.js";
import { copy } from "./messages.js";
import { hollow, inTurn, lineHeight, watch } from "./nearby.js";
import { bytes, count, diffstat, hasUnseen, sentence, shortId, visible, visibleName } from "./text.js";

/** Returns why a file must not be overlooked. @param {SheetFile} file */
export function alarmsOf(file) {
  const hides = file.unseen || hasUnseen(file.name);
  return [
    file.protected && ["protected", `This file is protected: ${file.protected}. Committing it needs your approval.`],
    hides && ["hidden characters", "It has characters that are invisible, or that change the direction of text. Each is shown by its code."],
    file.conflict && ["conflict", `It ${file.conflict}.`],
  ].flatMap((alarm) => (alarm ? [{ label: alarm[0], why: alarm[1] }] : []));
}

/** Returns why a file is folded at first, or nothing. @param {SheetFile} file @returns {Child} */
function whyFolded(file) {
  if (alarmsOf(file).length) {
    return undefined;
  }
  if (file.repeats) {
    return ["It only repeats edits that are shown above, as in ", h("code", {}, visibleName(file.repeats)), "."];
  }
  return file.generated && "A program generates this file.";
}

/** @param {...Child} content */
function plainly(...content) {
  return h("p", { class: "plainly" }, content);
}

export class FileCard {
  /** @param {import("./reading.js").Reading} reading @param {number} index */
  constructor(reading, index) {
    this.reading = reading;
    this.index = index;
    this.file = reading.sheet.files[index];
    this.isOpen = !this.isViewed;
    this.isUnfolded = !whyFolded(this.file);
    this.isNear = !reading.isLarge || index === 0;
    this.hasFailed = false;
    /** @type {HunksView | undefined} */
    this.hunks = undefined;

    this.tick = checkbox((isOn) => reading.ticks?.setFiles([this.file], isOn), `Commit ${this.file.name}`);
    this.modeTick = checkbox((isOn) => reading.ticks?.setPart(this.file, "mode", isOn));
    this.viewed = checkbox((isOn) => this.setViewed(isOn));
    this.fold = button(icon("chevron"), () => this.setOpen(!this.isOpen), { class: "quiet fold", "aria-label": `Fold or unfold ${this.file.name}` });
    this.body = h("div", { class: "file-body" });
    this.body.style.height = `${this.isUnfolded && !this.file.too_large ? this.file.lines * lineHeight + 60 : 60}px`;
    this.element = h("article", { class: "file", tabindex: "-1", "data-name": this.file.name });
    this.isBuilt = false;
    if (this.isNear) {
      this.build();
    } else {
      this.element.style.height = this.isOpen ? `calc(${this.body.style.height} + 42px)` : "42px";
    }
    if (reading.isLarge) {
      watch(this.element, (isNear) => this.setNear(isNear));
    }
  }

  build() {
    if (this.isBuilt) {
      return;
    }
    this.isBuilt = true;
    const alarms = alarmsOf(this.file).map((alarm) => h("p", { class: "alarm" }, icon("warning"), h("span", {}, visible(alarm.why))));
    this.element.style.height = "";
    this.element.classList.toggle("alarming", alarms.length > 0);
    fill(this.element, this.header(), alarms, this.body);
    this.showTicks();
    this.setOpen(this.isOpen);
  }

  header() {
    const { file, reading } = this;
    const name = h("h2", {}, file.old_name && [h("span", { class: "muted" }, visibleName(file.old_name)), " → "], visibleName(file.name));
    const labels = [
      alarmsOf(file).map((alarm) => badge("failed", alarm.label)),
      file.old_name && badge("unchecked", "renamed"),
      file.remarks?.map((remark) => badge("unchecked", remark)),
      file.binary && badge("unchecked", "binary"),
    ];
    const link = button(icon("link"), () => copy(location.origin + reading.addressOf(file), "the file's address"), { class: "quiet", "aria-label": `Copy the address of ${file.name}` });
    this.viewed.checked = this.isViewed;
    return h(
      "header",
      {},
      this.fold,
      reading.ticks && this.tick,
      h("div", { class: "grow name" }, name, labels),
      file.added + file.removed > 0 && diffstat(file),
      link,
      reading.draft && h("label", { class: "viewed" }, this.viewed, "Viewed"),
    );
  }

  /** A mark holds for as long as the file's new content does. */
  get viewedKey() {
    return `viewed:${this.file.version}:${this.file.name}`;
  }

  get isViewed() {
    return Boolean(this.reading.draft?.get(this.viewedKey));
  }

  /** @param {boolean} isViewed */
  setViewed(isViewed) {
    this.reading.draft?.set({ [this.viewedKey]: isViewed ? this.viewedKey : "" });
    this.viewed.checked = isViewed;
    this.setOpen(!isViewed);
    this.reading.showMarks();
  }

  /** @param {boolean} isOpen */
  setOpen(isOpen) {
    const isPassed = this.element.isConnected && !isOpen && this.isOpen && this.element.getBoundingClientRect().top < 0;
    this.isOpen = isOpen;
    this.fold.ariaExpanded = String(isOpen);
    this.body.hidden = !isOpen;
    if (isPassed) {
      this.element.scrollIntoView();
    }
    this.load();
  }

  /** @param {boolean} isNear */
  setNear(isNear) {
    this.isNear = isNear;
    if (isNear) {
      this.build();
      this.load();
    } else if (this.isOpen && this.hunks && hollow(this.body)) {
      this.hunks = undefined;
    }
  }

  load() {
    const isWanted = () => this.isOpen && this.isNear && this.reading.isShown && !this.body.hasChildNodes();
    if (this.body.ariaBusy || !isWanted()) {
      return;
    }
    this.body.ariaBusy = "true";
    void inTurn(async () => {
      if (isWanted()) {
        const content = await this.content().catch((error) => this.failure(error));
        this.body.style.height = "";
        fill(this.body, content);
      }
      this.body.ariaBusy = null;
    });
  }

  reload() {
    this.hasFailed = false;
    this.hunks = undefined;
    if (this.body.hasChildNodes()) {
      this.body.style.height = `${this.body.offsetHeight}px`;
      this.body.replaceChildren();
    }
    this.load();
  }

  /** @param {unknown} error */
  failure(error) {
    this.hasFailed = true;
    return plainly("This file cannot be shown. ", visible(sentence(asRefusal(error).message)), " ", button("Try again", () => this.reload()));
  }

  /** @returns {Promise<Child>} */
  async content() {
    const { file, reading } = this;
    if (file.too_large) {
      const command = `understudy ${reading.id.startsWith("commit_") ? "log" : "diff"} ${shortId(reading.id)}`;
      const size = `${count(file.added + file.removed, "changed line")}, ${bytes(Math.max(file.old_bytes, file.new_bytes))}`;
      return plainly(`This file is too large to show (${size}), and can only be taken whole. `, h("code", {}, command), " prints it.");
    }
    if (!this.isUnfolded) {
      return plainly(whyFolded(file), " ", button("Show it", () => this.unfold()));
    }
    const mode = file.parts?.includes("mode") && reading.ticks && h("div", { class: "hunk-head" }, h("label", {}, this.modeTick, `Mode: ${file.remarks?.join(", ")}`));
    if (file.binary) {
      return this.images();
    }
    if (file.lines === 0) {
      return mode || plainly(file.old_bytes + file.new_bytes > 0 ? "Its content is the same." : "It is empty.");
    }
    this.hunks = new HunksView(reading, this.index, await get(reading.path(this.index, "hunks")));
    return [mode, file.link && h("div", { class: "hunk-head" }, "A symbolic link is shown by the path that it points to."), this.hunks.element];
  }

  unfold() {
    this.isUnfolded = true;
    this.reload();
  }

  async images() {
    /** @type {[Side, string, number][]} */
    const sides = [["old", "Before", this.file.old_bytes], ["new", "After", this.file.new_bytes]];
    const figures = sides.filter(([, , size]) => size > 0).map(async ([side, title, size]) => {
      const answer = await request(this.reading.path(this.index, "image", { side }));
      const caption = h("figcaption", {}, `${title}: ${bytes(size)}`);
      if (answer.status === 204) {
        return h("figure", {}, caption, h("p", { class: "muted" }, "Binary content, which has no lines to show."));
      }
      const image = h("img", { src: URL.createObjectURL(await answer.blob()), alt: `${this.file.name}, ${title.toLowerCase()} the change` });
      image.addEventListener("load", () => {
        caption.append(`, ${image.naturalWidth} × ${image.naturalHeight}`);
        URL.revokeObjectURL(image.src);
      });
      return h("figure", { class: side }, caption, image);
    });
    return h("div", { class: "images" }, await Promise.all(figures));
  }

  showTicks() {
    const { ticks } = this.reading;
    if (!ticks || !this.isBuilt) {
      return;
    }
    ticks.showIn(this.tick, [this.file]);
    this.modeTick.checked = ticks.of(this.file).includes("mode");
    this.element.classList.toggle("unticked", ticks.of(this.file).length === 0);
    this.hunks?.showTicks();
  }
}
