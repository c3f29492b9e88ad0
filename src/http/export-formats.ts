import { stringify } from 'csv-stringify/sync';
import type { UnparsedEntry } from '../dlq/export-pages.ts';
import { snakeValue } from './snake-case.ts';
import { snakeFields } from './snake-json.ts';

/** One way to write an export. */
export interface ExportFormat {
  readonly type: string;
  readonly head: string;
  line(entry: UnparsedEntry): string;
}

/** What comes before the payload, which is the last field of a line of NDJSON. */
export const PAYLOAD_KEY = ',"payload":';

const CSV_FIELDS = [
  'id',
  'queue',
  'status',
  'reason',
  'error_code',
  'error_detail',
  'error',
  'step',
  'cause_id',
  'attempts',
  'retries_used',
  'max_retries',
  'first_failed_at',
  'last_failed_at',
  'next_retry_at',
  'replay_id',
  'vendor',
  'pipeline_id',
  'event_name',
  'event_type',
  'message_id',
  'anonymous_id',
  'user_id',
];

/**
 * Text that a spreadsheet would convert to a number, a date, a boolean or a formula. Whole numbers of up to 11 digits
 * are not included, because a spreadsheet shows them unchanged.
 */
const MISREAD = [
  /^(?![1-9]\d{0,10}$|0$)\s*\p{Sc}?[\d.(][\d\s.,:/%()e+-]*(?:[ap]m|\p{Sc})?$/iu,
  /^(?:true|false|(?:\d\d?[ -])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[\d -]{0,8})$/i,
  /^\s+[=+@-]/,
];

function asText(cell: unknown): unknown {
  return typeof cell === 'string' && MISREAD.some((form) => form.test(cell)) ? `'${cell}` : cell;
}

function csvLine(cells: readonly unknown[]): string {
  return stringify([cells.map(asText)], {
    escape_formulas: true,
    quoted_string: true,
    record_delimiter: 'windows',
    cast: { date: (date) => date.toISOString() },
  });
}

export const EXPORT_FORMATS = {
  ndjson: {
    type: 'application/x-ndjson',
    head: '',
    line(entry) {
      const { payloadText } = entry;
      // An NDJSON line cannot contain line breaks. If the payload has any, they become spaces, and the exact text is
      // also written as the string `payload_text`.
      const oneLine = payloadText.replaceAll('\r', ' ').replaceAll('\n', ' ').trim();
      return `{${snakeFields(entry, oneLine === payloadText ? 'payloadText' : undefined)}${PAYLOAD_KEY}${oneLine}}\n`;
    },
  },
  csv: {
    type: 'text/csv; charset=utf-8',
    // Without the byte-order mark, Excel does not read the file as UTF-8.
    head: `\ufeff${csvLine([...CSV_FIELDS, 'payload', 'response_status', 'response', 'group', 'order_key', 'body_base64'])}`,
    line(entry) {
      const fields = snakeValue({
        ...entry,
        history: undefined,
        revisions: undefined,
        steps: undefined,
        searchKeys: undefined,
      }) as Record<string, unknown>;
      const response = entry.history.findLast(({ error }) => error !== null)?.response;
      return csvLine([
        ...CSV_FIELDS.map((name) => fields[name]),
        entry.payloadText,
        response?.status,
        response?.body,
        entry.group,
        entry.orderKey,
        entry.bodyBase64,
      ]);
    },
  },
} satisfies Record<string, ExportFormat>;
