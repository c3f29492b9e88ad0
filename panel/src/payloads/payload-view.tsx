import { type ReactNode, useState } from 'react';
import { CodeBlock } from '../ui/code-block.tsx';
import { CopyButton } from '../ui/copy-button.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { PayloadTree, type PayloadTreeProps } from './payload-tree.tsx';

const LAYOUTS = [
  { value: 'tree', label: 'Tree' },
  { value: 'exact', label: 'Exact' },
] as const;

/** A payload as a tree or as its exact text, with the buttons that switch and copy it. */
export function PayloadView({ text, listWith }: PayloadTreeProps): ReactNode {
  const [layout, setLayout] = useState<(typeof LAYOUTS)[number]['value']>('tree');
  return (
    <>
      {layout === 'tree' ? (
        <PayloadTree key={text} text={text} listWith={listWith} />
      ) : (
        <CodeBlock label="Payload">{text}</CodeBlock>
      )}
      <div className="row">
        <p className="grow muted small">
          {layout === 'tree' ? 'Click a field to list the entries that share it.' : 'Byte for byte, as it is sent.'}
        </p>
        <Segmented label="Layout" options={LAYOUTS} value={layout} onChange={setLayout} />
        <CopyButton text={text} what="payload" />
      </div>
    </>
  );
}
