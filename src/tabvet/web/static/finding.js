// One row of the checklist.

import { capitalised, change, counted, grouped, h, icon, iconButton, value } from "./dom.js";

const TITLES = {
  missing: "Missing values",
  placeholder: "Placeholders",
  label: "Inconsistent labels",
  format: "Inconsistent format",
  typo: "Likely typos",
  outlier: "Outliers",
  dependency: "Contradictions",
  duplicate_row: "Duplicate rows",
  duplicate_id: "Duplicate IDs",
  malformed: "Unreadable records",
  contract: "Breaks the contract",
};
const TITLES_BY_FIX = { trim: "Stray spaces", rename_column: "Untidy name" };

export const title = ({ detector, fix }) => TITLES_BY_FIX[fix?.op] ?? TITLES[detector] ?? detector;
export const badge = (risk) => h(`span.badge.risk.risk-${risk}`, null, risk);

export class FindingRow {
  #next = 0; // the cell that the pin goes to

  /** `owner` is the checklist, which keeps the verdicts. */
  constructor(finding, owner) {
    Object.assign(this, { finding, owner });
    const { fix, column, alternatives } = finding;
    const verdictButton = (verdict, ...label) =>
      h(
        `button.${verdict}`,
        {
          title: `Key: ${verdict[0]}`,
          onclick: () =>
            owner.decide([finding], owner.verdictOf(finding) === verdict ? null : verdict),
        },
        label,
      );
    this.verdicts = {
      allow: verdictButton("allow", icon("check"), "Allow"),
      skip: verdictButton("skip", "Skip"),
    };
    this.pinButton = h("button.quiet.pin", { onclick: () => this.pin() });
    this.filterButton = iconButton("filter", "Show only these rows", () => owner.filter(finding));
    this.alwaysBox = h("input", {
      type: "checkbox",
      onchange: () => owner.always(finding.detector, this.alwaysBox.checked),
    });
    const choices = h(
      "select",
      {
        "aria-label": "Use another fix",
        onchange: () => owner.choose(finding, Number(choices.value)),
      },
      h("option", { disabled: true, selected: true }, fix ? "Another fix…" : "Choose a fix…"),
      alternatives.map(({ description }, value) =>
        h("option", { value }, capitalised(description)),
      ),
    );
    this.element = h(
      `li.finding.risk-${finding.risk}`,
      {
        tabindex: -1,
        "aria-label": `${column ?? "Rows"}: ${title(finding)}, ${finding.risk}`,
        "data-detector": finding.detector,
        "data-column": column,
      },
      h(
        "header",
        null,
        badge(finding.risk),
        h("h4", null, column !== null && h("code", null, value(column)), title(finding)),
        finding.cells > 0 && this.filterButton,
        (finding.cells > 0 || column !== null) && this.pinButton,
      ),
      h(
        "p.evidence",
        null,
        finding.detector === "contract" ? finding.evidence : capitalised(finding.evidence),
      ),
      finding.explanation && h("p.evidence", null, `The model says: ${finding.explanation}`),
      h(
        ".proposal",
        null,
        h("p", null, proposal(finding)),
        preview(finding, fitting(finding.examples)),
      ),
      finding.caution && h("p.caution", null, icon("warning"), `This ${finding.caution}.`),
      h(
        "footer",
        null,
        h(
          ".verdicts",
          { role: "group", "aria-label": "Verdict" },
          fix && this.verdicts.allow,
          this.verdicts.skip,
        ),
        finding.may_always_allow &&
          finding.risk !== "low" &&
          h(
            "label.always",
            {
              title: `Start every ${finding.detector} fix ticked in this workspace, unless its risk is high or it is a warning`,
            },
            this.alwaysBox,
            "Always allow",
          ),
        alternatives.length > 0 && choices,
      ),
    );
    this.draw();
  }

  draw() {
    const { finding, owner } = this;
    this.element.dataset.verdict = owner.verdictOf(finding) ?? "pending";
    for (const [verdict, button] of Object.entries(this.verdicts))
      button.ariaPressed = owner.verdictOf(finding) === verdict;
    this.drawFilter();
    this.alwaysBox.checked = owner.isAlways(finding.detector);
    const total = finding.cells || 1;
    this.pinButton.title =
      this.pinButton.ariaLabel = `Go to ${grouped(this.#next + 1)} of ${grouped(total)}`;
    this.pinButton.replaceChildren(
      icon("pin"),
      this.shown ? `${grouped(this.shown)} of ${grouped(total)}` : grouped(total),
    );
  }

  drawFilter() {
    const isOn = String(this.owner.isFiltering(this.finding));
    if (this.filterButton.ariaPressed !== isOn) this.filterButton.ariaPressed = isOn;
  }

  pin() {
    const index = this.#next;
    this.shown = index + 1;
    this.#next = this.shown % (this.finding.cells || 1);
    this.draw();
    return this.owner.pin(this.finding, index);
  }
}

/** A long list of replacements reads better as the examples below it. */
function proposal({ fix, examples }) {
  if (!fix) return "No fix is proposed.";
  const values = Object.keys(fix.values ?? {}).length;
  return fix.op === "replace" && values && examples.length
    ? `Replace ${counted(values, "value")}`
    : capitalised(fix.description);
}

/** How many examples to start with: fewer, when they are long. */
function fitting(examples) {
  const longest = Math.max(...examples.slice(0, 3).map(({ before }) => before?.length ?? 0));
  return longest > 48 ? 1 : longest > 22 ? 2 : 3;
}

function preview(finding, most) {
  const { examples, fix, count } = finding;
  if (fix?.op === "rename_column")
    return h("ul.examples", null, h("li", null, change(fix.column, fix.to)));
  const shown = examples.slice(0, most);
  const rest = count - shown.reduce((sum, { cells }) => sum + cells, 0);
  const outcome = (before, after) => {
    if (fix?.op === "drop_rows")
      return h(
        "span.change",
        null,
        h("del", null, value(before)),
        h("span.muted", null, "→ row dropped"),
      );
    return after === null ? h("span", null, value(before)) : change(before, after);
  };
  const extend = () => {
    list.closest(".finding").focus({ preventScroll: true });
    list.replaceWith(preview(finding, Infinity));
  };
  const others = `and ${counted(rest, "other cell")}`;
  const list = h(
    "ul.examples",
    null,
    shown.map(({ before, after, cells }) =>
      h(
        "li",
        null,
        outcome(before, after),
        cells > 1 && h("span.muted", null, `× ${grouped(cells)}`),
      ),
    ),
    shown.length > 0 &&
      rest > 0 &&
      h(
        "li.muted.rest",
        null,
        shown.length < examples.length ? h("button.link", { onclick: extend }, others) : others,
      ),
  );
  return list;
}
