// Asks the installed package for the panel, and for each script and style sheet that it names. Prints their types.
import { createHandler } from 'reprise-queue/http';
import { createTestReprise } from 'reprise-queue/testing';

const reprise = await createTestReprise();
const handler = createHandler(reprise, { basePath: '/ops', accounts: true });
const types = new Set<string | undefined>();

async function get(path: string): Promise<string> {
  const response = await handler(new Request(new URL(path, 'http://app.test/ops/')));
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  types.add(response.headers.get('content-type')?.split(';')[0]);
  return response.text();
}

for (const path of (await get('./')).match(/\.\/assets\/[^"]+\.(js|css)/g) ?? []) await get(path);
await reprise.close();

console.log([...types].sort().join(' '));
