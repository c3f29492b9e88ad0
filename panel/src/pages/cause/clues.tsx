import type { UseQueryResult } from '@tanstack/react-query';
import { ListFilter, ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import type { Item, Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import type { Tone } from '../../ui/badge.tsx';
import { formatPercent } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Cause, entriesOf } from './cause.ts';
import { clueInWords } from './clue-words.ts';

type Found = Reply<'GET /admin/dlq/causes/{id}/clues'>;

/** Clues read hundreds of payloads, so they are not polled. */
export function useClues({ id }: Cause): UseQueryResult<Found> {
  return useRead('GET /admin/dlq/causes/{id}/clues', { id });
}

/** What the cause's payloads have in common that the queue's successes do not. */
export function Clues({ cause }: { cause: Cause }): ReactNode {
  return (
    <Card title="Clues" flush>
      <Loaded query={useClues(cause)}>
        {({ items, verdict, summary }) =>
          items.length === 0 ? (
            <Empty
              title={verdict === 'no_difference' ? 'No field sets these apart' : 'There is too little to compare'}
              icon={ScanSearch}
            >
              {summary}
            </Empty>
          ) : (
            <>
              <ol className="clues">
                {items.map((clue) => (
                  <ClueRow key={clue.where} clue={clue} cause={cause} />
                ))}
              </ol>
              <p className="pager muted">{summary}</p>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function ClueRow({ clue, cause }: { clue: Item<'GET /admin/dlq/causes/{id}/clues'>; cause: Cause }): ReactNode {
  const { field, says } = clueInWords(parseCondition(clue.where));
  return (
    <li>
      <a
        href={href([], { ...entriesOf(cause), where: clue.where, column: field })}
        title={`List the entries with ${clue.where}`}
      >
        <p className="clue-text">
          <span className="grow">
            <code>{field}</code> {says}
          </span>
          <ListFilter />
        </p>
        <Share share={clue.share_of_failures} of="these failures" tone="danger" />
        <Share share={clue.share_of_successes} of="successes" tone="success" />
      </a>
    </li>
  );
}

function Share({ share, of, tone }: { share: number; of: string; tone: Tone }): ReactNode {
  return (
    <p className="clue-share small" data-tone={tone}>
      <span className="muted">
        <b>{formatPercent(share)}</b> of {of}
      </span>
      <span className="clue-bar">
        <span style={{ width: `${100 * share}%` }} />
      </span>
    </p>
  );
}
