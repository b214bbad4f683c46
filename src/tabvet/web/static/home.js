// The start page: drop a file, or choose a table.

import { call } from "./api.js";
import { grouped, h, icon, when } from "./dom.js";

const ORIGINS = { file: "Named at start", contract: "In the contract", upload: "Dropped" };

export function home(workspace, { open, take, refresh }) {
  const picker = h("input", {
    type: "file",
    hidden: true,
    onchange: () => take([...picker.files]).finally(() => (picker.value = "")),
  });
  const revoke = (detector) => call("PUT", "/always", { detector, allowed: false }).then(refresh);
  return h(
    ".home",
    null,
    h(
      "header",
      null,
      h("h1", null, "See what is wrong with a table"),
      h(
        "p.muted",
        null,
        "Each fault comes with its evidence and one fix. Nothing changes until you allow it.",
      ),
    ),
    h(
      ".dropzone",
      null,
      h(".emblem", null, icon("upload")),
      h("h2", null, "Drop a file here"),
      h("button.primary", { onclick: () => picker.click() }, "Choose a file"),
      h(
        "p.muted.small",
        null,
        `CSV, Excel, JSON, Parquet, Arrow or SQLite, up to ${grouped(workspace.upload_limit / 1e6)} MB. It stays on this computer.`,
      ),
      picker,
    ),
    section(`Tables in ${workspace.folder}`, workspace.tables, (table) =>
      h(
        "button.entry",
        { onclick: () => open(table.id) },
        icon("table"),
        h("strong", null, table.name),
        h("span.muted", null, ORIGINS[table.origin], table.dropped && ` ${when(table.dropped)}`),
      ),
    ),
    section(
      "Always allowed, when the risk is low or medium",
      workspace.always_allowed,
      (detector) =>
        h(
          ".entry",
          null,
          icon("check"),
          h("strong", null, detector),
          h(
            "button.link",
            { onclick: () => revoke(detector), "aria-label": `Revoke ${detector}` },
            "Revoke",
          ),
        ),
    ),
  );
}

const section = (title, items, draw) =>
  items.length > 0 &&
  h(
    "section",
    null,
    h("h2.eyebrow", null, title),
    h(
      "ul.entries",
      null,
      items.map((item) => h("li", null, draw(item))),
    ),
  );
