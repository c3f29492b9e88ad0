import { RawJson } from '../../../core/jobs/payload.ts';
import { readPatch } from '../../../core/patch/read-patch.ts';
import { compactJson } from '../../../core/text/compact-json.ts';
import type { DryRun } from '../../../dlq/action-schemas.ts';
import type { Wire } from '../../../http/wire.ts';
import { readDocument } from '../../input/json-document.ts';
import { withSource } from '../../input/source.ts';
import { fieldsOf } from '../../terminal/layout.ts';

/** How much of a payload a preview shows before the first difference, and in all. */
const LEAD_LENGTH = 40;
const EXCERPT_LENGTH = 300;

/** The JSON text of the flag `--patch`, which is the patch itself or the name of a file. */
export async function patchTextOf(flag: string, signal: AbortSignal): Promise<string> {
  const text = /^\s*[[{]/.test(flag) ? flag : await withSource(flag, signal, readDocument);
  return readPatch(new RawJson(text)).text;
}

/** What a patch would do to the first few entries. */
export function describePreview({ preview = [] }: Wire<DryRun>): string[] {
  return preview.map(({ id, before_text, after_text, rejection }) => {
    const [before, after] = [compactJson(before_text), compactJson(after_text)];
    const isChanged = before !== after;
    let start = 0;
    while (isChanged && before[start] === after[start]) start++;
    return fieldsOf([
      ['Entry', id],
      ['Before', excerpt(before, start)],
      ['After', isChanged ? excerpt(after, start) : rejection === null && 'The same: it is sent as it is'],
      ['Rejected', rejection],
    ]);
  });
}

function excerpt(text: string, differenceAt: number): string {
  const start = text.length > EXCERPT_LENGTH ? Math.max(0, differenceAt - LEAD_LENGTH) : 0;
  const end = start + EXCERPT_LENGTH;
  return `${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`;
}
