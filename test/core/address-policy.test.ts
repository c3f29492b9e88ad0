import fc from 'fast-check';
import { expect, it } from 'vitest';
import { addressPolicy } from '../../src/core/destinations/address-policy.ts';
import { seeded } from '../support/seeded.ts';

// These tests call a pure function. Nothing here opens a connection.
const isPublic = addressPolicy([]);

it.each([
  ['this machine', '0.0.0.0 0.1.2.3 127.0.0.1 127.255.255.254 :: ::1'],
  ['private networks', '10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 fd00:ec2::254 fec0::1'],
  [
    'links and the services of clouds',
    '169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 fe80::1 fe80::1%eth0',
  ],
  ['reserved ranges', '192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 ff02::1 2001:db8::1 100::1 4000::1'],
  [
    'IPv4 inside IPv6',
    '::ffff:10.0.0.1 ::ffff:7f00:1 ::7f00:1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1',
  ],
  ['text that is no address', 'localhost 1.2.3.4.5'],
])('refuses %s', (_, addresses) => {
  expect(addresses.split(' ').filter(isPublic)).toEqual([]);
});

it('allows public addresses, also as NAT64 gives them', () => {
  const addresses = ['8.8.8.8', '172.32.0.1', '100.128.0.1', '2606:4700::1111', '::ffff:8.8.8.8', '64:ff9b::808:808'];
  expect(addresses.filter(isPublic)).toEqual(addresses);
});

it('allows the listed ranges and no more', () => {
  const isAllowed = addressPolicy(['10.1.0.0/16', 'fd00:1::/32']);
  const inside = ['10.1.255.255', '::ffff:10.1.0.1', 'fd00:1::5'];
  expect([...inside, '10.2.0.0', 'fd00:2::5', '127.0.0.1'].filter(isAllowed)).toEqual(inside);
  expect(addressPolicy(['::/0'])('::ffff:10.0.0.1')).toBe(false);
});

it('judges an IPv4 address alike in each of its IPv6 forms', () => {
  fc.assert(
    fc.property(fc.ipV4(), fc.constantFrom('::ffff:', '64:ff9b::'), (address, prefix) => {
      expect(isPublic(prefix + address)).toBe(isPublic(address));
    }),
    seeded(),
  );
});
