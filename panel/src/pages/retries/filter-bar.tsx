import { Columns3, ListFilter } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { EntryFilter } from '../../api/endpoints.ts';
import { href, navigate, usePlace } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { CauseName } from './cause-name.tsx';
import { ColumnsDialog } from './columns-dialog.tsx';
import { describeFilter } from './filter.ts';
import { FilterChip } from './filter-chip.tsx';
import { FilterDialog } from './filter-dialog.tsx';
import { FilterSearch, type SearchScope } from './filter-search.tsx';
import { isView, VIEWS } from './views.ts';

const BUTTONS = [{ value: 'all', label: 'All', query: { status: 'all' } }, ...VIEWS];

export function FilterBar({ filter }: { filter: EntryFilter }): ReactNode {
  const [state, setState] = useUrlState();
  const { where, column } = usePlace().lists;
  const seesPayloads = useCan('operator');
  const columns = seesPayloads ? column : [];
  const [dialog, setDialog] = useState<'filters' | 'columns' | null>(null);
  const [scope, setScope] = useState<SearchScope>('q');
  const pressed = BUTTONS.find(({ query }) => isView(query, state));
  // Each part of the filter gets a chip, unless the status buttons or the search box already show it.
  const shownElsewhere: (keyof EntryFilter)[] = pressed ? ['status', 'running'] : [];
  if (scope !== 'where') shownElsewhere.push(scope);
  const chips = describeFilter(filter).filter(({ name }) => !shownElsewhere.includes(name));
  return (
    <>
      <div className="toolbar">
        <Segmented
          label="Status"
          options={BUTTONS}
          value={pressed?.value}
          onChange={(chosen) =>
            setState({ running: undefined, ...BUTTONS.find(({ value }) => value === chosen)?.query })
          }
        />
        <FilterSearch scope={scope} onScope={setScope} />
        <Button icon={ListFilter} onClick={() => setDialog('filters')}>
          Filters
        </Button>
        {seesPayloads && <Button icon={Columns3} aria-label="Payload columns" onClick={() => setDialog('columns')} />}
      </div>
      {chips.length + columns.length > 0 && (
        <div className="toolbar chips">
          {chips.map(({ name, label, text }) => (
            <FilterChip
              key={name + text}
              {...{ label, text }}
              onRemove={() => setState({ [name]: name === 'where' ? where.filter((one) => one !== text) : undefined })}
            >
              {name === 'cause_id' ? <CauseName id={text} /> : undefined}
            </FilterChip>
          ))}
          {columns.map((path) => (
            <FilterChip
              key={path}
              kind="column"
              label="Column"
              text={path}
              onRemove={() => setState({ column: columns.filter((other) => other !== path) })}
            />
          ))}
          {chips.length > 0 && (
            <Button small variant="ghost" onClick={() => navigate(href([], { ...pressed?.query, column }))}>
              Clear filters
            </Button>
          )}
        </div>
      )}
      {dialog === 'filters' && <FilterDialog filter={filter} onClose={() => setDialog(null)} />}
      {dialog === 'columns' && <ColumnsDialog filter={filter} onClose={() => setDialog(null)} />}
    </>
  );
}
