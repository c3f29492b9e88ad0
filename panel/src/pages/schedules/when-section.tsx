import { type ReactNode, useEffect, useId, useState } from 'react';
import { useRead } from '../../api/use-read.ts';
import { Field } from '../../ui/field.tsx';
import { type DraftProps, problemsOf, zoneOf } from './draft.ts';
import { formatTick } from './schedule-words.ts';
import { TIME_ZONES } from './time-zones.ts';

const TYPING_MS = 300;

/** The fields for the cron expression and the time zone, with the server's description of them and the next ticks. */
export function WhenSection({ draft, problems, change }: DraftProps): ReactNode {
  const zones = useId();
  const [cron, timezone] = [draft.cron.trim(), zoneOf(draft)];
  const [asked, setAsked] = useState({ cron, timezone });
  useEffect(() => {
    const timer = setTimeout(() => setAsked({ cron, timezone }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [cron, timezone]);
  const { data, error, isPlaceholderData } = useRead('GET /admin/cron', { input: asked, enabled: asked.cron !== '' });
  const current = asked.cron === cron && asked.timezone === timezone && cron !== '' && !isPlaceholderData;
  const refused = { ...(current && problemsOf(error)), ...problems };
  const text = { autoComplete: 'off', autoCapitalize: 'off', spellCheck: false };
  return (
    <>
      <div className="fields">
        <Field
          {...text}
          label="Cron"
          className="mono"
          required
          placeholder="30 2 * * *"
          hint="Minute, hour, day, month and weekday."
          value={draft.cron}
          error={refused.cron}
          onChange={({ target }) => change({ cron: target.value })}
        />
        <Field
          {...text}
          label="Time zone"
          list={zones}
          placeholder="UTC"
          hint="Type a city or a region to search."
          value={draft.timezone}
          error={refused.timezone}
          onChange={({ target }) => change({ timezone: target.value })}
        />
        <datalist id={zones}>
          {TIME_ZONES.map((zone) => (
            <option key={zone} value={zone}>
              {zone.includes('_') && zone.replaceAll('_', ' ')}
            </option>
          ))}
        </datalist>
      </div>
      <output className="cron-preview" aria-label="Preview">
        {current && data && !error ? (
          <>
            <b>
              {data.description} ({timezone})
            </b>
            <span className="row muted small">
              {data.next_runs.map((at, index) => (
                <span key={at}>
                  {index === 0 && 'Next: '}
                  {formatTick(at, timezone)}
                </span>
              ))}
            </span>
          </>
        ) : (
          <span className="muted">
            {current && error && !refused.cron && !refused.timezone
              ? error.message
              : 'A valid cron is shown here in words, with its next runs.'}
          </span>
        )}
      </output>
    </>
  );
}
