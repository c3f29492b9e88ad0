import { type ReactNode, useState } from 'react';
import { whatErasureLeaves } from '../../../../src/core/erasure/erasure-words.ts';
import { counted } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import type { Input, Reply } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Field, onSubmitValues, type Values } from '../../ui/field.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card, Page } from '../../ui/page.tsx';

type Filter = Input<'POST /admin/erase'>['filter'];
type Erasure = Reply<'POST /admin/erase'>;

/** The values stay out of the page's address, so that the browser's history does not keep them. */
export default function ErasurePage(): ReactNode {
  const [counting, setCounting] = useState<{ filter: Filter; dryRun: Erasure } | null>(null);
  const [result, setResult] = useState<Erasure | null>(null);
  const count = useAction(
    async (values: Values) => {
      setResult(null);
      const filter = filterOf(values);
      return { filter, dryRun: await call('POST /admin/erase', { input: { filter, dry_run: true } }) };
    },
    { inline: true, onDone: setCounting },
  );
  return (
    <Page title="Erasure" description="Delete a person's jobs in every status, with all that belongs to them.">
      <Card>
        <form className="stack" autoComplete="off" onSubmit={onSubmitValues((values) => count.mutate(values))}>
          <Field label="Search key" name="q" hint="Exactly a job's id, or the value of a search key such as user_id." />
          <Field label="Condition on the payload" name="where" hint="Such as customer.email=someone@shop.example" />
          <Field label="Group" name="group" />
          <Field label="Queue" name="queue" hint="A job must match every field that you fill in." />
          {count.error && <Notice tone="danger">{count.error.message}</Notice>}
          {result && <Outcome result={result} />}
          <div>
            <Button type="submit" variant="primary" busy={count.isPending}>
              Count the jobs
            </Button>
          </div>
        </form>
      </Card>
      {counting && (
        <ActionDialog
          danger
          title={`Erase ${counted(counting.dryRun.matched, 'job')}?`}
          submit="Erase for good"
          act={() => eraseAll(counting.filter, counting.dryRun.matched)}
          onDone={setResult}
          onClose={() => setCounting(null)}
        >
          <p>
            <b>This is permanent.</b> Jobs that are still waiting will never run. The values that you entered are also
            erased from the audit log and from replays.
          </p>
          {whatErasureLeaves(
            counting.dryRun.skipped,
            counting.dryRun.other_mentions,
            counting.dryRun.other_mention_ids,
          ).map((line) => (
            <p key={line}>{line}</p>
          ))}
          <p className="muted">Backups, exports, brokers and logs are not changed.</p>
        </ActionDialog>
      )}
    </Page>
  );
}

function Outcome({ result }: { result: Erasure }): ReactNode {
  const { erased, skipped, other_mentions, other_mention_ids, warning } = result;
  const left = [...whatErasureLeaves(skipped, other_mentions, other_mention_ids), ...(warning ? [warning] : [])];
  return (
    <Notice tone={left.length > 0 ? 'warning' : 'success'}>
      {[`Erased ${counted(erased, 'job')}.`, ...left].join(' ')}
    </Notice>
  );
}

function filterOf(values: Values): Filter {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
}

/** A Cloudflare Worker erases only some of the jobs in each request. */
async function eraseAll(filter: Filter, count: number): Promise<Erasure> {
  const result = await call('POST /admin/erase', { input: { filter, confirm_count: count } });
  if (result.remaining === 0) return result;
  const rest = await eraseAll(filter, result.remaining + result.skipped);
  return { ...rest, erased: result.erased + rest.erased };
}
