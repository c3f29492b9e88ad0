import { type ReactNode, useState } from 'react';
import { ROLES, type Role } from '../../../../src/core/access/role.ts';
import { SelectField } from '../../ui/field.tsx';
import { sentenceCase } from '../../ui/format.ts';

const MAY: Record<Role, string> = {
  producer: "Adds jobs and reads a job's status. Cannot use the panel.",
  worker: 'Takes the jobs of pull queues, and reports how they ended. Cannot use the panel.',
  viewer: 'Reads everything but payloads, responses and job logs.',
  operator: 'Reads all, adds jobs, and may replay, discard, edit and pause.',
  admin: 'May also remove jobs for good, and manage users and tokens.',
};

/** A form field named `role`. Its hint says what the chosen role may do. */
export function RoleField({ initial }: { initial: Role }): ReactNode {
  const [role, setRole] = useState(initial);
  return (
    <SelectField
      label="Role"
      name="role"
      hint={MAY[role]}
      value={role}
      onChange={({ target }) => setRole(target.value as Role)}
    >
      {ROLES.map((role) => (
        <option key={role} value={role}>
          {sentenceCase(role)}
        </option>
      ))}
    </SelectField>
  );
}
