import { CircleAlert, CircleCheck, X } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Button } from './button.tsx';
import { createSignal } from './signal.ts';

export interface ToastAction {
  label: string;
  run: () => void;
}

interface ToastOptions {
  tone?: 'success' | 'warning' | 'danger';
  action?: ToastAction;
}

interface Toast extends ToastOptions {
  id: number;
  message: string;
}

const SHOWN_MS = 6000;
const MOST = 4;

const toasts = createSignal<readonly Toast[]>([]);
let lastId = 0;

/**
 * Shows a short message. A warning, a failure or a toast with an action stays until it is dismissed or newer toasts
 * replace it.
 */
export function toast(message: string, options: ToastOptions = {}): void {
  const id = ++lastId;
  toasts.set([...toasts.get(), { id, message, ...options }].slice(-MOST));
  if (!options.action && (options.tone ?? 'success') === 'success') setTimeout(() => dismiss(id), SHOWN_MS);
}

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((other) => other.id !== id));
}

export function Toasts(): ReactNode {
  // Toasts are cleared on sign-out, so that the next user cannot click the previous user's Undo.
  useEffect(() => () => toasts.set([]), []);
  return <ToastList />;
}

/** The phone's menu renders this list too, because the menu is a modal and nothing outside a modal can be clicked. */
export function ToastList(): ReactNode {
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {toasts.useValue().map(({ id, message, tone = 'success', action }) => (
        <div key={id} className="toast" data-tone={tone}>
          {tone === 'success' ? <CircleCheck /> : <CircleAlert />}
          <p className="grow">{message}</p>
          {action && (
            <Button
              small
              onClick={() => {
                dismiss(id);
                action.run();
              }}
            >
              {action.label}
            </Button>
          )}
          <Button small variant="ghost" icon={X} aria-label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </section>
  );
}
