import dns, { type LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import { addressPolicy } from '../../core/destinations/address-policy.ts';
import { permanentError } from '../faults.ts';

type Addresses = [LookupAddress, ...LookupAddress[]];

/**
 * Lets connections go only to public addresses, and to the ranges in `allowPrivate`. A connection is made to an address
 * that this class gave, so a name that resolves differently a second time gains nothing.
 */
export class AddressGuard {
  readonly #isAllowed: (address: string) => boolean;
  /**
   * Lookups run on a few threads that the whole process shares. Attempts for one name share a lookup, so that a name
   * server that does not answer takes only one of those threads.
   */
  readonly #lookups = new Map<string, Promise<Addresses>>();

  constructor(allowPrivate: readonly string[]) {
    this.#isAllowed = addressPolicy(allowPrivate);
  }

  /** Throws if the URL has an address in place of a name, and it is not allowed. Node looks up only names. */
  checkUrl(url: URL): void {
    const host = hostOf(url);
    if (isIP(host)) this.#check(host);
  }

  /** The `lookup` option of a socket. */
  readonly lookup: LookupFunction = (name, { all }, callback) => {
    this.#resolve(name).then(
      (addresses) => (all ? callback(null, addresses) : callback(null, addresses[0].address, addresses[0].family)),
      (error) => callback(error, ''),
    );
  };

  /** The address and port to ask a proxy for. Given the name, the proxy would look it up again. */
  async tunnelTargetOf(url: URL): Promise<string> {
    const addresses = await this.#resolve(hostOf(url));
    // The proxy gets one address, and is more likely to have a route for IPv4.
    const { address, family } = addresses.find(({ family }) => family === 4) ?? addresses[0];
    return `${family === 6 ? `[${address}]` : address}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
  }

  /** The addresses of a host. It rejects if any one of them is not allowed. */
  async #resolve(host: string): Promise<Addresses> {
    const family = isIP(host);
    const addresses: Addresses = family ? [{ address: host, family }] : await this.#lookUp(host);
    for (const { address } of addresses) this.#check(address);
    return addresses;
  }

  #lookUp(name: string): Promise<Addresses> {
    const lookup =
      this.#lookups.get(name) ??
      new Promise<Addresses>((resolve, reject) => {
        dns.lookup(name, { all: true, hints: dns.ADDRCONFIG }, (error, addresses) =>
          error ? reject(error) : resolve(addresses as Addresses),
        );
      }).finally(() => this.#lookups.delete(name));
    this.#lookups.set(name, lookup);
    return lookup;
  }

  /** The error does not name the address, which would tell a customer about the network that Reprise runs in. */
  #check(address: string): void {
    if (this.#isAllowed(address)) return;
    throw permanentError(
      'address_not_allowed',
      "Nothing was sent, because the receiver's address is not public. To allow it, add its range to webhook.allowPrivate",
    );
  }
}

function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}
