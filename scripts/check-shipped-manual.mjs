import { ok } from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Throws unless an installed package has every file that its manual links to. Pictures are left out, for their size. */
export function checkShippedManual(folder) {
  const pages = readdirSync(folder, { recursive: true }).filter((path) => /^(docs.)?[\w-]+\.md$/.test(path));
  const targets = pages.flatMap((page) =>
    [...readFileSync(join(folder, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, path]) =>
      join(dirname(page), path),
    ),
  );
  ok(targets.length > 0, 'The package has no manual.');
  const pictures = join('docs', 'images');
  const missing = targets.filter((path) => !path.startsWith(pictures) && !existsSync(join(folder, path)));
  ok(missing.length === 0, `The package lacks files that its manual links to: ${[...new Set(missing)]}`);
  ok(!existsSync(join(folder, pictures)), 'The package has the pictures of the manual.');
}
