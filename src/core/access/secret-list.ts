import { z } from 'zod';

/** A secret. While it is being changed, a list of the secrets that are in use, with the current one first. */
export type SecretList = string | readonly string[];

const MOST_SECRETS = 10;

/** Reads one secret or several as a list. An undefined item is left out, as from a variable that is not set. */
export function secretListSchema(secret: z.ZodType<string>): z.ZodType<string[]> {
  return z.unknown().transform((given, context) => {
    const list = z
      .array(secret, 'must be text, or a list of texts')
      .min(1, 'must not be empty')
      .max(MOST_SECRETS, `must list at most ${MOST_SECRETS}`);
    const parsed =
      typeof given === 'string'
        ? secret.safeParse(given)
        : list.safeParse(Array.isArray(given) ? given.filter((item) => item !== undefined) : given);
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return parsed.success ? listSecrets(parsed.data) : z.NEVER;
  });
}

export function listSecrets(given: SecretList | undefined): string[] {
  return [given ?? []].flat();
}
