import dns, { type LookupAddress } from 'node:dns';

export type Addresses = [LookupAddress, ...LookupAddress[]];

/** A lookup that takes longer than this may be waiting for a name server that does not answer. */
const SLOW_LOOKUP_MS = 50;

const NAME_SERVER_OPTIONS = { timeout: 2000, tries: 2 };
const NO_ANSWER: readonly unknown[] = [dns.TIMEOUT, dns.SERVFAIL];

/**
 * Looks up the host names that customers choose. Node runs only two lookups at once in the whole process, and cannot
 * cancel one. So only one lookup at a time may be for a name whose name server has not just answered.
 */
export class HostLookups {
  /** Attempts for one name share a lookup. */
  readonly #byName = new Map<string, Promise<Addresses>>();
  /** Resolves when the latest name in line has had its turn. */
  #line: Promise<unknown> = Promise.resolve();
  #isTaken = false;

  addressesOf(name: string): Promise<Addresses> {
    const lookup = this.#byName.get(name) ?? this.#lookUpInTurn(name).finally(() => this.#byName.delete(name));
    this.#byName.set(name, lookup);
    return lookup;
  }

  async #lookUpInTurn(name: string): Promise<Addresses> {
    const earlier = this.#line;
    let endTurn!: () => void;
    this.#line = new Promise<void>((resolve) => {
      endTurn = resolve;
    });
    const timer = setTimeout(endTurn, SLOW_LOOKUP_MS);
    await earlier;
    if (this.#isTaken) {
      endTurn();
      await requireAnswer(name);
      return lookUp(name);
    }
    this.#isTaken = true;
    try {
      return await lookUp(name);
    } finally {
      this.#isTaken = false;
      clearTimeout(timer);
      endTurn();
    }
  }
}

function lookUp(name: string): Promise<Addresses> {
  return new Promise((resolve, reject) => {
    dns.lookup(name, { all: true, hints: dns.ADDRCONFIG }, (error, addresses) =>
      error ? reject(error) : resolve(addresses as Addresses),
    );
  });
}

/**
 * Throws if the name's server does not answer. Any number of these queries can run at once. They cannot replace the
 * lookup, because they ignore the hosts file and the search domains.
 */
async function requireAnswer(name: string): Promise<void> {
  const resolver = new dns.promises.Resolver(NAME_SERVER_OPTIONS);
  const answers = await Promise.allSettled([resolver.resolve4(name), resolver.resolve6(name)]);
  if (answers.some((answer) => answer.status === 'rejected' && NO_ANSWER.includes(answer.reason.code)))
    throw Object.assign(new Error(`getaddrinfo EAI_AGAIN ${name}`), { code: 'EAI_AGAIN' });
}
