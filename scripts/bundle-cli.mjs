// Joins the modules of the CLI, and those of SQLite's thread, into a few files. Loading hundreds of small files would take
// most of a command's time. Dependencies stay outside, and the library keeps one file for each module.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

const common = { bundle: true, packages: 'external', platform: 'node', format: 'esm', target: 'node20' };

rmSync('dist/cli', { recursive: true });
await build({ ...common, entryPoints: ['src/cli/main.ts'], outdir: 'dist/cli', splitting: true });
await build({ ...common, entryPoints: ['src/store/sqlite/thread-main.ts'], outdir: 'dist/store/sqlite' });
