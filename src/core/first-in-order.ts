/** Keeps the first few, in some order, of any number of items. */
export class FirstInOrder<Item> {
  readonly #most: number;
  readonly #compare: (a: Item, b: Item) => number;
  readonly #items: Item[] = [];
  /** An item that is known not to be among the first. Neither is any that comes after it. */
  #cutOff: Item | undefined;

  constructor(most: number, compare: (a: Item, b: Item) => number) {
    this.#most = most;
    this.#compare = compare;
  }

  add(item: Item): void {
    if (this.#cutOff !== undefined && this.#compare(item, this.#cutOff) > 0) return;
    if (this.#items.push(item) > 2 * this.#most + 1000) this.#trim();
  }

  /** The first items, in order. */
  get items(): Item[] {
    this.#trim();
    return this.#items;
  }

  #trim(): void {
    this.#cutOff = this.#items.sort(this.#compare).splice(this.#most)[0] ?? this.#cutOff;
  }
}
