import type { z } from 'zod';
import { type CreatedToken, type NewToken, newTokenSchema, type Token } from '../core/access/accounts.ts';
import { type List, wholeList } from '../core/list.ts';
import { nameSchema } from '../core/name.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { Acting } from '../dlq/acting.ts';
import type { Engine } from '../engine/engine.ts';
import {
  CLAIM_FIRST_TOKEN,
  deleteTokenStatement,
  insertTokenStatement,
  readToken,
  readTokens,
  toToken,
} from '../store/queries/access/tokens.ts';
import { retryOnConflict, unlessConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { accountScope, describeAccess } from './account-scope.ts';
import { auditAccount } from './audit-account.ts';
import { hashSecret, newSecret } from './secret.ts';
import type { TokenVerifier } from './token-verifier.ts';

/** API tokens. Only their hashes are stored, and each change is audited in the transaction that performs it. */
export class Tokens extends Acting<{ engine: Engine; tokenVerifier: TokenVerifier }> {
  /** Every token that has not been revoked, oldest first. */
  async list(): Promise<List<Token>> {
    return wholeList((await readTokens(this.store)).map(toToken));
  }

  /** One token, or null if there is none. */
  async get(idOrName: string): Promise<Token | null> {
    const token = await readToken(this.store, validate(nameSchema, idOrName, 'token'));
    return token ? toToken(token) : null;
  }

  /** Makes a token. Its secret, `token`, can never be shown again. */
  create(request: NewToken): Promise<CreatedToken> {
    return this.perform(async () => {
      const { created, statements } = await planToken(this.store, validate(newTokenSchema, request, 'token'));
      const expiry = created.expiresAt ? ` Expires: ${created.expiresAt.toISOString()}.` : '';
      const audit = await auditAccount(
        this.store,
        this.actor,
        'create_token',
        created,
        describeAccess(created) + expiry,
      );
      if (await unlessConflict(this.store.write([...statements, audit]))) return created;
      throw new RepriseError('name_taken', `There is already a token "${created.name}".`);
    });
  }

  /** Revokes a token: at once in this process, and within a second in the others. Returns the revoked token. */
  revoke(idOrName: string): Promise<Token> {
    return this.perform(() =>
      retryOnConflict(async () => {
        const row = await readToken(this.store, validate(nameSchema, idOrName, 'token'));
        // The error does not quote the argument, because the caller may have passed the token's secret by mistake.
        if (!row) throw new RepriseError('not_found', 'There is no token with this id or name.');
        const token = toToken(row);
        const audit = await auditAccount(this.store, this.actor, 'revoke_token', token);
        await this.store.write([deleteTokenStatement(row.id), audit]);
        this.parts.tokenVerifier.forget();
        return token;
      }),
    );
  }
}

/**
 * Makes the installation's first admin token. Every later call returns null. It is not audited, because no operator
 * asked for it.
 */
export async function createFirstToken(store: Store): Promise<string | null> {
  const { created, statements } = await planToken(store, { name: 'admin', role: 'admin' });
  return (await unlessConflict(store.write([CLAIM_FIRST_TOKEN, ...statements]))) ? created.token : null;
}

async function planToken(
  store: Store,
  request: z.output<typeof newTokenSchema>,
): Promise<{ created: CreatedToken; statements: Statement[] }> {
  const token = `rpt_${newSecret()}`;
  const { name, role, expiresIn } = request;
  const scope = accountScope(role, request);
  const createdAt = store.now();
  const expiresAt = expiresIn === undefined ? null : createdAt + expiresIn;
  const row = { id: await store.otherIds.take(), name, role, scope, createdAt, lastUsedAt: null, expiresAt };
  return { created: { ...toToken(row), token }, statements: [insertTokenStatement(row, hashSecret(token))] };
}
