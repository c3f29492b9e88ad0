// Runs on the project's own Node 20. Some peers need a newer Node, so every system is measured on the Node 24 that
// this package installs.
import { spawn, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';

const bench = import.meta.dirname;
const root = dirname(bench);
const modules = join(bench, 'node_modules');
const node24 = join(modules, 'node', 'bin', 'node');

function installPeers() {
  const installed = statSync(join(modules, '.package-lock.json'), { throwIfNoEntry: false });
  const locked = statSync(join(bench, 'package-lock.json'));
  if (installed && installed.mtimeMs >= locked.mtimeMs && existsSync(node24)) return;

  console.error('Installing Node 24 and the peers in bench/node_modules');
  const { status } = spawnSync('npm', ['ci', '--no-audit', '--no-fund', '--loglevel=error'], {
    cwd: bench,
    stdio: ['ignore', process.stderr, process.stderr],
  });
  if (status !== 0 || !existsSync(node24)) {
    console.error('Could not install them. Run `npm ci` in bench/, allowing the install script of the `node` package.');
    process.exit(1);
  }
}

/**
 * A copy, because Node would follow a link back to the root and load the better-sqlite3 compiled for Node 20. The other
 * dependencies are linked, so that a peer's version of one cannot shadow the version Reprise asks for.
 */
function installReprise() {
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const target = join(modules, manifest.name);
  rmSync(target, { recursive: true, force: true });
  if (!existsSync(join(root, 'dist'))) return;

  for (const entry of ['package.json', 'dist']) cpSync(join(root, entry), join(target, entry), { recursive: true });
  for (const name of Object.keys(manifest.dependencies)) {
    if (name === 'better-sqlite3') continue;
    const link = join(target, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(root, 'node_modules', name), link, 'dir');
  }
}

installPeers();
installReprise();

const benchmark = spawn(node24, [join(bench, 'main.ts'), ...process.argv.slice(2)], { stdio: 'inherit' });
// Stay until the benchmark has stopped its servers.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => benchmark.kill(signal));
benchmark.on('exit', (code) => process.exit(code ?? 1));
