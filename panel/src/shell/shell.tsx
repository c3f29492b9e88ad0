import './shell.css';
import { useQuery } from '@tanstack/react-query';
import { Menu } from 'lucide-react';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { hasRole } from '../../../src/core/access/role.ts';
import type { PageRoute } from '../pages/index.ts';
import { pagesFor } from '../pages/pages-for.ts';
import { matchPath, navigate, usePlace } from '../routing/location.ts';
import { Button } from '../ui/button.tsx';
import { Modal } from '../ui/dialog.tsx';
import { Page } from '../ui/page.tsx';
import { Empty, Loading } from '../ui/states.tsx';
import { ToastList } from '../ui/toasts.tsx';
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
          <SideMenu onChoose={() => setDrawerOpen(false)}>
            <ToastList />
          </SideMenu>
        </Modal>
      )}
      <main ref={main} tabIndex={-1}>
        <CrashBoundary key={path}>
          <CurrentPage path={path} />
        </CrashBoundary>
      </main>
    </div>
  );
}

function CurrentPage({ path }: { path: string }): ReactNode {
  const caller = useCaller();
  for (const page of pagesFor(caller)) {
    const { role = 'viewer' } = page;
    const id = matchPath(page.path, path);
    if (id === null) continue;
    if (hasRole(caller.role, role)) return <LoadedPage page={page} id={id} />;
    return (
      <Page title="No access">
        <Empty title={`This page needs the role ${role}`}>Yours is {caller.role}. An admin can change it.</Empty>
      </Page>
    );
  }
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="#/">Go to {pagesFor(caller)[0]?.menu?.[0]}</a>
      </Empty>
    </Page>
  );
}

/**
 * Loads a page's module. React's `lazy` is not used, because Suspense keeps its fallback on the screen for at least 300
 * ms.
 */
function LoadedPage({ page, id }: { page: PageRoute; id: string }): ReactNode {
  const { data: View } = useQuery({
    queryKey: ['page', page.path, useCaller().group !== undefined],
    queryFn: async () => (await page.load()).default,
    staleTime: 'static',
    gcTime: Infinity,
    throwOnError: true,
  });
  return View ? <View id={id} /> : <Loading />;
}
