// The findings of a scan, the verdicts on them, and applying those.

import { call } from "./api.js";
import { capitalised, counted, fill, grouped, h, icon, iconButton, notice, waiting } from "./dom.js";
import { FindingRow } from "./finding.js";
import { complain, toast } from "./toast.js";
import { effect } from "./versions.js";

const GROUPS = {
  low: ["Safe", "Ticked for you"],
  medium: ["Worth a look", "Changes how values are written"],
  high: ["Needs your judgement", "Drops rows or settles a conflict"],
  warning: ["May be real", "Rare, but not always wrong"],
};

export class Checklist {
  isWanted = false; // a scan has been asked for, so later versions get one too
  isApplying = false;
  #scan = null;
  #rows = new Map();
  #verdicts = new Map(); // the person's own, by finding. Null is pending.
  #turn = 0;

  constructor(page, data) {
    Object.assign(this, { page, data });
    this.opener = h(
      "button",
      { onclick: () => this.scan().then(() => this.body.focus()) },
      icon("rescan"),
      "Scan",
    );
    [this.summary, this.outcome, this.footer] = [h("span.muted"), h(".outcome"), h("footer")];
    this.body = h(".findings", { tabindex: -1 });
    const close = iconButton(
      "close",
      "Close the checklist",
      () => (this.#reveal(false), this.opener.focus()),
    );
    this.element = h(
      "aside.checklist",
      { hidden: true, "aria-label": "Checklist", onkeydown: (event) => this.#key(event) },
      h("header", null, h("h2", null, "Checklist"), this.summary, close),
      this.outcome,
      this.body,
      this.footer,
    );
  }

  finding(id) {
    return this.#rows.get(id)?.finding;
  }

  /** The data has moved on, so these findings and verdicts are about nothing. */
  forget() {
    this.#turn++;
    this.#scan = null;
    this.#rows.clear();
    this.#verdicts.clear();
    [this.summary, this.outcome, this.body, this.footer].forEach((part) => fill(part));
  }

  async scan({ reveal = true } = {}) {
    this.isWanted = true;
    if (reveal) this.#reveal(true);
    const turn = ++this.#turn;
    try {
      const scan = await this.#waitFor("Scanning", this.page.api.post("/scan"));
      if (turn === this.#turn && this.page.isCurrent(scan)) this.#show(scan);
    } catch (error) {
      if (turn === this.#turn)
        fill(
          this.body,
          notice(
            "warning",
            "The scan stopped",
            error.message,
            h("button", { onclick: () => this.scan() }, "Try again"),
          ),
        );
    }
  }

  focusOn(id) {
    this.#reveal(true);
    this.#rows.get(id)?.element.focus();
  }

  drawFilters() {
    this.#rows.forEach((row) => row.drawFilter());
  }

  // What the rows ask of it

  verdictOf(finding) {
    if (this.#verdicts.has(finding.id)) return this.#verdicts.get(finding.id);
    return finding.skipped ? "skip" : finding.preapproved ? "allow" : null;
  }

  decide(findings, verdict) {
    for (const finding of findings) {
      if (finding.fix || verdict !== "allow") this.#verdicts.set(finding.id, verdict);
      this.#rows.get(finding.id).draw();
    }
    this.#drawFooter();
  }

  pin(finding, index) {
    return this.data.pin(finding, index);
  }

  isFiltering({ id }) {
    return this.data.view.finding === id;
  }

  filter(finding) {
    this.data.setView({ finding: this.isFiltering(finding) ? null : finding.id });
    this.data.grid.scrollToColumn(finding.column);
  }

  isAlways(detector) {
    return this.#scan.always_allowed.includes(detector);
  }

  async always(detector, allowed) {
    await call("PUT", "/always", { detector, allowed });
    const scan = await this.page.api.post("/scan");
    if (this.page.isCurrent(scan)) this.#show(scan);
  }

  async choose(finding, alternative) {
    const scan = await this.page.api.post("/choose", { finding: finding.id, alternative });
    if (!this.page.isCurrent(scan)) return;
    this.#show(scan);
    this.focusOn(scan.chosen);
  }

  // Drawing

  #reveal(isOpen) {
    this.element.hidden = !isOpen;
    this.opener.hidden = isOpen;
  }

  #waitFor(label, work) {
    const wait = waiting(label);
    fill(this.body, wait);
    fill(this.footer);
    return this.page.api.watching(work, wait.update);
  }

  #show(scan) {
    const [{ findings, notes }, focused, { scrollTop }] = [scan, document.activeElement, this.body];
    this.#scan = scan;
    // A row that stays keeps its pin's place.
    const row = (finding) =>
      Object.assign(this.#rows.get(finding.id) ?? new FindingRow(finding, this), { finding });
    this.#rows = new Map(findings.map((finding) => [finding.id, row(finding)]));
    fill(
      this.body,
      notes.map((note) => h("p.note.muted.small", null, capitalised(note))),
      Object.keys(GROUPS).map((risk) =>
        this.#group(
          risk,
          findings.filter((finding) => finding.risk === risk),
        ),
      ),
      !findings.length &&
        notice(
          "check",
          this.page.version ? "Nothing is left to fix" : "Nothing looks wrong",
          `${counted(scan.rows, "row")} scanned.`,
        ),
    );
    this.body.scrollTop = scrollTop;
    if (this.body.contains(focused)) focused.focus({ preventScroll: true });
    fill(this.summary, counted(findings.length, "finding"));
    this.run = h("button.primary", { onclick: () => this.#apply() });
    this.tally = h("p.muted.small");
    fill(this.footer, findings.length > 0 && [this.tally, this.run]);
    this.#rows.forEach((each) => each.draw());
    this.#drawFooter();
    this.data.remark();
  }

  #group(risk, findings) {
    if (!findings.length) return null;
    const [name, meaning] = GROUPS[risk];
    const all = (verdict) =>
      h(
        "button.link",
        { onclick: () => this.decide(findings, verdict) },
        `${capitalised(verdict)} all`,
      );
    // What is risky is allowed one finding at a time.
    const together = findings.length > 1 && [
      ["low", "medium"].includes(risk) && all("allow"),
      all("skip"),
    ];
    return h(
      "section",
      { "aria-label": name },
      h("header", null, h("h3", null, name, h("span.muted", null, meaning)), together),
      h(
        "ul",
        null,
        findings.map(({ id }) => this.#rows.get(id).element),
      ),
    );
  }

  #having(verdict) {
    return this.#scan.findings.filter((finding) => this.verdictOf(finding) === verdict);
  }

  #drawFooter() {
    const [allowed, skipped, pending] = ["allow", "skip", null].map((verdict) =>
      this.#having(verdict),
    );
    const onlySkips = !allowed.length && skipped.filter((finding) => !finding.skipped).length;
    fill(
      this.tally,
      Object.entries({ allowed, skipped, pending })
        .map(([state, { length }]) => `${grouped(length)} ${state}`)
        .join(" · "),
    );
    fill(
      this.run,
      onlySkips ? `Record ${counted(onlySkips, "skip")}` : `Fix ${allowed.length} & run`,
    );
    this.run.disabled = !allowed.length && !onlySkips;
  }

  // Applying

  async #apply() {
    const { page } = this;
    const request = {
      digest: this.#scan.digest,
      round: this.#scan.round,
      verdicts: {},
      automatic: [],
    };
    for (const { id, skipped } of this.#having("skip")) if (!skipped) request.verdicts[id] = "skip";
    for (const { id } of this.#having("allow")) {
      if (this.#verdicts.has(id)) request.verdicts[id] = "allow";
      else request.automatic.push(id);
    }
    const hasFixes = this.#having("allow").length > 0;
    this.isApplying = true;
    this.body.focus();
    const applied = await this.#waitFor(
      "Applying the fixes",
      page.api.post("/apply", request),
    ).catch(complain);
    if (applied) this.#verdicts.clear();
    await page.refresh().finally(() => (this.isApplying = false));
    if (applied?.version) await this.#tell(applied.version);
    else if (applied)
      toast(
        hasFixes
          ? "Those fixes changed nothing, so there is no new version."
          : "The skips are in the decision log.",
      );
  }

  async #tell(version) {
    const { page } = this;
    const link = (label, onclick) => h("button.link", { onclick }, label);
    const checked = h("p");
    fill(
      this.outcome,
      h(
        "p",
        null,
        icon("check"),
        h("span", null, h("strong", null, `Version ${version.number}: `), effect(version)),
      ),
      checked,
      h(
        "p.actions",
        null,
        h("a", { href: page.api.download(page.info.downloads[0]), download: true }, "Download"),
        link("See the changes", () => page.show("Versions")),
        link("Undo", () => page.undo(version.digest)),
      ),
    );
    if (!page.info.contract_table) return;
    fill(checked, h("span.muted", null, "Checking the contract…"));
    const { report } = await page.api.get("/checks");
    const troubles = report.tables[0].checks.filter(({ outcome }) =>
      ["fail", "error"].includes(outcome),
    ).length;
    fill(
      checked,
      icon(troubles ? "warning" : "check"),
      link(
        troubles
          ? `${counted(troubles, "check")} of the contract still ${troubles === 1 ? "fails" : "fail"}`
          : "The contract holds",
        () => page.show("Checks"),
      ),
    );
  }

  #key(event) {
    if (event.target.matches("select") || event.altKey) return;
    if (event.ctrlKey || event.metaKey)
      return event.key === "Enter" && this.footer.querySelector("button")?.click();
    const rows = [...this.body.querySelectorAll(".finding")];
    const at = rows.indexOf(event.target.closest(".finding"));
    const row = [...this.#rows.values()].find(({ element }) => element === rows[at]);
    const move = (step) => rows[Math.max(0, at + step)]?.focus();
    const settle = (verdict) => row && (this.decide([row.finding], verdict), move(1));
    const action = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      a: () => settle("allow"),
      s: () => settle("skip"),
      p: () => row?.pin(),
      f: () => row && this.filter(row.finding),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
