import { conditionOf, conditionsMet, nameIn } from '../../core/access/map-claims.ts';
import type { OidcOptions } from '../../core/access/oidc-options.ts';
import { scopeOf } from '../../core/access/scope.ts';
import type { SignOnFailure } from '../../core/access/sign-on-failures.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import type { Runtime } from '../../engine/runtime.ts';
import { auditStatement } from '../../store/queries/access/audit.ts';
import {
  deleteExpiredSignOnsStatement,
  deleteSignOnStatement,
  insertSignOnStatement,
  readSignOn,
  type SignOnRow,
} from '../../store/queries/access/sign-ons.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Statement } from '../../store/statement.ts';
import { actorOf, type Caller } from '../caller.ts';
import { hashSecret, newSecret } from '../secret.ts';
import { KEPT_EXPIRED_MS } from '../sessions.ts';
import type { Login } from './provider.ts';

/** The provider is asked only at sign-in, so this is how long someone keeps access after it has removed them. */
const SESSION_MS = 12 * 3_600_000;

export const SIGN_ON_PATH = '/v1/sign-on';
export const CALLBACK_PATH = '/v1/sign-on-callback';

/** Single sign-on. A login is kept in its browser and a session in the database, so any process can take any request. */
export class SignOn {
  /** The panel's address, with no slash at its end. */
  readonly panelUrl: string;
  readonly #runtime: Runtime;
  readonly #options: OidcOptions;

  constructor(runtime: Runtime, options: OidcOptions) {
    if (runtime.publicUrl === undefined) {
      const advice = "Give createReprise the panel's address as publicUrl.";
      throw new RepriseError('invalid_input', `With oidc, the provider must know where to send people back. ${advice}`);
    }
    this.panelUrl = runtime.publicUrl.replace(/\/*(#.*)?$/, '');
    this.#runtime = runtime;
    this.#options = options;
    runtime.redactor.add([options.clientSecret]);
  }

  /** Starts a login, and says where to send the browser. */
  async start(): Promise<{ login: Login; url: URL } | SignOnFailure> {
    const login = { state: newSecret(), nonce: newSecret(), verifier: newSecret() };
    const { authorizationUrl } = await import('./provider.ts');
    return authorizationUrl(this.#options, this.panelUrl + CALLBACK_PATH, login).then(
      (url) => ({ login, url }),
      (error) => this.#failed(error),
    );
  }

  /** Ends a login with the parameters that the provider sent. Gives the secret of the new session. */
  async finish(login: Login, parameters: URLSearchParams): Promise<{ session: string } | SignOnFailure> {
    if (parameters.get('error') === 'access_denied') return 'denied';
    const { fetchClaims } = await import('./provider.ts');
    const callback = new URL(`${this.panelUrl}${CALLBACK_PATH}?${parameters}`);
    const claims = await fetchClaims(this.#options, callback, login).catch((error) => this.#failed(error));
    if (typeof claims === 'string') return claims;

    const { store } = this.#runtime;
    const { issuer, roles } = this.#options;
    const name = nameIn(claims);
    const conditions = JSON.stringify(conditionsMet(claims, roles));
    const row = { issuer, name, conditions, expiresAt: store.now() + SESSION_MS };
    const caller = this.#callerOf(row);
    if (!caller) {
      await store.write([await this.#audit(name, 'sign_in', 'refused', 'Single sign-on. No role mapping matches.')]);
      return 'no_role';
    }
    const session = newSecret();
    const write = store.write([
      insertSignOnStatement(hashSecret(session), hashSecret(login.state), row),
      deleteExpiredSignOnsStatement(store.now() - KEPT_EXPIRED_MS),
      await this.#audit(name, 'sign_in', 'done', `Single sign-on. Role: ${caller.role}.`),
    ]);
    return (await unlessConflict(write)) ? { session } : 'stale';
  }

  /** Whose session this is. Null if it is not one of these, or if no mapping gives them a role any longer. */
  async findSession(secret: string | undefined): Promise<Caller | 'expired' | null> {
    const { store } = this.#runtime;
    const row = secret ? await readSignOn(store, hashSecret(secret)) : undefined;
    if (!row) return null;
    return row.expiresAt > store.now() ? this.#callerOf(row) : 'expired';
  }

  async signOut({ name }: Caller, secret: string): Promise<void> {
    const audit = await this.#audit(name, 'sign_out', 'done');
    await this.#runtime.store.write([deleteSignOnStatement(hashSecret(secret)), audit]);
  }

  #callerOf({ issuer, name, conditions }: SignOnRow): Caller | null {
    const met: string[] = issuer === this.#options.issuer ? JSON.parse(conditions) : [];
    const mapping = this.#options.roles.find((candidate) => met.includes(conditionOf(candidate)));
    if (!mapping) return null;
    return {
      kind: 'sso',
      name,
      role: mapping.role,
      ...scopeOf({ queues: mapping.queues, group: mapping.group?.toString() }),
    };
  }

  #audit(name: string, action: string, outcome: 'done' | 'refused', message?: string): Promise<Statement> {
    const actor = actorOf({ kind: 'sso', name });
    return auditStatement(this.#runtime.store, { actor, action, outcome, count: 0, targets: [name], message });
  }

  /** Reports only the messages, because the client's errors also hold the provider's reply, with its tokens. */
  #failed(error: Error & { error?: string; error_description?: string }): SignOnFailure {
    const { events, redactor } = this.#runtime;
    const cause = error.cause instanceof Error ? error.cause.message : undefined;
    const reasons = [error.message, cause, error.error, error.error_description].filter(Boolean).join(': ');
    events.report(new Error(redactor.redact(`Single sign-on with ${this.#options.issuer} failed: ${reasons}`)));
    return error.error === 'invalid_grant' ? 'stale' : 'failed';
  }
}
