import { ChevronLeft } from 'lucide-react';
import { type ReactNode, useEffect, useId } from 'react';

interface PageProps {
  title: string;
  /** Content beside the title, such as a badge. */
  aside?: ReactNode;
  description?: ReactNode;
  back?: { href: string; label: string };
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, aside, description, back, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Reprise`;
  }, [title]);
  return (
    <div className="stack">
      <div className="page-head">
        <div className="page-title">
          {back && (
            <a className="back" href={back.href}>
              <ChevronLeft />
              {back.label}
            </a>
          )}
          <div className="row">
            <h1>{title}</h1>
            {aside}
          </div>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  actions?: ReactNode;
  /** Removes the padding around the children, as a table needs. */
  flush?: boolean;
  children: ReactNode;
}

/** A section of a page. */
export function Card({ title, actions, flush, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title && id}>
      {(title || actions) && (
        <div className="card-head">
          {title && <h2 id={id}>{title}</h2>}
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      {flush ? children : <div className="card-body stack">{children}</div>}
    </section>
  );
}
