// One view of the rows, fetched by the page as it is looked at.

import { complain } from "./toast.js";

const CELLS_A_PAGE = 20000;
const PAGES_KEPT = 40;
const REQUESTS_AT_ONCE = 2;
const GROWING_MS = 400;

export class Pages {
  /** `total` is null until the first reply. It grows until the server has read the whole table. */
  total = null;
  complete = false;
  #kept = new Map();
  #asked = new Map();
  #wanted = [];
  #closed = false;
  #outdated;

  constructor(page, view, onChange, previous) {
    Object.assign(this, { page, view, onChange });
    this.size = Math.max(10, Math.min(100, Math.floor(CELLS_A_PAGE / page.info.columns.length)));
    if (previous)
      [this.total, this.complete, this.#outdated] = [
        previous.total,
        previous.complete,
        previous.#kept,
      ];
    this.#follow();
  }

  close() {
    this.#closed = true;
  }

  at(position) {
    const number = Math.floor(position / this.size);
    return (this.#kept.get(number) ?? this.#outdated?.get(number))?.[position % this.size];
  }

  sample() {
    return this.#kept.get(0) ?? [];
  }

  /** Fetch these rows. A dragged scrollbar passes many pages, so only the latest wish counts. */
  want(first, last) {
    const page = (position) =>
      Math.floor(Math.max(0, Math.min(position, this.total - 1)) / this.size);
    const between = Array.from(
      { length: page(last) - page(first) + 1 },
      (_, at) => page(first) + at,
    );
    this.#wanted = [...between, page(last + this.size / 2), page(first - this.size / 2)];
    this.#next();
  }

  async reach(position) {
    if (!this.at(position)) await this.#fetch(Math.floor(position / this.size));
  }

  #next() {
    for (const number of this.#wanted) {
      if (!this.#closed && !this.#kept.has(number) && this.#asked.size < REQUESTS_AT_ONCE)
        this.#fetch(number);
    }
  }

  #fetch(number) {
    if (!this.#asked.has(number)) {
      const asking = this.#ask(number * this.size, this.size).then((rows) => {
        this.#asked.delete(number);
        if (!rows) return;
        this.#kept.set(number, rows);
        if (this.#kept.size > PAGES_KEPT) this.#kept.delete(this.#kept.keys().next().value);
        this.onChange();
      });
      this.#asked.set(number, asking);
    }
    return this.#asked.get(number);
  }

  async #follow() {
    await this.#fetch(0);
    while (!this.complete && !this.#closed) {
      await new Promise((resolve) => setTimeout(resolve, GROWING_MS));
      if (await this.#ask(0, 0)) this.onChange();
    }
  }

  async #ask(offset, limit) {
    try {
      const reply = await this.page.api.post("/rows", { view: this.view, offset, limit });
      if (!this.#closed && this.page.isCurrent(reply)) {
        this.total = Math.max(this.total, reply.total);
        this.complete ||= reply.complete;
        return reply.rows;
      }
    } catch (error) {
      if (this.#closed) return;
      if (error.status === 409) this.page.refresh();
      else if (error.status === 400) this.page.fail(error);
      else complain(error);
    }
    this.close();
  }
}
