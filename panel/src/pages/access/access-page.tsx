import type { ReactNode } from 'react';
import { useCaller } from '../../shell/session.ts';
import { Card, Page } from '../../ui/page.tsx';
import { Empty } from '../../ui/states.tsx';
import { TokensCard } from './tokens-card.tsx';
import { UsersCard } from './users-card.tsx';

export default function AccessPage(): ReactNode {
  return (
    <Page title="Users and tokens" description="People sign in with a password. Programs use a token.">
      {useCaller().kind === 'external' ? (
        <Card flush>
          <Empty title="Your app decides who gets in">
            This panel is mounted with <code>authorize</code>, so Reprise's own users and tokens play no part here.
          </Empty>
        </Card>
      ) : (
        <>
          <UsersCard />
          <TokensCard />
        </>
      )}
    </Page>
  );
}
