import { z } from 'zod';
import { exportFilterSchema } from '../core/dlq/filter.ts';
import { valuesAt } from '../core/dlq/match-condition.ts';
import { parsePath } from '../core/dlq/parse-condition.ts';
import { formatId, parseId } from '../core/id.ts';
import { LIMITS } from '../core/limits.ts';
import { searchablePayloadOf } from '../core/messages/searchable.ts';
import { exactText } from '../core/name.ts';
import { cleanText } from '../core/text/clean-text.ts';
import { strict } from '../core/validate.ts';
import { contentRows } from '../store/queries/jobs/job-contents.ts';
import type { Store } from '../store/store.ts';

const MOST_VALUES = 10;
const VALUE_LENGTH = 200;
/** Payloads may be large, so only this many are in memory at a time. */
const PAYLOADS_AT_ONCE = 25;

export const payloadValuesRequestSchema = strict({
  ids: exportFilterSchema.shape.ids.unwrap(),
  path: exactText(LIMITS.searchValueLength).describe('A field, as in a condition: order.currency or items.*.sku'),
});

export const payloadValuesSchema = z.object({
  items: z.array(
    z.object({
      id: z.string(),
      values: z
        .array(z.string())
        .describe(
          `The JSON text of the first ${MOST_VALUES} fields at the path, each cut to ${VALUE_LENGTH} characters`,
        ),
    }),
  ),
});

/** Reads one field from the latest payloads of some jobs. Jobs that do not exist are left out. */
export async function readPayloadValues(
  store: Store,
  request: z.output<typeof payloadValuesRequestSchema>,
): Promise<z.output<typeof payloadValuesSchema>> {
  const path = parsePath(request.path);
  const ids = request.ids.flatMap((id) => parseId('job', id) ?? []);
  const items = [];
  for (let start = 0; start < ids.length; start += PAYLOADS_AT_ONCE) {
    const [payloadRows] = contentRows(ids.slice(start, start + PAYLOADS_AT_ONCE));
    const [rows] = await store.scan([payloadRows]);
    for (const { id, ...job } of rows) {
      const values = valuesAt(searchablePayloadOf(job), path, MOST_VALUES).map((value) =>
        cleanText(value, VALUE_LENGTH),
      );
      items.push({ id: formatId('job', id), values });
    }
  }
  return { items };
}
