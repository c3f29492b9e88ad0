import type { DryRun } from '../../../dlq/action-schemas.ts';
import { jsonText, withExactFields } from '../../respond.ts';

/** Sends a dry run. The payloads in its preview are inserted as their original text. */
export function respondWithPreview({ preview = [], ...dryRun }: DryRun): Response {
  const items = preview.map(({ before: _before, after: _after, ...item }) =>
    withExactFields(item, { before: item.beforeText, after: item.afterText }),
  );
  return jsonText(withExactFields(dryRun, { preview: `[${items.join(',')}]` }));
}
