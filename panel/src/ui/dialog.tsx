import { X } from 'lucide-react';
import {
  type ComponentProps,
  type ReactNode,
  type SyntheticEvent,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from 'react';
import { useAction } from '../api/use-action.ts';
import { Button } from './button.tsx';
import { onSubmitValues, type Values } from './field.tsx';
import { Notice } from './notice.tsx';

/** A native modal that is open while it is rendered. The browser traps the focus, and gives it back afterwards. */
export function Modal({ onClose, ...rest }: ComponentProps<'dialog'> & { onClose: () => void }): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  // Two kinds of close event are ignored: one that React passes up from a nested dialog, and one that arrives after a
  // remount has opened this dialog again.
  return (
    <dialog ref={ref} onClose={({ target }) => target === ref.current && !ref.current.open && onClose()} {...rest} />
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
  /** The label of the button that submits. Without one, there is only Close. */
  submit?: string;
  onSubmit?: (values: Values) => void;
  danger?: boolean;
  wide?: boolean;
  disabled?: boolean;
  /** While it is set, the dialog cannot be closed. */
  busy?: boolean;
  /** Whether the dialog has unsaved changes. Escape and Dismiss then ask before they close it. */
  unsaved?: boolean;
  error?: Error | null;
}

/** A modal form. Render it to open it. */
export function Dialog({ unsaved, ...props }: DialogProps): ReactNode {
  const [asking, setAsking] = useState(false);
  const keepEditing = (): void => setAsking(false);
  return (
    <>
      {/* The question is rendered first so that it closes first. The form can then return the focus to the page. */}
      {asking && (
        <ModalForm
          danger
          title="Close without saving?"
          cancel="Keep editing"
          submit="Close without saving"
          onSubmit={props.onClose}
          onClose={keepEditing}
          onDismiss={keepEditing}
        >
          <p>Your changes will be lost.</p>
        </ModalForm>
      )}
      <ModalForm {...props} onDismiss={unsaved ? () => setAsking(true) : undefined} />
    </>
  );
}

interface ModalFormProps extends DialogProps {
  cancel?: string;
  /** Called for Escape and Dismiss, in place of closing. */
  onDismiss?: () => void;
}

function ModalForm(props: ModalFormProps): ReactNode {
  const { title, onClose, onDismiss, children, submit, onSubmit, danger, wide, disabled, busy, error } = props;
  const { cancel = submit ? 'Cancel' : 'Close' } = props;
  const titleId = useId();
  function onEscape(event: SyntheticEvent): void {
    if (!busy && !onDismiss) return;
    event.preventDefault();
    if (!busy) onDismiss?.();
  }
  return (
    <Modal
      className="dialog"
      data-wide={wide || undefined}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={onEscape}
      // A browser does not let a page prevent two cancel events in a row, so the Escape key press is prevented too.
      onKeyDown={(event) => event.key === 'Escape' && !event.nativeEvent.isComposing && onEscape(event)}
    >
      <form onSubmit={onSubmitValues((values) => busy || disabled || onSubmit?.(values))}>
        <h2 id={titleId}>{title}</h2>
        <div className="dialog-body stack">
          {children}
          {error && <Notice tone="danger">{error.message}</Notice>}
        </div>
        <div className="dialog-foot">
          <Button onClick={onClose} disabled={busy}>
            {cancel}
          </Button>
          {submit && (
            <Button type="submit" variant={danger ? 'danger' : 'primary'} busy={busy} disabled={disabled}>
              {submit}
            </Button>
          )}
        </div>
        <Button
          className="dialog-close"
          variant="ghost"
          icon={X}
          aria-label="Dismiss"
          disabled={busy}
          onClick={onDismiss ?? onClose}
        />
      </form>
    </Modal>
  );
}

interface ActionDialogProps<Result> extends Omit<DialogProps, 'onSubmit' | 'busy' | 'error'> {
  submit: string;
  act: (values: Values) => Promise<Result>;
  /** Called after `onClose`. */
  onDone?: (result: Result) => void;
}

/** A dialog that runs one action. It closes if the action succeeds, and otherwise shows the error. */
export function ActionDialog<Result>({ act, onDone, ...dialog }: ActionDialogProps<Result>): ReactNode {
  const { mutate, isPending, error } = useAction(act, {
    inline: true,
    onDone(result) {
      dialog.onClose();
      onDone?.(result);
    },
  });
  return <Dialog {...dialog} onSubmit={mutate} busy={isPending} error={error} />;
}
