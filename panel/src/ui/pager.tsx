import { ChevronLeft, ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatCount } from '../../../src/core/text/counted.ts';
import { pageOf, useUrlState } from '../routing/use-url-state.ts';
import { Button } from './button.tsx';

const SIZES = [25, 50, 100, 200];

/** Pages through a list by the URL's `limit` and `offset`, which `pageOf` reads. */
export function Pager({ total }: { total: number }): ReactNode {
  const [state, setState] = useUrlState();
  const { limit, offset } = pageOf(state);
  if (total === 0 && offset === 0) return null;
  const lastOffset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  const goTo = (to: number): void => setState({ offset: Math.min(Math.max(0, to), lastOffset) || undefined });
  const range = offset < total ? `${formatCount(offset + 1)}–${formatCount(Math.min(offset + limit, total))}` : 'None';
  return (
    <div className="pager">
      <span className="grow muted">
        {range} of {formatCount(total)}
      </span>
      <select aria-label="Rows on a page" value={limit} onChange={({ target }) => setState({ limit: target.value })}>
        {[...new Set([...SIZES, limit])].map((size) => (
          <option key={size} value={size}>
            {size} a page
          </option>
        ))}
      </select>
      <Button
        icon={ChevronLeft}
        aria-label="Previous page"
        data-repeatable
        disabled={offset === 0}
        onClick={() => goTo(offset - limit)}
      />
      <Button
        icon={ChevronRight}
        aria-label="Next page"
        data-repeatable
        disabled={offset + limit >= total}
        onClick={() => goTo(offset + limit)}
      />
    </div>
  );
}
