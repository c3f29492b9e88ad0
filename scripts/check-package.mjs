// Installs the package as a user would, from `npm pack` and from a git URL (the last commit), and uses it there.
import { equal } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { bundleWorker } from './bundle-worker.mjs';
import { checkShippedManual } from './check-shipped-manual.mjs';

const root = dirname(import.meta.dirname);
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
const { name, version, devDependencies } = manifestIn(root);
const project = mkdtempSync(join(tmpdir(), 'reprise-package-'));

const env = {
  ...process.env,
  // better-sqlite3's installer looks here for a binary before it downloads or compiles one.
  npm_config_better_sqlite3_local_prebuilds: project,
  // Where it still has to be compiled, leaving out the optimiser saves most of the time.
  CFLAGS: '-O0',
  CXXFLAGS: '-O0',
};

function run(cwd, command, ...args) {
  console.log(`$ ${command} ${args.join(' ')}`);
  try {
    return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout ?? ''}`);
  }
}

/** Offers the better-sqlite3 that is installed here to every install of the same version. */
function sharePrebuiltSqlite() {
  const folder = join(root, 'node_modules/better-sqlite3');
  const binary = 'build/Release/better_sqlite3.node';
  if (!existsSync(join(folder, binary))) return;
  const { platform, arch, versions } = process;
  const file = `better-sqlite3-v${manifestIn(folder).version}-node-v${versions.modules}-${platform}-${arch}.tar.gz`;
  run(folder, 'tar', '-czf', join(project, file), binary);
}

function installAndUse(source) {
  // Remove Reprise but keep its dependencies, so that the second install does not compile them again.
  for (const path of [`node_modules/${name}`, 'package-lock.json', 'dist', 'jobs.db'])
    rmSync(join(project, path), { recursive: true, force: true });
  const manifest = {
    type: 'module',
    dependencies: { [name]: source },
    devDependencies: { '@types/node': devDependencies['@types/node'] },
  };
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
  run(project, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline');

  checkShippedManual(join(project, 'node_modules', name));
  equal(run(project, 'node_modules/.bin/reprise', '--version'), version);
  run(project, join(root, 'node_modules/.bin/tsc'));
  equal(run(project, 'node', 'dist/consumer.js'), 'succeeded pending');
  equal(run(project, 'node', 'dist/panel.js'), 'text/css text/html text/javascript');
}

/** The example Worker must compile and bundle against the installed package. */
async function checkWorker() {
  const example = join(project, 'worker');
  for (const path of ['src', 'tsconfig.json'])
    cpSync(join(root, 'examples/cloudflare', path), join(example, path), { recursive: true });
  run(example, join(root, 'node_modules/.bin/tsc'));
  const script = await bundleWorker(join(example, 'src/index.ts'));
  console.log(`The example Worker is ${Math.round(gzipSync(script).length / 1024)} KiB compressed.`);
}

try {
  cpSync(join(root, 'test/e2e/consumer'), project, { recursive: true });
  const tarball = join(project, run(root, 'npm', 'pack', '--silent', '--pack-destination', project));
  run(root, 'node_modules/.bin/publint', 'run', tarball, '--strict');
  sharePrebuiltSqlite();
  installAndUse(`file:${tarball}`);
  await checkWorker();
  installAndUse(`git+${pathToFileURL(root)}#${run(root, 'git', 'rev-parse', 'HEAD')}`);
  console.log('The package works from a tarball and from a git URL.');
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(project, { recursive: true, force: true });
}
