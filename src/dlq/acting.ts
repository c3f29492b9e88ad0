import { nameSchema } from '../core/name.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import type { Store } from '../store/store.ts';

/** A set of actions that are taken in someone's name. `Parts` is what they work with. */
export abstract class Acting<Parts extends { readonly engine: Engine } = { readonly engine: Engine }> {
  // Behind getters, so that printing an instance does not print the engine.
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
