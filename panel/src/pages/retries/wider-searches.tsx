import { type ReactNode, useState } from 'react';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import { counted } from '../../../../src/core/text/counted.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { syntaxProblem } from '../../payloads/syntax-problem.tsx';
import { href } from '../../routing/location.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Loaded } from '../../ui/states.tsx';

const MOST_JOBS = 10;

/** The other places in which an operator can look for text that a search did not find. */
export function WiderSearches({ filter, text }: { filter: EntryFilter; text: string }): ReactNode {
  const [scanning, setScanning] = useState(false);
  const { q, ...rest } = filter;
  const isCondition = q !== undefined && /[=<>~]/.test(q) && !syntaxProblem(q, parseCondition);
  return (
    <div className="wider-searches stack">
      <div className="row">
        {isCondition && (
          <a className="button" href={href([], { ...rest, where: [...(rest.where ?? []), q] })}>
            Use it as a condition on the payload
          </a>
        )}
        {q !== undefined && (
          <a className="button" href={href([], { ...rest, text: q })}>
            Look in errors and replies
          </a>
        )}
        <Button onClick={() => setScanning(true)}>Look inside the payloads of all jobs</Button>
      </div>
      {scanning && <JobsContaining text={text} queue={filter.queue ?? filter.integration_id} />}
    </div>
  );
}

function JobsContaining({ text, queue }: { text: string; queue: string | undefined }): ReactNode {
  const query = useRead('GET /admin/jobs', { input: { q: text, queue, limit: MOST_JOBS } });
  return (
    <Loaded query={query}>
      {({ items, total }) => (
        <>
          <p role="status">
            {total === 0 ? 'No job' : counted(total, 'job')} in {queue ?? 'any queue'} {total > 1 ? 'have' : 'has'} this
            text in the payload.{total > MOST_JOBS && ` These are the newest ${MOST_JOBS}.`}
          </p>
          <ul className="stack">
            {items.map((job) => (
              <li key={job.id} className="row">
                <a href={href(['jobs', job.id])}>{job.id}</a> in {job.queue} <StatusBadge {...job} />
              </li>
            ))}
          </ul>
        </>
      )}
    </Loaded>
  );
}
