import type { Failure } from '../core/jobs/failure.ts';
import { IdAllocator } from './id-allocator.ts';
import { CauseCatalog } from './queries/dlq/cause-catalog.ts';
import { KeyPaths } from './queries/dlq/key-paths.ts';
import { ChannelDirectory } from './queries/notifications/channel-directory.ts';
import { StatementRunner } from './statement-runner.ts';

/** A database as the queries use it. It runs statements, and holds this process's reserved ids and caches. */
export class Store extends StatementRunner {
  readonly jobIds: IdAllocator = new IdAllocator(this, 'jobs');
  /** A rough count of the entries ever created. It decides which segment of the search index gets a new entry's keys. */
  readonly entryNumbers: IdAllocator = new IdAllocator(this, 'entries');
  /** The ids of everything else, such as errors, replays, audit records and tokens. */
  readonly otherIds: IdAllocator = new IdAllocator(this, 'other');
  readonly causes: CauseCatalog = new CauseCatalog(this);
  readonly keyPaths: KeyPaths = new KeyPaths(this);
  readonly channels: ChannelDirectory = new ChannelDirectory(this);
  /** For each failure that this process has stored, the id of its row in `reprise_errors`. */
  readonly failureIds: WeakMap<Failure, number> = new WeakMap();
}
