import { isIP, type LookupFunction } from 'node:net';
import { addressPolicy } from '../../core/destinations/address-policy.ts';
import { permanentError } from '../faults.ts';
import { type Addresses, HostLookups } from './host-lookups.ts';

/** All queues share it, because they share the process's threads. */
const lookups = new HostLookups();

/**
 * Lets connections go only to public addresses, and to the ranges in `allowPrivate`. A connection is made to an address
 * that this class gave, so a name that resolves differently a second time gains nothing.
 */
export class AddressGuard {
  readonly #isAllowed: (address: string) => boolean;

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
    const addresses: Addresses = family ? [{ address: host, family }] : await lookups.addressesOf(host);
    for (const { address } of addresses) this.#check(address);
    return addresses;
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
