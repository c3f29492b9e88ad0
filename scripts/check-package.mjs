// Installs the package as a user would, from `npm pack` and from a git URL (the last commit), and uses it there.
import { equal } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

const root = dirname(import.meta.dirname);
const { name, version, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const project = mkdtempSync(join(tmpdir(), 'reprise-package-'));

// Where better-sqlite3 has to be compiled, leaving out the optimiser saves most of the time.
const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0' };

function run(cwd, command, ...args) {
  console.log(`$ ${command} ${args.join(' ')}`);
  try {
    return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout ?? ''}`);
  }
}

function installAndUse(source) {
  // Only the package itself goes, so that the second install does not compile its dependencies again.
  for (const path of [`node_modules/${name}`, 'package-lock.json', 'dist', 'jobs.db'])
    rmSync(join(project, path), { recursive: true, force: true });
  const manifest = {
    type: 'module',
    dependencies: { [name]: source },
    devDependencies: { '@types/node': devDependencies['@types/node'] },
  };
  writeFileSync(join(project, 'package.json'), JSON.stringify(manifest));
  run(project, 'npm', 'install', '--no-audit', '--no-fund');

  equal(run(project, 'node_modules/.bin/reprise', '--version'), version);
  run(project, join(root, 'node_modules/.bin/tsc'));
  equal(run(project, 'node', 'dist/consumer.js'), 'succeeded pending');
  equal(run(project, 'node', 'dist/panel.js'), 'text/css text/html text/javascript');
}

try {
  cpSync(join(root, 'test/e2e/consumer'), project, { recursive: true });
  const tarball = join(project, run(root, 'npm', 'pack', '--silent', '--pack-destination', project));
  run(root, 'node_modules/.bin/publint', 'run', tarball, '--strict');
  installAndUse(`file:${tarball}`);
  installAndUse(`git+${pathToFileURL(root)}#${run(root, 'git', 'rev-parse', 'HEAD')}`);
  console.log('The package works from a tarball and from a git URL.');
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(project, { recursive: true, force: true });
}
