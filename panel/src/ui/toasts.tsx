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

/** Tells the user how something went. A warning, a failure or a toast with an action stays until dismissed or pushed out. */
export function toast(message: string, options: ToastOptions = {}): void {
  const id = ++lastId;
  toasts.set([...toasts.get(), { id, message, ...options }].slice(-MOST));
  if (!options.action && (options.tone ?? 'success') === 'success') setTimeout(() => dismiss(id), SHOWN_MS);
}

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((other) => other.id !== id));
}

export function Toasts(): ReactNode {
  // One user's undo must not be left for the next.
  useEffect(() => () => toasts.set([]), []);
  return <ToastList />;
}

/** The menu has a list of its own, as everything outside a modal is covered and cannot be clicked. */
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
