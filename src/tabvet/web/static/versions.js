// The Versions tab: the timeline, what a version changed, the decision log and downloads.

import { capitalised, change, counted, fill, grouped, h, icon, value, when } from "./dom.js";
import { badge } from "./finding.js";

const PAGE = 50;
const FIXES_LISTED = 3;

export function effect({ cells_changed: cells, rows_dropped: rows }) {
  const parts = [
    cells && `${counted(cells, "cell")} changed`,
    rows && `${counted(rows, "row")} dropped`,
  ];
  return parts.filter(Boolean).join(", ") || "columns renamed";
}

const table = (names, body) =>
  h(
    ".scroll",
    null,
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          names.map((name) => h("th", null, name)),
        ),
      ),
      body,
    ),
  );

export async function versionsTab(page) {
  const [{ versions, current }, { entries }] = await Promise.all([
    page.api.get("/versions"),
    page.api.get("/log"),
  ]);
  const standing = new Set();
  for (let number = current; number !== null; number = versions[number].parent)
    standing.add(number);
  const details = h("section.card.stack");
  const steps = versions.map((version) => {
    const state =
      version.number === current ? "current" : standing.has(version.number) ? null : "undone";
    return h(
      `button.step.${state ?? ""}`,
      { onclick: () => select(version) },
      h(
        "span.line",
        null,
        h("strong", null, version.number ? `Version ${version.number}` : "Original"),
        state && h(`span.badge.${state === "current" ? "pass" : "skip"}`, null, state),
      ),
      h("span", null, version.number ? capitalised(effect(version)) : "Never changed"),
      version.at && h("span.muted.small", null, `${when(version.at)} · ${version.who}`),
    );
  });
  async function select(version) {
    steps.forEach((step, number) => (step.ariaPressed = number === version.number));
    fill(details, await changesOf(page, version));
  }
  await select(versions[current]);
  const download = (what, label, look = "") =>
    h(
      `a.button.${look}`,
      { href: page.api.download(what), download: true },
      icon("download"),
      label,
    );
  return h(
    ".report",
    null,
    h(
      "header.actions",
      null,
      h("h2", null, "Versions"),
      h(
        "button",
        { onclick: () => page.undo(versions[current].digest), disabled: !current },
        icon("undo"),
        "Undo",
      ),
      current > 0 && download("recipe", "Recipe"),
      page.info.downloads.map((suffix) =>
        download(suffix, `${current ? "Cleaned file" : "File"} (${suffix})`, "primary"),
      ),
    ),
    h(
      ".versions",
      null,
      h(
        "ol.timeline",
        { "aria-label": "Timeline" },
        steps.toReversed().map((step) => h("li", null, step)),
      ),
      details,
    ),
    h(
      "section.stack",
      null,
      h(
        "header.actions",
        null,
        h("h2", null, "Decision log"),
        entries.length > 0 && download("log", "Log (.csv)"),
      ),
      decisions(entries),
    ),
  );
}

async function changesOf(page, { number, fixes }) {
  if (!number)
    return [
      h("h3", null, "The original"),
      h(
        "p.muted",
        null,
        "tabvet only ever reads it. Each round of fixes that you allow on the Data tab makes a new version, which you can look through, download or undo here.",
      ),
    ];
  const masked = new Set(
    page.info.columns.filter((column) => column.masked).map(({ name }) => name),
  );
  const [body, more] = [h("tbody"), h("button", { onclick: extend }, "Show more")];
  async function extend() {
    const changes = await page.api.get(
      `/changes?version=${number}&offset=${body.rows.length}&limit=${PAGE}`,
    );
    for (const { row, column, before, after } of changes.cells) {
      const shown = masked.has(column) ? h("span.absent", null, "hidden") : change(before, after);
      body.append(
        h(
          "tr",
          null,
          h("td.number.tight.muted", null, grouped(row)),
          h("td.tight", null, value(column)),
          h("td.value", null, shown),
        ),
      );
    }
    more.hidden = body.rows.length >= changes.cells_changed;
    return changes;
  }
  const { from, dropped, rows_dropped: rows, cells_changed: cells } = await extend();
  const list = h(
    "ul.notes",
    null,
    fixes.map((fix) => h("li", null, fix)),
  );
  return [
    h("h3", null, `From ${from ? `version ${from}` : "the original"} to version ${number}`),
    fixes.length > FIXES_LISTED
      ? h("details", null, h("summary", null, counted(fixes.length, "fix", "fixes")), list)
      : list,
    rows > 0 &&
      h(
        "p",
        null,
        `Dropped ${rows === 1 ? "row" : "rows"} ${dropped.join(", ")}${rows > dropped.length ? ` and ${grouped(rows - dropped.length)} more` : ""}.`,
      ),
    cells > 0 &&
      h(
        ".changed-cells",
        { tabindex: 0, role: "region", "aria-label": "Changed cells" },
        table(["Row", "Column", "Change"], body),
        more,
      ),
  ];
}

function decisions(entries) {
  if (!entries.length)
    return h(
      "p.card.muted",
      null,
      "Each Allow, Skip and Undo is recorded here, with who and when.",
    );
  const row = (entry) =>
    h(
      "tr",
      null,
      h("td.tight.muted", null, `${when(entry.when)} · ${entry.who}`),
      h(
        "td.tight",
        null,
        h("strong", null, capitalised(entry.verdict)),
        entry.grounds && entry.grounds !== "named" && h("span.muted", null, ` (${entry.grounds})`),
      ),
      h("td.tight", null, entry.risk && badge(entry.risk)),
      h(
        "td",
        { title: entry.evidence },
        entry.column && h("code", null, `${entry.column} `),
        entry.fix ?? entry.evidence,
      ),
      h(
        "td.number",
        null,
        entry.version_before === entry.version_after
          ? `${entry.version_after}`
          : `${entry.version_before} → ${entry.version_after}`,
      ),
    );
  return h(
    ".card.flush.decisions",
    null,
    table(
      ["When", "Verdict", "Risk", "Fix", "Version"],
      h("tbody", null, entries.toReversed().map(row)),
    ),
  );
}
