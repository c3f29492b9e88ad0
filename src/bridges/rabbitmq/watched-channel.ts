import type { Channel } from 'amqplib';

/** A channel, with the error for which the broker has closed it. */
export interface Watched<Kind extends Channel> {
  readonly channel: Kind;
  /** Set if the broker has refused a request. It stays undefined if the whole connection was lost. */
  refusal?: Error;
}

/** Gives a channel, and opens another after the broker has closed it, as it does whenever it refuses a request. */
export function reopening<Kind extends Channel>(open: () => Promise<Kind>): () => Promise<Watched<Kind>> {
  let current: Promise<Watched<Kind>> | undefined;
  const watch = (channel: Kind): Watched<Kind> => {
    const watched: Watched<Kind> = { channel };
    channel.on('error', (error) => {
      watched.refusal = explained(error);
      current = undefined;
    });
    return watched;
  };
  return () => {
    current ??= open().then(watch);
    return current;
  };
}

/** The broker's own words from one of amqplib's errors, if it quotes any. */
export function explained(error: unknown): Error {
  const { message } = error as Error;
  const [, code, text] = /with message "([A-Z_]+) - (.*)"$/s.exec(message) ?? [];
  if (code === undefined) return error as Error;
  return Object.assign(new Error(`RabbitMQ answered ${code}: ${text}`), { code, stack: undefined });
}
