/** How long a client may go on sending a body that has been refused. */
const LINGER_MS = 5000;

/** A request's body, whose rest can be thrown away wherever its reader stopped. */
export class RequestBody implements AsyncIterable<Uint8Array> {
  readonly #stream: Request['body'];
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #latestRead: Promise<unknown> = Promise.resolve();

  constructor({ body }: Request) {
    this.#stream = body;
  }

  [Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    return { next: () => this.#read() };
  }

  /**
   * Reads and discards the rest of a refused body. Cloudflare closes the connection if the reply is sent before the
   * body has ended, and a client that is still sending then sees a connection reset instead of the error. A Worker
   * cannot read after it has replied, so call this before replying.
   */
  async discardRest(): Promise<void> {
    const deadline = setTimeout(() => this.#reader?.cancel().catch(() => {}), LINGER_MS);
    try {
      while (!(await this.#read()).done);
    } catch {
      // The client has gone, or the time is up.
    } finally {
      clearTimeout(deadline);
    }
  }

  /**
   * Cloudflare allows one read at a time, and an earlier reader may have left a read pending. So each read waits for
   * the one before.
   */
  #read(): Promise<IteratorResult<Uint8Array>> {
    this.#reader ??= this.#stream?.getReader();
    const read = this.#latestRead.then(() => this.#reader?.read() ?? ({ done: true, value: undefined } as const));
    this.#latestRead = read;
    return read;
  }
}
