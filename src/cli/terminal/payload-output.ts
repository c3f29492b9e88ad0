import { jsonSourceAt } from '../../core/text/json-source.ts';
import type { Wire } from '../../http/wire.ts';
import { type Paragraph, print, writeExact } from './output.ts';
import { safeLines } from './safe-text.ts';

/** `report`, for a reply that may hold a payload. With `--json` the payload keeps its bytes. */
export async function reportReply<Reply>(
  { json }: { json?: boolean },
  text: string,
  describe: (reply: Wire<Reply>) => Paragraph[],
): Promise<void> {
  if (!json) return print(...describe(JSON.parse(text)));
  const payload = jsonSourceAt(text, ['payload']);
  // The payload comes last. The rest says the same with its unsafe characters escaped.
  const start = payload === undefined ? text.length : text.lastIndexOf(payload);
  await writeExact(`${safeLines(text.slice(0, start))}${text.slice(start)}\n`);
}
