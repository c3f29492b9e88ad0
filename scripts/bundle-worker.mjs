// Bundles a Worker with the settings that Wrangler gives esbuild under `nodejs_compat`.
import { isBuiltin } from 'node:module';
import { build } from 'esbuild';

/** What only a server needs. */
const SERVER_ONLY = /node_modules\/(better-sqlite3|pg|undici|nodemailer|pino)\/|child_process/;

/** Node's modules come from the runtime. A module cannot `require` them, so that goes through an import. */
const nodeCompat = {
  name: 'nodejs_compat',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, kind }) => {
      if (!isBuiltin(path)) return undefined;
      const name = path.replace(/^(node:)?/, 'node:');
      return kind === 'require-call' ? { path: name, namespace: 'required' } : { path: name, external: true };
    });
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `import builtin from '${path}'; module.exports = builtin;`,
    }));
  },
};

/** Gives the script. It throws if that holds anything that only a server needs. */
export async function bundleWorker(entry, alias = {}) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    format: 'esm',
    target: 'es2024',
    conditions: ['workerd', 'worker', 'browser'],
    keepNames: true,
    alias,
    plugins: [nodeCompat],
    metafile: true,
    write: false,
    logLevel: 'silent',
  });
  const paths = Object.entries(metafile.inputs).flatMap(([path, { imports }]) => [
    path,
    ...imports.map((imported) => imported.path),
  ]);
  const unwanted = paths.filter((path) => SERVER_ONLY.test(path));
  if (unwanted.length > 0) throw new Error(`A Worker's bundle must not hold ${[...new Set(unwanted)].join(', ')}`);
  return outputFiles[0].text;
}
