import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { jsonSourceAt } from '../../../../src/core/text/json-source.ts';
import { callForText } from '../../api/client.ts';
import type { Schedule } from './schedule-words.ts';

/** `payloadText` is the payload as it was written. The API does not send it to a viewer. */
export type ScheduleDetail = Schedule & { payloadText: string | undefined };

function parse(text: string): ScheduleDetail {
  return { ...JSON.parse(text), payload: undefined, payloadText: jsonSourceAt(text, ['payload']) };
}

export function useSchedule(name: string): UseQueryResult<ScheduleDetail> {
  return useQuery({
    queryKey: ['read', 'schedule', name],
    queryFn: ({ signal }) => callForText('GET /admin/schedules/{id}', { id: name, signal }),
    select: parse,
    refetchInterval: 3000,
    gcTime: 0,
  });
}
