import { type ComponentProps, type ReactNode, type SubmitEventHandler, useId, useState } from 'react';

/** A form's values, by each field's `name`. */
export type Values = Readonly<Record<string, string | undefined>>;

/** Makes a form's `onSubmit` handler from a function that takes the form's values. */
export function onSubmitValues(take: (values: Values) => void): SubmitEventHandler<HTMLFormElement> {
  return (event) => {
    event.preventDefault();
    event.stopPropagation();
    take(Object.fromEntries(new FormData(event.currentTarget)) as Values);
  };
}

interface Labelled {
  label: string;
  hint?: ReactNode;
  /** Why the value is refused. It is shown in place of the hint. */
  error?: ReactNode;
}

type Control = (props: Pick<ComponentProps<'input'>, 'id' | 'aria-describedby' | 'aria-invalid'>) => ReactNode;

function Labelling({ label, hint, error, children }: Labelled & { children: Control }): ReactNode {
  const id = useId();
  const below = error ?? hint;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': below ? `${id}-hint` : undefined, 'aria-invalid': error ? true : undefined })}
      {below && (
        <p id={`${id}-hint`} className={error ? 'field-error small' : 'muted small'}>
          {below}
        </p>
      )}
    </div>
  );
}

export function Field({ label, hint, error, ...input }: Labelled & ComponentProps<'input'>): ReactNode {
  return <Labelling {...{ label, hint, error }}>{(link) => <input {...link} {...input} />}</Labelling>;
}

/** Its children are the `<option>`s. */
export function SelectField({ label, hint, error, ...select }: Labelled & ComponentProps<'select'>): ReactNode {
  return <Labelling {...{ label, hint, error }}>{(link) => <select {...link} {...select} />}</Labelling>;
}

export function TextAreaField({ label, hint, error, ...area }: Labelled & ComponentProps<'textarea'>): ReactNode {
  return <Labelling {...{ label, hint, error }}>{(link) => <textarea {...link} {...area} />}</Labelling>;
}

/** A field named `password`, and a second that must repeat it. */
export function NewPasswordFields({ label }: { label: string }): ReactNode {
  const [password, setPassword] = useState('');
  const [repeat, setRepeat] = useState('');
  const common = { type: 'password', autoComplete: 'new-password', required: true };
  return (
    <>
      <Field
        {...common}
        label={label}
        name="password"
        minLength={12}
        hint="At least 12 characters."
        onChange={({ target }) => setPassword(target.value)}
      />
      <Field
        {...common}
        label="Repeat it"
        ref={(input) => input?.setCustomValidity(password === repeat ? '' : 'The two passwords differ.')}
        onChange={({ target }) => setRepeat(target.value)}
      />
    </>
  );
}
