import type { ReactNode } from 'react';
import { countEntries, formatCount } from '../../../../src/core/text/counted.ts';
import { href } from '../../routing/location.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyButton } from '../../ui/copy-button.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card } from '../../ui/page.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { indent } from '../entry/indent.ts';
import type { Replay } from './progress.tsx';

const COLUMNS: readonly Column<Replay['rejections'][number]>[] = [
  { name: 'Why it was rejected', wide: true, cell: ({ reason }) => reason },
  { name: 'Entries', width: 90, cell: ({ count }) => formatCount(count) },
  { name: 'Example', width: 130, cell: ({ sample_id }) => <a href={href(['jobs', sample_id])}>{sample_id}</a> },
];

/** A replay's patch, and why it rejected entries. The API gives a viewer neither. */
export function PatchCard({ replay: { patch_text, rejections } }: { replay: Replay }): ReactNode {
  if (patch_text === null) return null;
  return (
    <Card flush title="Patch" actions={<CopyButton text={patch_text} what="patch" />}>
      <div className="card-body">
        <CodeBlock label="Patch">{indent(patch_text)}</CodeBlock>
      </div>
      {rejections.length > 0 && (
        <Table label="Rejections" columns={COLUMNS} rows={rejections} rowKey={({ reason }) => reason} />
      )}
    </Card>
  );
}

export function RejectedNotice({ replay: { id, rejected } }: { replay: Replay }): ReactNode {
  if (rejected === 0) return null;
  return (
    <Notice tone="warning">
      The patch or the queue's schema rejected {countEntries(rejected)}. {rejected === 1 ? 'It is' : 'They are'}{' '}
      unchanged, and among this replay's <a href={href([], { status: 'pending', replay_id: id })}>pending entries</a>.
    </Notice>
  );
}
