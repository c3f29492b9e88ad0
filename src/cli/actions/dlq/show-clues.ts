import type { Clues } from '../../../core/dlq/clue-view.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';

/** `reprise dlq clues` */
export async function showClues(client: Client, flags: CommonFlags, id: string): Promise<void> {
  const clues = await client.get<Clues>(path`/v1/admin/dlq/causes/${id}/clues`);
  const [best] = clues.items;
  await report(flags, clues, () => [
    best &&
      tableOf(clues.items, [
        { title: 'Failures', cell: ({ share_of_failures }) => percentage(share_of_failures) },
        { title: 'Successes', cell: ({ share_of_successes }) => percentage(share_of_successes) },
        { title: 'Clue', cell: ({ where }) => where, prose: true },
      ]),
    clues.summary,
    best && `To see the entries: reprise dlq list --cause ${id} --status all --where ${quoteForShell(best.where)}`,
  ]);
}

function percentage(share: number): string {
  return `${Number((100 * share).toFixed(1))}%`;
}

/** A clue holds text from payloads, which must stay text when the command is pasted into a shell. */
function quoteForShell(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}
