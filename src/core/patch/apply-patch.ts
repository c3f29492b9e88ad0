import { tooLarge } from '../jobs/payload.ts';
import { LIMITS } from '../limits.ts';
import { RepriseError } from '../reprise-error.ts';
import { JsonDepthGauge } from '../text/json-depth.ts';
import { splitObject } from '../text/split-json.ts';
import {
  appendField,
  type Container,
  fieldOf,
  insertItem,
  isSameJson,
  nodeText,
  open,
  removeAt,
  removeField,
  rootSlot,
  type Slot,
  setValue,
  slotText,
} from './json-tree.ts';
import type { Operation, Patch, Pointer } from './read-patch.ts';
import { isSameNumber } from './same-number.ts';

/**
 * Applies a patch to JSON text. All the text that it does not touch stays as it is. Throws a `RepriseError` if the patch
 * does not fit this payload, or copies more than `maxBytes`.
 */
export function applyPatch(payload: string, { text, operations }: Patch, maxBytes: number): string {
  const root = rootSlot(payload);
  if (!operations) merge(root, text);
  let copied = 0;
  for (const [index, operation] of (operations ?? []).entries()) {
    copied += new Step(root, operation, index).apply();
    // Each copy can double the payload, so the size cannot wait to be checked at the end.
    if (copied > maxBytes) throw tooLarge('patched payload', maxBytes);
  }
  return slotText(root);
}

/** RFC 7396. */
function merge(slot: Slot, patch: string): void {
  const changes = splitObject(patch);
  if (!changes) {
    setValue(slot, patch);
    return;
  }
  if (open(slot)?.isList !== false) slot.value = '{}';
  const object = open(slot) as Container;
  for (const [name, value] of new Map(changes.map((change) => [change.name, change.value]))) {
    if (value === 'null') removeField(object, name);
    else merge(fieldOf(object, name) ?? appendField(object, name, 'null'), value);
  }
}

/** One operation of RFC 6902, on one payload. */
class Step {
  readonly #root: Slot;
  readonly #operation: Operation;
  readonly #index: number;

  constructor(root: Slot, operation: Operation, index: number) {
    this.#root = root;
    this.#operation = operation;
    this.#index = index;
  }

  /** Returns the number of characters that it copied. */
  apply(): number {
    const operation = this.#operation;
    const { path } = operation;
    switch (operation.op) {
      case 'add':
        this.#add(path, operation.value);
        return 0;
      case 'replace':
        setValue(this.#find(path), operation.value);
        return 0;
      case 'remove':
        this.#remove(path);
        return 0;
      case 'test':
        if (!isSameJson(this.#find(path), rootSlot(operation.value), isSameNumber))
          throw this.#rejection(`"${path.text}" has another value`);
        return 0;
      case 'copy':
      case 'move': {
        const value = nodeText(this.#find(operation.from).value);
        // Repeated moves could otherwise nest a value deeply enough to overflow the stack.
        if (path.names.length > operation.from.names.length)
          new JsonDepthGauge(LIMITS.jsonDepth, 'patched payload').read('['.repeat(path.names.length) + value);
        if (operation.op === 'move' && operation.from.text === path.text) return 0;
        if (operation.op === 'move') this.#remove(operation.from);
        this.#add(path, value);
        return operation.op === 'copy' ? value.length : 0;
      }
    }
  }

  #add(path: Pointer, value: string): void {
    const name = path.names.at(-1);
    if (name === undefined) {
      setValue(this.#root, value);
      return;
    }
    const parent = this.#parentOf(path);
    if (parent.isList) {
      const index = name === '-' ? parent.slots.length : indexOf(name);
      if (index > parent.slots.length) throw this.#rejection(`"${path.text}" is not a place in its list`);
      insertItem(parent, index, value);
    } else setValue(fieldOf(parent, name) ?? appendField(parent, name, value), value);
  }

  #remove(path: Pointer): void {
    this.#find(path);
    const parent = this.#parentOf(path);
    const name = path.names.at(-1) as string;
    if (parent.isList) removeAt(parent, indexOf(name));
    else removeField(parent, name);
  }

  #find({ text, names }: Pointer): Slot {
    let slot: Slot | undefined = this.#root;
    for (const name of names) {
      const parent = open(slot);
      slot = parent?.isList ? parent.slots[indexOf(name)] : (parent && fieldOf(parent, name)) || undefined;
      if (!slot) throw this.#rejection(`there is nothing at "${text}"`);
    }
    return slot;
  }

  #parentOf(path: Pointer): Container {
    const text = path.text.slice(0, path.text.lastIndexOf('/'));
    const parent = open(this.#find({ text, names: path.names.slice(0, -1) }));
    if (!parent) throw this.#rejection(`"${text}" is not an object or a list`);
    return parent;
  }

  #rejection(reason: string): RepriseError {
    const operation = `Operation ${this.#index} of the patch (${this.#operation.op})`;
    return new RepriseError('invalid_payload', `${operation} failed: ${reason}.`);
  }
}

/** The position in a list that a pointer's name stands for. Any other name is past the end of every list. */
function indexOf(name: string): number {
  return /^(0|[1-9]\d*)$/.test(name) ? Number(name) : Infinity;
}
