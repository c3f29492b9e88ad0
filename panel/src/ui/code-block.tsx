import type { ReactNode } from 'react';

/** Text exactly as it is. A long one scrolls, which a keyboard can do too. */
export function CodeBlock({ label, children }: { label: string; children: string }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
    <figure className="code-block" aria-label={label} tabIndex={0}>
      <pre>{children}</pre>
    </figure>
  );
}
