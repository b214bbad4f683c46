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

async function readAs(page, csv, part) {
  await page.api.put("/reading", { csv, part: part || null });
  location.reload();
}

/** For a workbook with several sheets. */
export function sheetMenu(page) {
  const { sheets, part, csv } = page.info;
  if (!sheets.length) return null;
  const options = sheets.map((name) => h("option", { value: name, selected: name === part }, name));
  const onchange = ({ target }) => readAs(page, csv, target.value);
  return h("select.sheets", { "aria-label": "Sheet", title: "Sheet", onchange }, options);
}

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
    await readAs(page, csv, part ?? page.info?.part);
  }
  const hasParts = HAS_PARTS.test(page.offer.name);
  if (!hasParts && HAS_OWN_LAYOUT.test(page.offer.name)) return null;
  const form = h(
    "form.reading",
    { onsubmit },
    hasParts
      ? page.offer.origin === "upload" &&
          !page.info?.sheets.length &&
          h("label", null, "Sheet or table", h("input", { name: "part", value: page.info?.part }))
      : [choice("Encoding", "encoding", ENCODINGS), choice("Delimiter", "delimiter", DELIMITERS)],
    choice("First row", "header", HEADERS),
    h("button.primary", null, "Read it this way"),
  );
  const { header, ...chosen } = page.info?.csv ?? {};
  for (const field of form.querySelectorAll("select")) field.value = chosen[field.name] ?? "";
  if (header === false) form.elements.header.value = "no";
  return form;
}
