import { ok } from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Throws unless an installed package has every page, picture and example that its manual links to. */
export function checkShippedManual(folder) {
  const pages = readdirSync(folder, { recursive: true }).filter((path) => /^(docs[/\\].+|[\w-]+)\.md$/.test(path));
  const targets = pages.flatMap((page) =>
    [...readFileSync(join(folder, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) =>
      join(dirname(page), path),
    ),
  );
  ok(targets.length > 0, 'The package has no manual.');
  const missing = targets.filter((path) => !existsSync(join(folder, path)));
  ok(missing.length === 0, `The package lacks files that its manual links to: ${[...new Set(missing)]}`);
}
