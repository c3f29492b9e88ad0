import { formatId } from '../core/id.ts';
import { payloadTextOf } from '../core/messages/body.ts';
import { storedBodyOf } from '../core/messages/message.ts';
import { Patcher } from '../engine/replays/patcher.ts';
import type { Runtime } from '../engine/runtime.ts';
import { readEditablePayloads } from '../store/queries/dlq/editable-payloads.ts';
import type { PatchPreview } from './action-schemas.ts';

/** How many entries a dry run shows. */
export const PREVIEW_ENTRIES = 5;

/** What a patch would do to these entries. Very large payloads make the list shorter. */
export async function previewPatch(
  runtime: Runtime,
  patchText: string,
  ids: readonly number[],
): Promise<PatchPreview[]> {
  const patcher = new Patcher(runtime, patchText);
  const { entries } = await readEditablePayloads(runtime.store, ids);
  return Promise.all(
    entries.map(async (entry) => {
      const { edit, rejection = null } = await patcher.decide(entry);
      const beforeText = payloadTextOf(storedBodyOf(entry));
      const afterText = edit?.payload ?? beforeText;
      const [before, after] = [JSON.parse(beforeText), JSON.parse(afterText)];
      return { id: formatId('job', entry.id), before, after, beforeText, afterText, rejection };
    }),
  );
}
