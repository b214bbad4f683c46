// Saying how a file is laid out, where that could not be detected.

import { h } from "./dom.js";

const ENCODINGS = {
  "": "UTF-8",
  cp1252: "Western (Windows-1252)",
  cp1250: "Central European (Windows-1250)",
  cp1251: "Cyrillic (Windows-1251)",
  "utf-16": "UTF-16",
  cp932: "Japanese (Shift JIS)",
  gb18030: "Chinese (GB 18030)",
};
const DELIMITERS = { "": "Detect it", ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar" };
const HEADERS = { "": "Names the columns", no: "Is data" };
const HAS_PARTS = /\.(xls[xmb]?|ods|sqlite3?|db|duckdb)(#|$)/i;
const HAS_OWN_LAYOUT = /\.(parquet|parq|pq|arrows?|feather|ipc|jsonl?|ndjson)$/i;

const choice = (label, name, options) =>
  h(
    "label",
    null,
    label,
    h(
      "select",
      { name },
      Object.entries(options).map(([value, text]) => h("option", { value }, text)),
    ),
  );

/** Null if there is nothing to say about this kind of file. */
export function readingForm(page) {
  async function onsubmit(event) {
    event.preventDefault();
    const { encoding, delimiter, header, part } = Object.fromEntries(new FormData(event.target));
    const csv = {
      encoding: encoding || null,
      delimiter: delimiter || null,
      header: header ? false : null,
    };
    await page.api.put("/reading", { csv, part: part || null });
    location.reload();
  }
  const hasParts = HAS_PARTS.test(page.offer.name);
  if (!hasParts && HAS_OWN_LAYOUT.test(page.offer.name)) return null;
  const form = h(
    "form.reading",
    { onsubmit },
    hasParts
      ? page.offer.origin === "upload" &&
          h("label", null, "Sheet or table", h("input", { name: "part" }))
      : [choice("Encoding", "encoding", ENCODINGS), choice("Delimiter", "delimiter", DELIMITERS)],
    choice("First row", "header", HEADERS),
    h("button.primary", null, "Read it this way"),
  );
  const { header, ...chosen } = page.info?.csv ?? {};
  for (const field of form.querySelectorAll("select")) field.value = chosen[field.name] ?? "";
  if (header === false) form.elements.header.value = "no";
  return form;
}
