import { ListFilter, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { EntryFilter } from '../../api/endpoints.ts';
import { href, navigate } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { Button } from '../../ui/button.tsx';
import { SearchBox } from '../../ui/search-box.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { CauseName } from './cause-name.tsx';
import { describeFilter, filterOf } from './filter.ts';
import { FilterDialog } from './filter-dialog.tsx';
import { isView, VIEWS } from './views.ts';

const BUTTONS = [{ value: 'all', label: 'All', query: { status: 'all' } }, ...VIEWS];

export function FilterBar(): ReactNode {
  const [state, setState] = useUrlState();
  const [editing, setEditing] = useState(false);
  const pressed = BUTTONS.find(({ query }) => isView(query, state));
  // Each part of the filter gets a chip, unless the status buttons or the search box already show it.
  const shownElsewhere: (keyof EntryFilter)[] = pressed ? ['q', 'status', 'running'] : ['q'];
  const chips = describeFilter(filterOf(state)).filter(({ name }) => !shownElsewhere.includes(name));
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
        <SearchBox
          label="Search"
          placeholder="Job, message, user or anonymous id"
          value={state.q}
          // A user who searches for an id wants that entry in any status.
          onSearch={(q) => setState(q && !state.status ? { q, status: 'all' } : { q })}
        />
        <Button icon={ListFilter} onClick={() => setEditing(true)}>
          Filters
        </Button>
      </div>
      {chips.length > 0 && (
        <div className="toolbar chips">
          {chips.map(({ name, label, text }) => (
            <button
              key={name}
              type="button"
              className="chip"
              title={text}
              onClick={() => setState({ [name]: undefined })}
            >
              <span className="visually-hidden">Remove filter </span>
              <span className="truncate">
                {label}: <b>{name === 'cause_id' ? <CauseName id={text} /> : text}</b>
              </span>
              <X />
            </button>
          ))}
          <Button small variant="ghost" onClick={() => navigate(href([], pressed?.query))}>
            Clear filters
          </Button>
        </div>
      )}
      {editing && <FilterDialog onClose={() => setEditing(false)} />}
    </>
  );
}
