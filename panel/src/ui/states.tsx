import type { UseQueryResult } from '@tanstack/react-query';
import { CircleAlert, Inbox, LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './button.tsx';
import { Notice } from './notice.tsx';

export function Empty({
  title,
  icon: Icon = Inbox,
  children,
}: {
  title: string;
  icon?: LucideIcon;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="state">
      <Icon />
      <p className="state-title">{title}</p>
      {children && <div className="state-body">{children}</div>}
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="state" role="status">
      <LoaderCircle className="spin" />
      <span className="visually-hidden">Loading</span>
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: Error; onRetry: () => void }): ReactNode {
  return (
    <div role="alert">
      <Empty title="This could not be loaded" icon={CircleAlert}>
        <p>{error.message}</p>
        <Button onClick={() => onRetry()}>Try again</Button>
      </Empty>
    </div>
  );
}

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, 'data' | 'error'> & { refetch: () => void };
  /** Hides the warning about a failed read, for a page that shows its own. */
  quiet?: boolean;
  children: (data: Data) => ReactNode;
}

/** Renders a query's data once it has loaded. If a later read fails, the old data is still shown, below a warning. */
export function Loaded<Data>({ query: { data, error, refetch }, quiet, children }: LoadedProps<Data>): ReactNode {
  if (data === undefined) return error ? <ErrorState error={error} onRetry={refetch} /> : <Loading />;
  return (
    <>
      {error && !quiet && <Notice tone="warning">This may be out of date. {error.message}</Notice>}
      {children(data)}
    </>
  );
}
