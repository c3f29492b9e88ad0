import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'plain' | 'primary' | 'danger' | 'ghost';
  small?: boolean;
  /** A button with only an icon needs an `aria-label`. */
  icon?: LucideIcon;
  /** Makes the button ignore clicks. Unlike `disabled`, it lets the button keep the focus. */
  busy?: boolean;
}

export function Button({
  variant = 'plain',
  small,
  icon: Icon,
  busy,
  className = '',
  children,
  onClick,
  ...rest
}: ButtonProps): ReactNode {
  return (
    <button
      type="button"
      className={`button ${className}`}
      data-variant={variant}
      data-small={small || undefined}
      data-icon-only={children === undefined || undefined}
      aria-disabled={busy || undefined}
      title={children === undefined ? rest['aria-label'] : undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy && (Icon || !small) ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}
