// The Profile, Checks and History tabs: the HTML report's own parts, drawn by the server.

import { h, notice } from "./dom.js";
import { toast } from "./toast.js";

let charts;

/** The app's only markup from a string. The report's templates have escaped every value in it. */
async function drawn(html) {
  charts ??= new Promise((onload) =>
    document.head.append(h("script", { src: "/static/charts.js", onload })),
  );
  await charts;
  return Object.assign(h(".report"), { innerHTML: html });
}

export async function profileTab(page) {
  return drawn((await page.api.get("/profile")).html);
}

export async function checksTab(page) {
  const { html } = await page.api.get("/checks");
  if (html) return drawn(html);
  async function save() {
    button.disabled = true;
    const saved = await page.api.post("/contract").finally(() => (button.disabled = false));
    await page.refresh();
    toast([`Saved as table ${saved.table} in ${saved.path}.`, ...saved.notes].join(" "));
  }
  const button = h("button.primary", { onclick: save }, "Infer and save a contract");
  const text =
    "A contract pins the columns, their types and what may be missing, so that the next file can be checked against it. It is inferred from the current version, so clean first.";
  return notice("shield", "This table has no contract yet", text, button);
}

export async function historyTab(page) {
  const { html } = await page.api.get("/history");
  if (html) return drawn(html);
  const first = page.info.contract_table ? "Add" : "Save a contract on the Checks tab, and add";
  return notice("trend", "No history is kept", [
    `${first} `,
    h("code", null, "history: true"),
    " to it. Each ",
    h("code", null, "tabvet check"),
    " then records a run, and its trends show here.",
  ]);
}
