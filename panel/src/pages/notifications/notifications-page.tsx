import { Bell } from 'lucide-react';
import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { ChannelsCard } from './channels-card.tsx';
import { MessagesCard } from './messages-card.tsx';
import { RoutesCard } from './routes-card.tsx';

// biome-ignore lint/suspicious/noTemplateCurlyInString: it is how the file names a variable
const FIRST_CHANNEL = 'channels:\n  ops:\n    slack: { url: "${SLACK_URL}" }';

export default function NotificationsPage(): ReactNode {
  const query = useRead('GET /admin/channels', { every: 5000 });
  return (
    <Page
      title="Notifications"
      description="Channels and their events are set in reprise.yaml or in code. Their addresses are never shown."
    >
      <Loaded query={query}>
        {({ items }) => (
          <>
            {items.length === 0 ? (
              <Card>
                <Empty title="No channels yet, so nobody is told of failures" icon={Bell}>
                  Call <code>reprise.channel()</code> in your app, or name one in <code>reprise.yaml</code>:
                  <CodeBlock label="A first channel">{FIRST_CHANNEL}</CodeBlock>
                </Empty>
              </Card>
            ) : (
              <>
                <ChannelsCard channels={items} />
                <RoutesCard channels={items} />
              </>
            )}
            <MessagesCard channels={items.map(({ name }) => name)} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
