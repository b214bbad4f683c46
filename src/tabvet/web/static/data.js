// The Data tab: the grid and its tools, beside the checklist.

import { Checklist } from "./checklist.js";
import { capitalised, change, counted, fill, grouped, h, icon, iconButton, value } from "./dom.js";
import { badge, title } from "./finding.js";
import { Grid } from "./grid.js";
import { Pages } from "./pages.js";
import { readingForm, sheetMenu } from "./reading.js";
import { toast, withdrawOffer } from "./toast.js";

const TYPING_MS = 300;

export class DataTab {
  view = {};
  #typing;

  constructor(page) {
    this.page = page;
    this.checklist = new Checklist(page, this);
    this.grid = new Grid({
      findingOf: (id) => this.checklist.finding(id),
      onSort: (name) => this.#cycleSort(name),
      onSelect: (cell) => this.#describe(cell),
      onOpen: (id) => this.checklist.focusOn(id),
    });
    this.search = h("input", {
      type: "search",
      placeholder: "Filter rows",
      "aria-label": "Filter rows",
      oninput: () => this.#typed(),
    });
    const jump = h("input.jump", {
      placeholder: "Go to row",
      "aria-label": "Go to row",
      inputmode: "numeric",
      onkeydown: (event) => event.key === "Enter" && this.#jump(jump.value),
    });
    [this.chips, this.count, this.status] = [h(".chips"), h("span.size.muted"), h(".status")];
    this.layoutForm = !page.info.columns.some(({ masked }) => masked) && readingForm(page);
    this.layoutButton = iconButton("table", "How the file is read", null, {
      popovertarget: "layout",
      hidden: true,
    });
    const layout = h(
      ".popover",
      { popover: true, id: "layout" },
      h("h2.eyebrow", null, "How the file is read"),
      this.layoutForm,
    );
    this.element = h(
      ".data-tab",
      null,
      h(
        ".sheet",
        null,
        h(
          ".toolbar",
          null,
          h("label.search", null, icon("search"), this.search),
          jump,
          sheetMenu(page),
          this.chips,
          this.count,
          this.layoutButton,
          layout,
          this.checklist.opener,
        ),
        this.grid.element,
        this.status,
      ),
      this.checklist.element,
    );
    this.reset();
  }

  /** Start on a new version. The order and the text filter carry over, where they can. */
  reset() {
    const { columns } = this.page.info;
    const sort = columns.some((column) => column.name === this.view.sort && column.sortable)
      ? this.view.sort
      : null;
    this.checklist.forget();
    this.grid.refit(columns);
    this.view = { ...this.view, sort, finding: null };
    this.reload();
  }

  close() {
    withdrawOffer();
    this.pages.close();
    this.checklist.forget();
  }

  setView(changes) {
    this.view = { ...this.view, ...changes };
    this.search.value = this.view.search ?? "";
    this.reload();
    this.grid.scrollToRow(0);
    this.checklist.drawFilters();
  }

  /** With `previous`, its rows stay on show until they have been fetched again. */
  reload(previous) {
    if (!previous) withdrawOffer();
    this.pages?.close();
    this.pages = new Pages(this.page, this.view, () => this.#draw(), previous);
    this.grid.show(this.page.info.columns, this.pages, this.view);
    const only = this.checklist.finding(this.view.finding);
    fill(
      this.chips,
      only &&
        h(
          "span.chip",
          null,
          h("span", null, `${only.column ?? "Rows"}: ${title(only)}`),
          iconButton("close", "Show all rows", () => this.setView({ finding: null })),
        ),
    );
    this.#draw();
  }

  /** The findings have changed, and with them the marks. */
  remark() {
    if (this.view.finding && !this.checklist.finding(this.view.finding))
      this.setView({ finding: null });
    else this.reload(this.pages);
  }

  /** Scroll to a finding's cell and flash it. */
  async pin(finding, index) {
    const column = this.page.info.columns.findIndex(({ name }) => name === finding.column);
    if (!finding.cells) return this.grid.flash(-1, column);
    await this.#reveal({ pin: finding.id, index }, column);
  }

  async #jump(text) {
    const row = Number(text.replace(/[,\s]/g, ""));
    if (!Number.isInteger(row) || row < 1 || row > 2 ** 32)
      return toast("Type a row's number, such as 120.");
    if (await this.#reveal({ row }, -1)) this.grid.element.focus();
  }

  async #reveal(wanted, column) {
    const { view } = this;
    let found;
    try {
      found = await this.page.api.post("/locate", { view, ...wanted });
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.page.refresh();
      return toast("That row is gone: the data has changed since it was scanned.");
    }
    if (view !== this.view || !this.page.isCurrent(found)) return;
    if (found.position !== null) {
      await this.pages.reach(found.position);
      this.grid.flash(found.position, column);
      return true;
    }
    if (!view.search && !view.finding) return toast(`There is no row ${grouped(found.row)}.`);
    const showAll = () => (
      this.setView({ search: "", finding: null }),
      this.#reveal(wanted, column)
    );
    toast(`Row ${grouped(found.row)} is not among the filtered rows.`, {
      action: ["Clear the filter", showAll],
    });
  }

  #typed() {
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => this.setView({ search: this.search.value }), TYPING_MS);
  }

  #cycleSort(name) {
    const { sort, descending } = this.view;
    this.setView(
      sort !== name
        ? { sort: name, descending: false }
        : descending
          ? { sort: null, descending: false }
          : { descending: true },
    );
  }

  #draw() {
    const { total, complete } = this.pages;
    const size = `${counted(total ?? 0, "row")}${complete ? "" : " so far"} · ${counted(this.page.info.columns.length, "column")}`;
    fill(this.count, total === null ? "Reading…" : size);
    this.grid.draw();
  }

  /** The selected cell in full, and what is held against it. */
  #describe(cell) {
    if (!cell)
      return fill(
        this.status,
        h(
          "span.muted",
          null,
          this.page.info.notes.map(capitalised).join(". ") ||
            "Select a cell to see it in full. Click a column's name to sort.",
        ),
      );
    const { row, column, text, mark, finding } = cell;
    const shown = column.masked
      ? h("span.absent", null, "hidden: the contract calls it sensitive")
      : mark?.proposed != null
        ? change(text, mark.proposed)
        : value(text);
    fill(
      this.status,
      h("span.muted", null, `Row ${grouped(row)} · ${column.name}`),
      h("span.value", null, shown),
      finding &&
        h(
          "button.link",
          { onclick: () => this.checklist.focusOn(finding.id) },
          badge(finding.risk),
          title(finding),
        ),
    );
  }
}
