import { MASK } from '../access/redactor.ts';
import { ANY, type Path } from '../dlq/condition.ts';
import { parsePath } from '../dlq/parse-condition.ts';
import { nodeText, open, rootSlot, type Slot, slotText } from '../patch/json-tree.ts';
import type { Patch } from '../patch/read-patch.ts';

/** Where a queue copies values from its payloads to, as dotted paths. */
export interface CopiedPaths {
  readonly group?: string | null | undefined;
  readonly orderKey?: string | null | undefined;
  readonly searchKeys?: readonly string[];
}

type Step = Path[number];

export const MASK_JSON: string = JSON.stringify(MASK);

/** The fields that one queue's `redact` hides. */
export class HiddenFields {
  readonly hidesGroup: boolean;
  readonly hidesOrderKey: boolean;
  readonly hidesSearchKey: boolean;
  readonly #paths: readonly Path[];

  constructor(paths: readonly string[], { group, orderKey, searchKeys = [] }: CopiedPaths = {}) {
    this.#paths = paths.map(parsePath);
    this.hidesGroup = Boolean(group && this.overlaps(group.split('.')));
    this.hidesOrderKey = Boolean(orderKey && this.overlaps(orderKey.split('.')));
    this.hidesSearchKey = searchKeys.some((key) => this.overlaps(key.split('.')));
  }

  /** Whether the path can lead to a hidden field, into one, or to something that contains one. */
  overlaps(path: Path, isSame = isSameStep): boolean {
    if (path[0] === '$headers' && this.hidesHeader(path[1] ?? ANY)) return true;
    return this.#paths.some((hidden) =>
      hidden.every((step, index) => index >= path.length || isSame(step, path[index] as Step)),
    );
  }

  /** A header is named alone, or below `headers` or `$headers`, in any letter case. A path into one hides all of it. */
  hidesHeader(name: Step): boolean {
    return this.#paths.some((path) => {
      const isBelowHeaders = path[0] === 'headers' || path[0] === '$headers';
      if (!isBelowHeaders && path.length > 1) return false;
      const step = path[isBelowHeaders ? 1 : 0] ?? ANY;
      return step === ANY || name === ANY || String(step).toLowerCase() === String(name).toLowerCase();
    });
  }

  /** Whether the patch could read, test, move, replace or remove a hidden field. */
  isTouchedBy({ operations, text }: Patch): boolean {
    if (!operations) return this.#isMergedOver(JSON.parse(text), []);
    // Adding or removing one element of a list moves the others, so every position counts as the hidden one.
    const isSame = (a: Step, b: Step): boolean => isSameStep(a, b) || (isPosition(a) && (isPosition(b) || b === '-'));
    return operations.some(
      (operation) =>
        this.overlaps(operation.path.names, isSame) ||
        ('from' in operation && this.overlaps(operation.from.names, isSame)),
    );
  }

  /** The payload with its hidden fields replaced, and their JSON texts. Every other byte stays as it is. */
  split(payloadText: string): { visible: string; hidden: string[] } {
    const root = rootSlot(payloadText);
    const hidden: string[] = [];
    // A body that is not JSON is held as one string, which may contain the fields in any form.
    hide(root, nodeText(root.value).startsWith('"') ? [[]] : this.#paths, hidden);
    return { visible: slotText(root), hidden };
  }

  #isMergedOver(patch: unknown, path: readonly string[]): boolean {
    if (!this.overlaps(path)) return false;
    if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return true;
    // An object in a merge patch replaces a list, or any other value that is not an object.
    const replaces = this.#paths.some(
      (hidden) =>
        path.every((name, index) => index >= hidden.length || isSameStep(hidden[index] as Step, name)) &&
        (hidden.length <= path.length || hidden[path.length] === ANY || isPosition(hidden[path.length] as Step)),
    );
    return replaces || Object.entries(patch).some(([name, value]) => this.#isMergedOver(value, [...path, name]));
  }
}

/** Every slot is visited, because an object may have the same name twice. */
function hide(slot: Slot, paths: readonly Path[], hidden: string[]): void {
  if (paths.some((path) => path.length === 0)) {
    hidden.push(nodeText(slot.value));
    slot.value = MASK_JSON;
    return;
  }
  const container = paths.length > 0 ? open(slot) : null;
  container?.slots.forEach((child, index) => {
    const matching = paths.filter(([step]) => isSameStep(step as Step, container.isList ? index : child.name));
    hide(
      child,
      matching.map((path) => path.slice(1)),
      hidden,
    );
  });
}

function isSameStep(a: Step, b: Step): boolean {
  return a === ANY || b === ANY || String(a) === String(b) || (isPosition(a) && isPosition(b) && +a === +b);
}

function isPosition(step: Step): boolean {
  return /^\d+$/.test(String(step));
}
