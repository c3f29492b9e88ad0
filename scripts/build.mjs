// Builds dist/, first installing the dependencies if this is a fresh clone. It needs nothing but Node and npm.
import { execSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Output goes to stderr, as `npm pack` prints the tarball's name on stdout.
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

try {
  // npm writes its own lock file last, so an install that was interrupted has none.
  const installed = existsSync('node_modules/typescript') && existsSync('node_modules/.package-lock.json');
  // These flags override the settings that `npm pack --dry-run` or `npm install --global` would pass to this install.
  if (!installed) run('npm ci --include=dev --no-dry-run --no-global');
  rmSync('dist', { recursive: true, force: true });
  run('node node_modules/typescript/bin/tsc');
  run('node scripts/bundle-cli.mjs');
  // Under NODE_ENV=test or development, Vite would bundle React's debugging build.
  process.env.NODE_ENV = 'production';
  run('node node_modules/vite/bin/vite.js build panel');
  chmodSync('dist/cli/main.js', 0o755);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
