import type { IncomingMessage } from 'node:http';

/**
 * The body of a Node request. A small body usually arrives with its headers, and is then taken in one piece, because a
 * stream's iterator costs more than the rest of an add.
 */
export class IncomingChunks implements AsyncIterableIterator<Uint8Array> {
  readonly #incoming: IncomingMessage;
  #rest: AsyncIterator<Uint8Array> | Iterator<Uint8Array> | undefined;

  constructor(incoming: IncomingMessage) {
    this.#incoming = incoming;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Uint8Array>> {
    if (!this.#rest) {
      const incoming = this.#incoming;
      // Node parses the rest of what has arrived only after this turn.
      if (!incoming.complete) await new Promise(setImmediate);
      const whole: Buffer | null = incoming.complete ? incoming.read() : null;
      this.#rest = whole ? [whole].values() : incoming.iterator({ destroyOnReturn: false });
    }
    return this.#rest.next();
  }

  async return(): Promise<IteratorResult<Uint8Array>> {
    await this.#rest?.return?.();
    return { done: true, value: undefined };
  }
}
