import type { ReactNode } from 'react';
import { Field, TextAreaField, type Values } from '../../ui/field.tsx';

/** The scope of a user or token, as the API shows it. */
export interface ShownScope {
  queues: string[] | null;
  group: string | null;
}

/** The form fields `queues` and `group`, which `readScope` reads. */
export function ScopeFields({ initial }: { initial?: ShownScope }): ReactNode {
  return (
    <>
      <TextAreaField
        label="Queues"
        name="queues"
        rows={2}
        spellCheck={false}
        defaultValue={initial?.queues?.join('\n')}
        hint="One on each line, such as billing-*. Leave it empty for every queue."
      />
      <Field
        label="Group"
        name="group"
        autoComplete="off"
        defaultValue={initial?.group ?? undefined}
        hint="Optional. Allows only searching, reading and replaying this group's entries."
      />
    </>
  );
}

/** An empty field gives undefined. */
export function readScope({ queues = '', group = '' }: Values): { queues?: string[]; group?: string } {
  const patterns = queues.split('\n').flatMap((line) => line.trim() || []);
  return { queues: patterns.length > 0 ? patterns : undefined, group: group.trim() || undefined };
}
