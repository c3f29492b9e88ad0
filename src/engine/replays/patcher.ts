import { createHash } from 'node:crypto';
import { readExtras } from '../../core/jobs/job-extras.ts';
import { RawJson } from '../../core/jobs/payload.ts';
import { isJsonBody } from '../../core/messages/body.ts';
import { storedBodyOf } from '../../core/messages/message.ts';
import { applyPatch } from '../../core/patch/apply-patch.ts';
import { type Patch, readPatch } from '../../core/patch/read-patch.ts';
import type { EditablePayload } from '../../store/queries/dlq/editable-payloads.ts';
import type { Edit } from '../../store/queries/dlq/revisions.ts';
import { checkEdit, rejectionFor } from '../dlq/check-edit.ts';
import type { Runtime } from '../runtime.ts';

/** What a patch does to one entry. With neither field, the entry is sent as it is. */
export interface PatchOutcome {
  readonly edit?: Edit;
  /** Why the entry cannot be sent with this patch. */
  readonly rejection?: string;
}

/** Decides what one patch does to entries. It stores nothing. */
export class Patcher {
  readonly #runtime: Runtime;
  readonly #patch: Patch;
  readonly #digest: string;

  constructor(runtime: Runtime, patchText: string) {
    this.#runtime = runtime;
    this.#patch = readPatch(new RawJson(patchText));
    this.#digest = createHash('sha256').update(patchText).digest('base64url').slice(0, 16);
  }

  async decide(entry: EditablePayload): Promise<PatchOutcome> {
    if (readExtras(entry.extras).patch === this.#digest) return {};
    if (!isJsonBody(storedBodyOf(entry))) return { rejection: 'Its body is not JSON, so it cannot be patched.' };
    const { maxPayloadBytes } = await this.#runtime.queues.definitionOf(entry.queue);
    try {
      const payload = applyPatch(entry.payload, this.#patch, maxPayloadBytes);
      const edit = await checkEdit(this.#runtime, entry, payload, 'patched payload');
      return payload === entry.payload ? {} : { edit: { ...edit, patch: this.#digest } };
    } catch (error) {
      return { rejection: rejectionFor(this.#runtime, error) };
    }
  }
}
