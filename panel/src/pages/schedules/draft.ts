import { DEFAULT_TERMS } from '../../../../src/core/schedules/schedule-terms.ts';
import { ApiError } from '../../api/client.ts';
import { jsonProblem } from '../entry/json-problem.ts';
import type { ScheduleDetail } from './use-schedule.ts';

/** The form's values, with the field names that the API uses. */
export interface Draft extends Pick<ScheduleDetail, 'name' | 'queue' | 'cron' | 'timezone' | 'retries' | 'notify'> {
  payload: string;
  suspend_after: string;
}

/** What is wrong with each field. */
export type Problems = Partial<Record<keyof Draft, string>>;

/** The props of a part of the form. */
export interface DraftProps {
  draft: Draft;
  problems: Problems;
  change: (changes: Partial<Draft>) => void;
}

const BLANK: Draft = {
  name: '',
  queue: '',
  cron: '',
  timezone: '',
  payload: '{}',
  retries: DEFAULT_TERMS.retries,
  suspend_after: String(DEFAULT_TERMS.suspendAfter),
  notify: null,
};

const FIELD_OF_CODE: Record<string, keyof Draft> = {
  name_taken: 'name',
  unknown_queue: 'queue',
  invalid_json: 'payload',
  invalid_payload: 'payload',
  too_large: 'payload',
};

export function draftOf(schedule: ScheduleDetail | undefined): Draft {
  if (!schedule) return BLANK;
  const { name, queue, cron, timezone, retries, notify, payloadText: payload = '{}' } = schedule;
  return { name, queue, cron, timezone, retries, notify, payload, suspend_after: String(schedule.suspend_after) };
}

export function zoneOf(draft: Draft): string {
  return draft.timezone.trim() || DEFAULT_TERMS.timezone;
}

/**
 * Builds the request's body. With `before`, it includes only the changed fields, so that another user's changes to
 * other fields are kept.
 */
export function bodyOf(draft: Draft, before?: Draft): string {
  const problem = jsonProblem(draft.payload);
  if (problem) throw new ApiError(400, { error: { code: 'invalid_json', message: problem } });
  const old = before && fieldsAsJson(before);
  const changed = fieldsAsJson(draft).filter((field) => !old?.includes(field));
  return `{${changed.join(',')}}`;
}

function fieldsAsJson(draft: Draft): string[] {
  const { payload, ...rest } = draft;
  const values = { ...rest, timezone: zoneOf(draft), suspend_after: Number(draft.suspend_after) };
  return [
    ...Object.entries(values).map(([name, value]) => `"${name}":${JSON.stringify(value)}`),
    `"payload":${payload}`,
  ];
}

/** Turns an API error into a message for each field that it names. The result is empty if it names no field. */
export function problemsOf(error: Error | null): Problems {
  if (!(error instanceof ApiError)) return {};
  const { code, message } = error;
  const field = message.startsWith('There is no channel') ? 'notify' : FIELD_OF_CODE[code];
  if (field) return { [field]: message };
  return Object.fromEntries(
    (error.details.issues ?? [])
      .filter(({ path: [name = ''] }) => Object.hasOwn(BLANK, name))
      .map(({ path: [name], message }) => [name, message.replace(/^./, (first) => first.toUpperCase())]),
  );
}
