import { nameSchema } from '../core/name.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import type { Store } from '../store/store.ts';

/**
 * The base class for a group of actions that are audited under an actor's name. `Parts` holds the objects that the
 * actions need.
 */
export abstract class Acting<Parts extends { readonly engine: Engine } = { readonly engine: Engine }> {
  // These fields are private and read through getters, so that logging an instance does not print the whole engine.
  readonly #parts: Parts;
  readonly #actor: string;

  constructor(parts: Parts, actor = 'library') {
    this.#parts = parts;
    this.#actor = actor;
  }

  /** The same actions, recorded under this name in the audit log and in each job's history. */
  as(actor: string): this {
    const Same = this.constructor as new (parts: Parts, actor: string) => this;
    return new Same(this.#parts, validate(nameSchema, actor, 'actor'));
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
