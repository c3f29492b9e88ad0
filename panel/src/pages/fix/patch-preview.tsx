import type { ReactNode } from 'react';
import type { Preview } from '../../actions/matching-run.ts';
import { PayloadDifference } from '../../payloads/payload-difference.tsx';

/** What a patch would do to a few of the entries. */
export function PatchPreview({ preview }: { preview: Preview }): ReactNode {
  return (
    // The preview may appear below the visible part of the dialog.
    <section className="patch-preview stack" aria-label="Preview" ref={reveal}>
      <h3>Preview</h3>
      {preview.map(({ id, before_text, after_text, rejection }) => (
        <div key={id}>
          <span className="mono muted">{id}</span>
          {rejection ? (
            <p className="field-error">It would stay pending. {rejection}</p>
          ) : (
            <PayloadDifference label={`Changes to ${id}`} before={before_text} after={after_text} />
          )}
        </div>
      ))}
    </section>
  );
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' });
}
