import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type BuildOptions, build } from 'esbuild';
import { describe, expect, it } from 'vitest';
import webpack from 'webpack';
import { freshSchema, postgresUrl } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';

/** Delivers one webhook, and prints the job's status and that of the panel's page. */
const APP = `
  const { createReprise } = require('reprise-queue');
  const { createHandler } = require('reprise-queue/http');
  const [database, url] = process.argv.slice(2);
  async function main() {
    const reprise = await createReprise({ database, background: false });
    const { id } = await reprise.queue('orders', { webhook: { url } }).add({ order: 1 });
    await reprise.tick();
    const page = await createHandler(reprise, { accounts: true })(new Request('http://127.0.0.1/'));
    console.log((await reprise.job(id)).status, page.status);
    await reprise.close();
  }
  main().catch((error) => console.log(error.code, error.message));`;

const DEFINE_REQUIRE = "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";
const NAMES_THE_FIX = /^cannot_open .*--external:reprise-queue.*serverExternalPackages/;

/** A folder with `app.cjs`, in which Reprise is installed. */
function project() {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/reprise-queue'));
  writeFileSync(join(folder, 'app.cjs'), APP);
  return folder;
}

/** Unless Reprise is external, the bundle goes in a folder with no packages. */
async function bundle(options: BuildOptions = {}) {
  const folder = project();
  const outfile = join(options.external ? folder : tempFolder(), options.format === 'esm' ? 'out.mjs' : 'out.cjs');
  const entryPoints = [join(folder, 'app.cjs')];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', logLevel: 'silent', ...options });
  return outfile;
}

async function run(program: string, database: string) {
  const { url } = await startReceiver();
  const { exited, output } = runProgram([process.execPath, program, database, url], tempFolder());
  expect(await exited, output.stderr).toBe(0);
  return output.stdout.trim();
}

it('works from CommonJS', async () => {
  expect(await run(join(project(), 'app.cjs'), 'reprise.db')).toBe('succeeded 200');
});

it('delivers where the name undici stands for a partial package, as in Bun', async () => {
  const folder = project();
  const hook = `export const resolve = (name, context, next) =>
    next(name === 'undici' ? 'data:text/javascript,export class Client {}' : name, context);`;
  writeFileSync(join(folder, 'hook.mjs'), hook);
  writeFileSync(
    join(folder, 'hooked.mjs'),
    `import { register } from 'node:module'; register('./hook.mjs', import.meta.url); await import('./app.cjs');`,
  );
  expect(await run(join(folder, 'hooked.mjs'), 'reprise.db')).toBe('succeeded 200');
});

describe('An esbuild bundle', () => {
  it.skipIf(!postgresUrl)('works on PostgreSQL with the default settings', async () => {
    expect(await run(await bundle(), freshSchema().url)).toMatch(/^succeeded/);
  });

  it('names the fix on SQLite, and works with it', async () => {
    const program = await bundle();
    for (const database of ['reprise.db', ':memory:']) expect(await run(program, database)).toMatch(NAMES_THE_FIX);
    expect(await run(await bundle({ external: ['reprise-queue'] }), 'reprise.db')).toBe('succeeded 200');
  });

  it.skipIf(!postgresUrl)('names the fix as an ES module, and works on PostgreSQL if it defines require', async () => {
    expect(await run(await bundle({ format: 'esm' }), freshSchema().url)).toMatch(NAMES_THE_FIX);
    const program = await bundle({ format: 'esm', banner: { js: DEFINE_REQUIRE } });
    expect(await run(program, freshSchema().url)).toMatch(/^succeeded/);
  });
});

it('works on SQLite in a webpack bundle that leaves out only the database drivers, as Next.js makes one', async () => {
  const folder = project();
  // The bundle is in the project, and finds these as Next.js's server does.
  const externals = ['better-sqlite3', 'pg'];
  for (const name of externals) symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  const stats = await promisify(webpack)({
    mode: 'none',
    target: 'node',
    optimization: { moduleIds: 'deterministic' },
    entry: join(folder, 'app.cjs'),
    output: { path: folder, filename: 'out.cjs', chunkFilename: '[id].cjs' },
    externals: Object.fromEntries(externals.map((name) => [name, `commonjs ${name}`])),
  });
  expect(stats.compilation.errors).toEqual([]);
  expect(await run(join(folder, 'out.cjs'), 'reprise.db')).toMatch(/^succeeded/);
});
