import { counted } from '../../../core/text/counted.ts';
import { validate } from '../../../core/validate.ts';
import { isPostgresUrl, openDriver, schemaNameSchema } from '../../../library/open-driver.ts';
import { Store } from '../../../store/store.ts';
import { backUp } from '../../../store/transfer/backup.ts';
import { copyInstallation } from '../../../store/transfer/copy.ts';
import { misuse } from '../../failure.ts';
import { print } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';

/** `reprise db copy` */
export async function copy({ from, to, schema }: { from: string; to: string; schema?: string }): Promise<void> {
  if (!isPostgresUrl(to)) throw misuse('--to must be a postgres:// URL. To copy to a file, use "reprise db backup".');
  requireFile(from);
  const target = new Store(await openDriver({ database: to, schema: validate(schemaNameSchema, schema, '--schema') }));
  const bar = progressBar('rows');
  try {
    const { rows, jobs } = await copyInstallation(from, target, bar.update).finally(bar.stop);
    await print(
      `Copied ${counted(jobs, 'job')} (${counted(rows, 'row')}). Set "database" to the URL and start Reprise. Do not run it on ${from} again.`,
    );
  } finally {
    await target.close();
  }
}

/** `reprise db backup` */
export async function backup({ from, to }: { from: string; to: string }): Promise<void> {
  requireFile(from);
  backUp(from, to);
  await print(`Wrote ${to}`);
}

function requireFile(from: string): void {
  if (from.includes('://')) throw misuse('--from must be a SQLite file. For PostgreSQL, use pg_dump.');
}
