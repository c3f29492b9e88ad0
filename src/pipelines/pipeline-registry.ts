import { hashSecret } from '../access/secret.ts';
import { findPipelineProblems, pipelineNameSchema, pipelineOptionsSchema } from '../core/pipelines/pipeline-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { describeIssues, validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import { Intake } from './intake.ts';

/**
 * The pipelines of one instance. They are kept only in memory, because their write keys must not be stored in the
 * database.
 */
export class PipelineRegistry {
  readonly #engine: Engine;
  readonly #all: Intake[] = [];
  /**
   * The pipelines by the hash of their write key. Using the hash means that the time a look-up takes reveals nothing
   * about a key.
   */
  readonly #byKey = new Map<string, Intake>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** `queues` are the names that this instance has declared. */
  declare(name: string, options: unknown, queues: readonly string[]): Intake {
    validate(pipelineNameSchema, name, 'pipeline name');
    const subject = `options for the pipeline "${name}"`;
    const settings = validate(pipelineOptionsSchema, options, subject);
    const earlier = this.#all.map((other) => [other.name, other.settings] as const);
    const problems = findPipelineProblems(name, settings, queues, earlier);
    if (problems.length > 0) throw new RepriseError('invalid_input', `Invalid ${subject}: ${describeIssues(problems)}`);
    const intake = new Intake(this.#engine, name, settings);
    this.#all.push(intake);
    for (const key of settings.writeKey ?? []) {
      this.#engine.runtime.redactor.add([key, btoa(`${key}:`)]);
      this.#byKey.set(hashSecret(key), intake);
    }
    return intake;
  }

  withWriteKey(writeKey: string): Intake | undefined {
    return this.#byKey.get(hashSecret(writeKey));
  }
}
