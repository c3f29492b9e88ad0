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
   * The runtime closes the connection if the reply comes before the body's end, and a client that is still sending
   * then sees a reset instead of the refusal. A Worker cannot read after it has replied, so this comes first.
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

  /** The runtime allows one read at a time, and a reader that has given up may have left one open. */
  #read(): Promise<IteratorResult<Uint8Array>> {
    this.#reader ??= this.#stream?.getReader();
    const read = this.#latestRead.then(() => this.#reader?.read() ?? ({ done: true, value: undefined } as const));
    this.#latestRead = read;
    return read;
  }
}
