import { type ComponentProps, type ReactNode, type SubmitEventHandler, useId, useState } from 'react';

/** A form's values, by each field's `name`. */
export type Values = Readonly<Record<string, string | undefined>>;

/** A form's `onSubmit`, for a function that takes its values. */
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
}

type Control = (props: { id: string; 'aria-describedby': string | undefined }) => ReactNode;

function Labelling({ label, hint, children }: Labelled & { children: Control }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

export function Field({ label, hint, ...input }: Labelled & ComponentProps<'input'>): ReactNode {
  return (
    <Labelling label={label} hint={hint}>
      {(link) => <input {...link} {...input} />}
    </Labelling>
  );
}

/** Its children are the `<option>`s. */
export function SelectField({ label, hint, ...select }: Labelled & ComponentProps<'select'>): ReactNode {
  return (
    <Labelling label={label} hint={hint}>
      {(link) => <select {...link} {...select} />}
    </Labelling>
  );
}

/** A field named `password`, and a second that must repeat it. */
export function NewPasswordFields({ label }: { label: string }): ReactNode {
  const [[password, repeat], setBoth] = useState(['', '']);
  const common = { type: 'password', autoComplete: 'new-password', required: true };
  return (
    <>
      <Field
        {...common}
        label={label}
        name="password"
        minLength={12}
        hint="At least 12 characters."
        onChange={({ target }) => setBoth([target.value, repeat ?? ''])}
      />
      <Field
        {...common}
        label="Repeat it"
        ref={(input) => input?.setCustomValidity(password === repeat ? '' : 'The two passwords differ.')}
        onChange={({ target }) => setBoth([password ?? '', target.value])}
      />
    </>
  );
}
