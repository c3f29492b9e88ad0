import { z } from 'zod';
import { duration } from '../duration.ts';
import { exactText } from '../name.ts';
import { strict } from '../validate.ts';
import { ROLES } from './role.ts';
import { scopeShape } from './scope.ts';

// The requests about users and tokens, and what is shown of them.

export const roleSchema = z.enum(ROLES);

/** A name may not look like an id, because routes accept either. It may not contain invisible characters. */
const accountName = exactText(100)
  .refine((name) => name === name.trim(), 'must not start or end with a space')
  .refine((name) => !/\p{Format}/u.test(name), 'must not contain invisible characters')
  .refine((name) => !/^((user|token)_\d+|\.\.?)$/i.test(name), 'must not be an id, "." or ".."');

const givenPassword = z.string().max(1000, 'must be at most 1000 characters');
const newPassword = givenPassword.min(12, 'must be at least 12 characters');

export const newUserSchema = strict({ name: accountName, password: newPassword, role: roleSchema, ...scopeShape });
export type NewUser = z.input<typeof newUserSchema>;

export const userChangeSchema = strict({
  role: roleSchema.optional(),
  password: newPassword.optional().describe("Ends the user's sessions"),
  queues: scopeShape.queues.nullable().describe('Replaces the list of queues. Null removes it'),
  group: scopeShape.group.nullable().describe('Replaces the group. Null removes it'),
});
export type UserChange = z.input<typeof userChangeSchema>;

export const newTokenSchema = strict({
  name: accountName,
  role: roleSchema,
  ...scopeShape,
  expiresIn: duration
    .refine((ms) => ms >= 1000, 'must be at least 1s')
    .optional()
    .describe('How long it works, such as 90d. Default: until it is revoked'),
});
export type NewToken = z.input<typeof newTokenSchema>;

export const signInSchema = strict({ name: exactText(200), password: givenPassword });
export const setupSchema = strict({ code: exactText(200), name: accountName, password: newPassword });
export const passwordChangeSchema = strict({ currentPassword: givenPassword, newPassword });

const accountShape = {
  id: z.string(),
  name: z.string(),
  role: roleSchema,
  queues: z.array(z.string()).nullable().describe('Null means every queue'),
  group: z.string().nullable(),
  createdAt: z.date(),
};

/** A person who signs in with a password. */
export const userSchema = z.object({ ...accountShape, lastSignInAt: z.date().nullable() });
export type User = z.output<typeof userSchema>;

/** An API token, without its secret. */
export const tokenSchema = z.object({
  ...accountShape,
  lastUsedAt: z.date().nullable().describe('To the minute'),
  expiresAt: z.date().nullable(),
});
export type Token = z.output<typeof tokenSchema>;

/** A token as it is made: the only time that its secret is shown. */
export const createdTokenSchema = tokenSchema.extend({ token: z.string().describe('Shown only this once') });
export type CreatedToken = z.output<typeof createdTokenSchema>;

/** Normalises a user's name for comparison, so that case and Unicode variants do not matter. */
export function foldName(name: string): string {
  return name.normalize('NFKC').trim().toLowerCase();
}

/** Why a session is over. `revoked` is a sign-out or the user's removal. */
export const sessionEndSchema = z.enum(['expired', 'password_changed', 'revoked']);
export type SessionEnd = z.output<typeof sessionEndSchema>;
