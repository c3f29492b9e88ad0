import type { ReactNode } from 'react';

/** Shows text exactly as it is. Long text can be scrolled, also with the keyboard. */
export function CodeBlock({ label, children }: { label: string; children: string }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must take the focus
    <figure className="code-block" aria-label={label} tabIndex={0}>
      <pre>{children}</pre>
    </figure>
  );
}
