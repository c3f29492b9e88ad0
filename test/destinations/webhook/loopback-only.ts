import dns from 'node:dns';
import { afterEach, beforeEach, vi } from 'vitest';

/**
 * Replaces the resolver for each test of a file, and clears the proxy variables. Every name resolves to 127.0.0.1 unless
 * the test sets `answer`, which must give only loopback addresses. So even a broken guard stays on this machine.
 * `query` stands for a direct query to the name's server.
 */
export function stubResolver() {
  const loopback = (_name: string): string[] | Promise<string[]> => ['127.0.0.1'];
  const answered = async (_name: string): Promise<never[]> => [];
  const resolver = { answer: loopback, query: answered, asked: [] as string[] };
  beforeEach(() => {
    Object.assign(resolver, { answer: loopback, query: answered, asked: [] });
    for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, '');
    for (const query of ['resolve4', 'resolve6'] as const)
      vi.spyOn(dns.promises.Resolver.prototype, query).mockImplementation((name) => resolver.query(name));
    vi.spyOn(dns, 'lookup').mockImplementation(async (name, ...rest) => {
      const [options, callback] = [rest[0], rest.at(-1)];
      if (name !== '127.0.0.1') resolver.asked.push(name);
      const addresses = await (name === '127.0.0.1' ? [name] : resolver.answer(name));
      if (addresses.length === 0)
        callback(Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: 'ENOTFOUND' }));
      else if (options?.all)
        callback(
          null,
          addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })),
        );
      else callback(null, addresses[0], 4);
    });
  });
  afterEach(() => {
    vi.unstubAllEnvs();
    vi.restoreAllMocks();
  });
  return resolver;
}

/** The one address that the tests' receivers listen on. */
export const RECEIVERS_ONLY = ['127.0.0.1/32'];
