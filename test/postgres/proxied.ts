import { onTestFinished } from 'vitest';
import { startFaultyProxy } from '../support/faulty-proxy.ts';
import { freshSchema, superuserUrl, urlWith } from '../support/postgres.ts';

/** A new schema, with one URL that leads straight to it and one that leads through a proxy. */
export async function proxiedSchema() {
  const { schema, url: direct } = freshSchema(superuserUrl as string);
  const proxy = await startFaultyProxy(Number(new URL(direct).port));
  onTestFinished(() => proxy.close());
  const url = new URL(urlWith(direct, { port: String(proxy.port) }));
  url.searchParams.set('application_name', schema);
  return { schema, direct, proxy, proxied: url.href };
}
