import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from './button.tsx';
import { toast } from './toasts.tsx';

/** `what` names the text for the user: "payload", "token". */
export function CopyButton({ text, what }: { text: string; what: string }): ReactNode {
  const onClick = (): Promise<void> =>
    copy(text).then(
      () => toast(`Copied the ${what}.`),
      () => toast(`The browser would not copy the ${what}. Select it, and copy it by hand.`, { tone: 'danger' }),
    );
  return (
    <Button small icon={Copy} aria-label={`Copy ${what}`} onClick={onClick}>
      Copy
    </Button>
  );
}

async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // The Clipboard API is not available over plain HTTP, so the older `execCommand` is used there.
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', fill);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', fill);
  if (!copied) throw new Error('Copying was refused');
}
