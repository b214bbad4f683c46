// A grid that draws only the rows and columns in sight.

import { fill, grouped, h, icon, value } from "./dom.js";

const ROW = 30; // pixels, as in grid.css
const TALLEST = 6e6; // Browsers cap an element's height, so beyond this the scrollbar is scaled.
const [NARROWEST, WIDEST, PADDING, DIGIT, ICON] = [64, 320, 28, 7.5, 18];
const BOLD = 1.06; // times as wide
const FLASH_MS = 1600;
const NUMBER = /^\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*$/i;
const HEADER = -1;

export class Grid {
  #top = 0; // how far down the rows we are, in unscaled pixels
  #ownScroll = 0; // the scrollTop that stands for it
  #cursor = null;
  #flashed = null;
  #layout = null;

  constructor(owner) {
    this.owner = owner;
    this.window = h(".window", { role: "presentation" });
    this.extent = h(".extent", { role: "presentation" }, this.window);
    this.element = h(
      ".grid",
      { role: "grid", tabindex: 0, "aria-label": "Rows", "aria-readonly": true },
      this.extent,
    );
    this.element.onscroll = () => this.draw();
    this.element.onkeydown = (event) => this.#key(event);
    this.element.onclick = (event) => this.#clicked(event);
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** Fit the columns anew, once the next rows have come. */
  refit(columns) {
    if (JSON.stringify(columns) !== JSON.stringify(this.columns)) this.#layout = null;
    else if (this.#layout) this.#layout.isFinal = false;
  }

  show(columns, pages, view) {
    if (view !== this.view && this.#cursor?.position !== HEADER)
      this.#cursor = this.#flashed = null;
    Object.assign(this, { columns, pages, view });
  }

  scrollToRow(position) {
    this.#moveTo(position * ROW);
  }

  scrollToColumn(name) {
    this.#bringIn(this.columns.findIndex((column) => column.name === name));
  }

  /** A `column` of -1 flashes the whole row. */
  flash(position, column) {
    const flashed = (this.#flashed = { position, column, since: performance.now() });
    setTimeout(() => this.#flashed === flashed && ((this.#flashed = null), this.draw()), FLASH_MS);
    if (position !== HEADER && !this.#inSight(position))
      this.#top = (position - Math.floor(this.#height / ROW / 2)) * ROW;
    this.#select(position, column < 0 ? (this.#cursor?.column ?? 0) : column);
  }

  draw() {
    if (!this.pages || !this.element.isConnected) return;
    const { element, pages } = this;
    // Noticed here, since arriving rows can be drawn before the scroll event comes.
    if (element.scrollTop !== this.#ownScroll) this.#top = element.scrollTop * this.#scale;
    const { lefts, gutter } = this.#measure();
    this.extent.style.width = `${gutter + lefts.at(-1)}px`;
    this.extent.style.height = `${Math.min(this.#length, TALLEST) + ROW}px`;
    this.window.style.width = `${element.clientWidth}px`;
    this.window.style.height = `${element.clientHeight}px`;
    this.window.style.setProperty("--gutter", `${gutter}px`);
    this.#placeScrollbar();
    element.ariaRowCount = pages.complete ? pages.total + 1 : -1;
    element.ariaColCount = this.columns.length + 1;
    element.ariaBusy = pages.total === null;

    const first = Math.floor(this.#top / ROW);
    const end = Math.min(Math.ceil((this.#top + this.#height) / ROW), pages.total);
    const [from, to] = [element.scrollLeft, element.scrollLeft + element.clientWidth - gutter];
    const seen = [...this.columns.keys()].filter((at) => lefts[at + 1] > from && lefts[at] < to);
    const rows = Array.from({ length: Math.max(0, end - first) }, (_, at) =>
      this.#row(first + at, seen),
    );
    const nothing = !pages.total && h("p.nothing.muted", null, this.#whyNothing());
    fill(this.window, this.#header(seen), rows, nothing);
    if (this.window.querySelector("#cursor"))
      element.setAttribute("aria-activedescendant", "cursor");
    else element.removeAttribute("aria-activedescendant");
    if (pages.total) pages.want(first, end);
    this.owner.onSelect(this.#selected());
  }

  // Drawing

  /** Columns are as wide as the first rows need. */
  #measure() {
    const sample = this.pages.sample();
    if (!this.#layout || (!this.#layout.isFinal && sample.length)) {
      const ruler = new OffscreenCanvas(0, 0).getContext("2d");
      ruler.font = `13px ${getComputedStyle(this.element).fontFamily}`;
      // The grid sets digits and signs all as wide as a zero.
      const widthOf = (text) =>
        ruler.measureText(text.slice(0, 80).replace(/[\d+-]/g, "0")).width * 1.06;
      const lefts = [0];
      const numeric = this.columns.map(({ name }, at) => {
        const texts = sample.map(({ cells }) => cells[at]).filter(Boolean);
        const longest = [...new Set(texts)].sort((a, b) => b.length - a.length).slice(0, 5);
        const needed = Math.max(widthOf(name) * BOLD + ICON, ...longest.map(widthOf));
        lefts.push(
          lefts.at(-1) + Math.round(Math.min(WIDEST, Math.max(NARROWEST, PADDING + needed))),
        );
        return texts.filter((text) => NUMBER.test(text)).length > texts.length * 0.7;
      });
      this.#layout = { lefts, numeric, isFinal: sample.length > 0 };
    }
    // It never narrows, since the few rows of a filter may have long numbers.
    const gutter = Math.round(PADDING + DIGIT * grouped(Math.max(10, this.pages.total)).length);
    this.#layout.gutter = Math.max(gutter, this.#layout.gutter ?? 0);
    return this.#layout;
  }

  #whyNothing() {
    const isFiltered = this.view.search || this.view.finding;
    if (this.pages.total === 0)
      return isFiltered ? "No rows match the filter." : "This table has no rows.";
    return this.view.sort ? "Sorting…" : isFiltered ? "Filtering…" : "Reading…";
  }

  #header(seen) {
    const cells = seen.map((at) => {
      const { name, masked, sortable } = this.columns[at];
      const order =
        this.view.sort !== name ? null : this.view.descending ? "descending" : "ascending";
      const attributes = {
        role: "columnheader",
        title: masked ? `${name} is sensitive` : name,
        "aria-sort": order,
      };
      const symbol = masked ? "lock" : { ascending: "up", descending: "down" }[order];
      return this.#placed(
        h(sortable ? ".cell.sortable" : ".cell", attributes, value(name), symbol && icon(symbol)),
        HEADER,
        at,
      );
    });
    return h(
      ".row.head",
      { role: "row", "aria-rowindex": 1 },
      h(".gutter", { role: "columnheader", "aria-label": "Row" }),
      cells,
    );
  }

  #row(position, seen) {
    const found = this.pages.at(position);
    const cells = seen.map((at) => {
      const text = !found
        ? null
        : this.columns[at].masked
          ? h("span.absent", { "aria-label": "hidden" }, "••••••")
          : value(found.cells[at], "–");
      return this.#marked(
        this.#placed(h(".cell", { role: "gridcell" }, text), position, at),
        found,
        at,
      );
    });
    const number = this.#marked(
      h(".gutter", { role: "rowheader" }, found && grouped(found.row)),
      found,
      null,
    );
    const row = h(
      found ? ".row" : ".row.loading",
      { role: "row", "aria-rowindex": position + 2, "data-row": found?.row },
      number,
      cells,
    );
    row.style.top = `${Math.round((position + 1) * ROW - this.#top)}px`;
    return row;
  }

  #placed(cell, position, column) {
    const { lefts, numeric, gutter } = this.#layout;
    cell.style.left = `${gutter + lefts[column] - this.element.scrollLeft}px`;
    cell.style.width = `${lefts[column + 1] - lefts[column]}px`;
    cell.ariaColIndex = column + 2;
    cell.classList.toggle("numeric", numeric[column]);
    if (this.#cursor?.position === position && this.#cursor.column === column) cell.id = "cursor";
    if (this.#flashed?.position === position && [column, -1].includes(this.#flashed.column)) {
      cell.classList.add("flash");
      cell.style.animationDelay = `${this.#flashed.since - performance.now()}ms`; // drawing again must not restart it
    }
    return cell;
  }

  #marked(cell, row, column) {
    const { finding, mark } = this.#suspicion(row, [column]);
    if (finding) {
      cell.classList.add("suspect", `risk-${finding.risk}`);
      cell.title = `${finding.risk}: ${finding.evidence}${mark.proposed === null ? "" : `\n→ ${mark.proposed || "missing"}`}`;
    }
    return cell;
  }

  #suspicion(row, columns) {
    const [mark] = columns.flatMap(
      (column) => row?.marks.filter((each) => each.column === column) ?? [],
    );
    return { mark, finding: mark && this.owner.findingOf(mark.finding) };
  }

  #selected() {
    const { position, column } = this.#cursor ?? {};
    const row = this.#cursor && this.pages.at(position);
    return (
      row && {
        row: row.row,
        column: this.columns[column],
        text: row.cells[column],
        ...this.#suspicion(row, [column, null]),
      }
    );
  }

  // Scrolling

  get #height() {
    return this.element.clientHeight - ROW;
  }

  get #length() {
    return this.pages.total * ROW;
  }

  get #scale() {
    return this.#length <= TALLEST ? 1 : (this.#length - this.#height) / (TALLEST - this.#height);
  }

  #inSight(position) {
    return position * ROW >= this.#top && (position + 1) * ROW <= this.#top + this.#height;
  }

  #bringIn(column) {
    if (column < 0) return;
    const [{ lefts, gutter }, { element }] = [this.#layout, this];
    element.scrollLeft = Math.min(
      lefts[column],
      Math.max(element.scrollLeft, lefts[column + 1] + gutter - element.clientWidth),
    );
  }

  #moveTo(top) {
    this.#top = top;
    this.#ownScroll = this.element.scrollTop;
    this.draw();
  }

  #placeScrollbar() {
    if (this.pages.total !== null)
      this.#top = Math.max(0, Math.min(this.#top, this.#length - this.#height));
    const wanted = this.#top / this.#scale;
    if (Math.abs(this.element.scrollTop - wanted) >= 1) this.element.scrollTop = wanted;
    this.#ownScroll = this.element.scrollTop;
  }

  /** Under a scaled scrollbar, one notch of the wheel would skip screens of rows. */
  #wheel(event) {
    if (this.#scale === 1 || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    const unit = [1, ROW, this.#height][event.deltaMode];
    this.element.scrollLeft += event.deltaX * unit;
    this.#moveTo(this.#top + event.deltaY * unit);
  }

  // The cursor

  #select(position, column) {
    position = Math.max(HEADER, Math.min(position, this.pages.total - 1));
    column = Math.max(0, Math.min(column, this.columns.length - 1));
    this.#cursor = { position, column };
    this.#bringIn(column);
    const nearest = Math.min(
      position * ROW,
      Math.max(this.#top, (position + 1) * ROW - this.#height),
    );
    this.#moveTo(position === HEADER ? this.#top : nearest);
  }

  #activate() {
    const { position, column } = this.#cursor;
    const finding = this.#selected()?.finding;
    if (position === HEADER && this.columns[column].sortable)
      this.owner.onSort(this.columns[column].name);
    else if (finding) this.owner.onOpen(finding.id);
  }

  #clicked({ target, detail }) {
    const cell = target.closest(".cell");
    if (!cell) return;
    this.#select(cell.parentElement.ariaRowIndex - 2, cell.ariaColIndex - 2);
    if (this.#cursor.position === HEADER || detail === 2) this.#activate();
  }

  #key(event) {
    const { position, column } = this.#cursor ?? {
      position: Math.ceil(this.#top / ROW),
      column: 0,
    };
    const [step, screen] = [this.#cursor ? 1 : 0, Math.floor(this.#height / ROW)];
    const far = event.ctrlKey || event.metaKey;
    const target = {
      ArrowUp: [position - step, column],
      ArrowDown: [position + step, column],
      ArrowLeft: [position, column - step],
      ArrowRight: [position, column + step],
      PageUp: [Math.max(0, position - screen), column],
      PageDown: [position + screen, column],
      Home: far ? [0, column] : [position, 0],
      End: far ? [Infinity, column] : [position, Infinity],
    }[event.key];
    if (target) this.#select(...target);
    else if (event.key === "Enter" && this.#cursor) this.#activate();
    else if (far && event.key === "c" && this.#selected())
      navigator.clipboard.writeText(this.#selected().text ?? "");
    else return;
    event.preventDefault();
  }
}
