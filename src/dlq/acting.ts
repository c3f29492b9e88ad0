import type { Scope } from '../core/access/scope.ts';
import { nameSchema } from '../core/name.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import { type ResolvedScope, resolveScope } from '../store/queries/access/resolved-scope.ts';
import type { Store } from '../store/store.ts';

/** The key of a method that only the HTTP API calls. It also checks the ids in paths, which these classes do not. */
export const WITHIN: unique symbol = Symbol('within');

/**
 * The base class for a group of actions that are audited under an actor's name. `Parts` holds the objects that the
 * actions need.
 */
export abstract class Acting<Parts extends { readonly engine: Engine } = { readonly engine: Engine }> {
  // These fields are private and read through getters, so that logging an instance does not print the whole engine.
  readonly #parts: Parts;
  readonly #actor: string;
  readonly #scope: Scope;

  constructor(parts: Parts, actor = 'library', scope: Scope = {}) {
    this.#scope = scope;
    this.#parts = parts;
    this.#actor = actor;
  }

  /** The same actions, recorded under this name in the audit log and in each job's history. */
  as(actor: string): this {
    return this[WITHIN](actor, this.#scope);
  }

  /** Like `as`, and leaves what is outside the scope out of lists, counts and actions on many jobs. */
  [WITHIN](actor: string, scope: Scope): this {
    const Same = this.constructor as new (parts: Parts, actor: string, scope: Scope) => this;
    return new Same(this.#parts, validate(nameSchema, actor, 'actor'), scope);
  }

  protected get scope(): Scope {
    return this.#scope;
  }

  protected resolveScope(): Promise<ResolvedScope | undefined> {
    return resolveScope(this.store, this.#scope);
  }

  protected get parts(): Parts {
    return this.#parts;
  }

  protected get actor(): string {
    return this.#actor;
  }

  protected get engine(): Engine {
    return this.#parts.engine;
  }

  protected get store(): Store {
    return this.engine.runtime.store;
  }

  /** Runs an action that `close` must wait for. */
  protected perform<Result>(action: () => Promise<Result>): Promise<Result> {
    return this.engine.calls.during(action);
  }
}
