import { jsonSourceAt } from '../../core/text/json-source.ts';
import type { Wire } from '../../http/wire.ts';
import { type Paragraph, print, writeExact } from './output.ts';
import { safeLines } from './safe-text.ts';

/** Works like `report`, for a reply that may contain a payload. With `--json`, the payload keeps its exact bytes. */
export async function reportReply<Reply>(
  { json }: { json?: boolean },
  text: string,
  describe: (reply: Wire<Reply>) => Paragraph[],
): Promise<void> {
  if (!json) return print(...describe(JSON.parse(text)));
  const payload = jsonSourceAt(text, ['payload']);
  // The payload is the reply's last field. Escaping control characters in the text before it does not change that
  // JSON's meaning.
  const start = payload === undefined ? text.length : text.lastIndexOf(payload);
  await writeExact(`${safeLines(text.slice(0, start))}${text.slice(start)}\n`);
}
