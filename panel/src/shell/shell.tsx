import './shell.css';
import { Menu } from 'lucide-react';
import { type ReactNode, Suspense, useEffect, useRef, useState } from 'react';
import { hasRole } from '../../../src/core/role.ts';
import { PAGES } from '../pages/index.ts';
import { matchPath, navigate, usePlace } from '../routing/location.ts';
import { Button } from '../ui/button.tsx';
import { Modal } from '../ui/dialog.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, Loading } from '../ui/states.tsx';
import { CrashBoundary } from './crash-boundary.tsx';
import { useCaller } from './session.ts';
import { Brand, SideMenu } from './side-menu.tsx';

export function Shell(): ReactNode {
  const { path } = usePlace();
  const [drawerOpen, setDrawerOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);

  useEffect(() => {
    if (matchPath('/setup/:id', path) !== null) navigate('#/', { replace: true });
    if (shownPath.current === path) return;
    shownPath.current = path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <div className="shell">
      <Button className="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </Button>
      <header className="top-bar">
        <Button variant="ghost" icon={Menu} aria-label="Menu" onClick={() => setDrawerOpen(true)} />
        <Brand />
      </header>
      <aside className="side">
        <SideMenu />
      </aside>
      {drawerOpen && (
        <Modal className="drawer" aria-label="Menu" closedby="any" onClose={() => setDrawerOpen(false)}>
          <SideMenu onChoose={() => setDrawerOpen(false)} />
        </Modal>
      )}
      <main ref={main} tabIndex={-1}>
        <CrashBoundary key={path}>
          <Suspense fallback={<Loading />}>
            <CurrentPage path={path} />
          </Suspense>
        </CrashBoundary>
      </main>
    </div>
  );
}

function CurrentPage({ path }: { path: string }): ReactNode {
  const caller = useCaller();
  for (const { path: pattern, View, role = 'viewer' } of PAGES) {
    const id = matchPath(pattern, path);
    if (id === null) continue;
    if (hasRole(caller.role, role)) return <View id={id} />;
    return (
      <Page title="No access">
        <Empty title={`This page needs the role ${role}`}>Yours is {caller.role}. An admin can change it.</Empty>
      </Page>
    );
  }
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="#/">Go to Retries</a>
      </Empty>
    </Page>
  );
}
