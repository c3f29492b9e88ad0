import { Content, Portal, Root, Trigger } from '@radix-ui/react-tooltip';
import type { ReactElement, ReactNode } from 'react';

/** Shows `tip` while its child is hovered or has the focus. */
export function Tooltip({ tip, children }: { tip: ReactNode; children: ReactElement }): ReactNode {
  return (
    <Root>
      <Trigger asChild>{children}</Trigger>
      <Portal>
        <Content className="tooltip" align="start" sideOffset={4} collisionPadding={8}>
          {tip}
        </Content>
      </Portal>
    </Root>
  );
}
