// The page of one table: its tabs, and keeping them all on the same version.

import { tableApi } from "./api.js";
import { DataTab } from "./data.js";
import { fill, h, notice, waiting } from "./dom.js";
import { readingForm } from "./reading.js";
import { checksTab, historyTab, profileTab } from "./reports.js";
import { toast, withdrawOffer } from "./toast.js";
import { versionsTab } from "./versions.js";

// Each of these is drawn afresh when it is chosen.
const TABS = { Versions: versionsTab, Profile: profileTab, Checks: checksTab, History: historyTab };
const UPLOAD_FOLDER = /^.*uploads[\\/][0-9a-f]{16}[\\/]/;
// The form below the message does what this would say to do on the command line.
const FLAG_ADVICE = /(?<=\.) [^.]* --(encoding|delim)\b.*/s;

export class TablePage {
  #tab = "Data";
  #turn = 0;
  #refreshing = null;

  constructor(id, offer, scansItself) {
    Object.assign(this, { id, offer, scansItself, api: tableApi(id) });
    const name = offer?.name ?? "Unknown table";
    document.title = `${name} · tabvet`;
    this.chip = h("span.version", { hidden: true });
    this.tabs = ["Data", ...Object.keys(TABS)].map((tab) =>
      h("button", { role: "tab", id: `tab-${tab}`, onclick: () => this.show(tab) }, tab),
    );
    this.tablist = h(
      "nav",
      { role: "tablist", hidden: true, onkeydown: (event) => this.#arrow(event) },
      this.tabs,
    );
    this.heading = [h("h1", { title: name }, name), this.chip, this.tablist];
    this.element = h(".table-page", { role: "tabpanel" }, waiting(`Opening ${name}`));
    this.report = h(".report-pane");
  }

  async open() {
    try {
      this.info = await this.api.get("");
      await this.api.post("/rows", { limit: 1 });
    } catch (error) {
      return this.fail(error);
    }
    if (!this.element.isConnected) return;
    this.data = new DataTab(this);
    fill(this.element, this.data.element, this.report);
    this.tablist.hidden = false;
    this.show("Data");
    await Promise.all([this.#showVersion(), this.scansItself() && this.data.checklist.scan()]);
  }

  /** The table cannot be read, or not as it is being read now. */
  fail(error) {
    this.close();
    this.tablist.hidden = true;
    const form = error.status === 400 && this.offer && readingForm(this);
    const message = error.message.replace(UPLOAD_FOLDER, "").replace(form ? FLAG_ADVICE : "", "");
    fill(this.element, notice("warning", "This table cannot be read", message, form));
  }

  close() {
    this.data?.close();
  }

  async show(name) {
    const turn = ++this.#turn;
    this.#tab = name;
    withdrawOffer();
    for (const tab of this.tabs) {
      tab.ariaSelected = tab.textContent === name;
      tab.tabIndex = tab.textContent === name ? 0 : -1;
    }
    this.element.setAttribute("aria-labelledby", `tab-${name}`);
    this.data.element.classList.toggle("behind", name !== "Data");
    this.report.hidden = name === "Data";
    if (name === "Data") return fill(this.report);
    const wait = waiting("Working on it");
    fill(this.report, wait);
    const content = await this.api
      .watching(TABS[name](this), wait.update)
      .catch((error) => notice("warning", `${name} cannot be shown`, error.message));
    if (turn !== this.#turn) return;
    fill(this.report, content);
    window.tabvetCharts?.draw(this.report);
  }

  /** Move to whichever version is current now. */
  refresh() {
    this.#refreshing ??= this.#refresh().finally(() => (this.#refreshing = null));
    return this.#refreshing;
  }

  async #refresh() {
    const [known, wasScanned] = [this.info.stamp, this.data.checklist.isWanted];
    this.info = await this.api.get("");
    if (this.info.stamp !== known) this.data.reset();
    await this.#showVersion();
    if (this.#tab !== "Data") this.show(this.#tab);
    if (wasScanned) this.data.checklist.scan({ reveal: false });
  }

  /** Whether a reply is about the data on show. If not, the page moves on. */
  isCurrent({ stamp }) {
    if (stamp === this.info.stamp) return true;
    if (!this.#refreshing && !this.data.checklist.isApplying) {
      toast("The data was changed elsewhere. This is how it is now.");
      this.refresh();
    }
    return false;
  }

  /** Only if the version with this digest is still the current one. */
  async undo(digest) {
    try {
      const { current } = await this.api.post("/undo", { digest });
      toast(`Back at ${current ? `version ${current}` : "the original"}.`);
    } finally {
      await this.refresh();
    }
  }

  async #showVersion() {
    ({ current: this.version } = await this.api.get("/versions"));
    fill(this.chip, this.version ? `version ${this.version}` : "original").hidden = false;
    this.data.layoutButton.hidden = this.version > 0 || !this.data.layoutForm;
  }

  #arrow({ key, target }) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = this.tabs.at((this.tabs.indexOf(target) + step) % this.tabs.length);
    next.focus();
    next.click();
  }
}
