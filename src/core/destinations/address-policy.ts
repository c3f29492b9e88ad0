import ipaddr from 'ipaddr.js';
import { z } from 'zod';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** Public IPv6 addresses are assigned only from this range. */
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** On a network with only IPv6, a gateway translates these addresses to the IPv4 address in their last four bytes. */
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');

/** Azure's platform services have an address from a public range, which reaches the host of the virtual machine. */
const AZURE_HOST = ipaddr.parseCIDR('168.63.129.16/32');

export const addressRangeSchema: z.ZodType<string> = z.union([z.cidrv4(), z.cidrv6()], {
  error: 'must be a CIDR range, such as 10.1.0.0/16, or 10.1.2.3/32 for one address',
});

/** Makes the test of whether an address is public, or else in one of the CIDR ranges of `allowPrivate`. */
export function addressPolicy(allowPrivate: readonly string[]): (address: string) => boolean {
  const exceptions = allowPrivate.map((range) => ipaddr.parseCIDR(range));
  return (text) => {
    if (!ipaddr.isValid(text)) return false;
    const address = destinationOf(text);
    return isPublic(address) || exceptions.some((range) => isIn(address, range));
  };
}

/** The address that a connection reaches. An IPv6 address that stands for an IPv4 one is judged as that one. */
function destinationOf(text: string): Address {
  const address = ipaddr.process(text);
  return isIn(address, NAT64) ? ipaddr.fromByteArray(address.toByteArray().slice(12)) : address;
}

function isPublic(address: Address): boolean {
  if (address.range() !== 'unicast') return false;
  return address.kind() === 'ipv4' ? !isIn(address, AZURE_HOST) : isIn(address, GLOBAL_IPV6);
}

function isIn(address: Address, range: [Address, number]): boolean {
  return address.kind() === range[0].kind() && (address as ipaddr.IPv6).match(range as [ipaddr.IPv6, number]);
}
