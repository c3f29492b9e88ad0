import { RepriseError } from '../reprise-error.ts';
import { compactJson } from '../text/compact-json.ts';
import {
  appendField,
  type Container,
  childrenOf,
  isNumberText,
  isSameJson,
  nodeText,
  open,
  removeField,
  rootSlot,
  type Slot,
  slotText,
} from './json-tree.ts';
import { isSameNumber, normalForm } from './same-number.ts';

/** A number that a double may not hold exactly has many digits or a large exponent. */
const MAY_BE_ROUNDED = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;

/**
 * Finds what was changed in a copy of a payload, and makes those changes in the original's text. A tool such as jq
 * also rewrites spacing, escapes and the order of fields, and may round large numbers. Those are not changes.
 */
export function carryChanges(original: string, copy: string): string {
  if (original === copy) return original;
  const root = rootSlot(original);
  new Carrier(original).carry(root, rootSlot(compactJson(copy)), true);
  return slotText(root);
}

class Carrier {
  /** The original's numbers, by the normal form of the double that each is read as. Empty if none can be rounded. */
  readonly #numbers = new Map<string, Set<string>>();

  constructor(original: string) {
    if (!MAY_BE_ROUNDED.test(original)) return;
    for (const { value } of scalarsOf(rootSlot(original))) {
      if (!isNumberText(value)) continue;
      const key = normalForm(rounded(value));
      this.#numbers.set(key, (this.#numbers.get(key) ?? new Set()).add(value));
    }
  }

  /** `isInPlace` is false inside a list that has changed, because its items may have moved. */
  carry(slot: Slot, changed: Slot, isInPlace: boolean): void {
    const isSame = (a: string, b: string): boolean => isSameNumber(a, b) || (isInPlace && isSameNumber(rounded(a), b));
    if (slot.value === changed.value) return;
    const [ours, theirs] = [open(slot), open(changed)];
    if (ours?.isList === false && theirs?.isList === false) this.#carryFields(ours, theirs, isInPlace);
    else if (isSameJson(slot, changed, isSame)) return;
    else if (ours?.isList && theirs?.isList && ours.slots.length === theirs.slots.length)
      for (const [index, item] of ours.slots.entries()) this.carry(item, theirs.slots[index] as Slot, false);
    else slot.value = this.#withExactNumbers(changed);
  }

  #carryFields(object: Container, changed: Container, isInPlace: boolean): void {
    const [ours, theirs] = [childrenOf(object), childrenOf(changed)];
    for (const [name, field] of theirs) {
      const own = ours.get(name);
      if (own) this.carry(own, field, isInPlace);
      else appendField(object, name, this.#withExactNumbers(field));
    }
    for (const name of ours.keys()) if (!theirs.has(name)) removeField(object, name);
  }

  /** The text of a new value, in which each rounded number of the original has its digits again. */
  #withExactNumbers(slot: Slot): string {
    for (const scalar of this.#numbers.size > 0 ? scalarsOf(slot) : []) {
      const text = scalar.value as string;
      const number = /^"?(-?\d[\d.eE+-]*)"?$/.exec(text)?.[1];
      const sources = number === undefined ? [] : [...(this.#numbers.get(normalForm(number)) ?? [])];
      const [source] = sources;
      if (source === undefined || sources.every((exact) => isSameNumber(exact, number as string))) continue;
      if (sources.length > 1)
        throw new RepriseError(
          'invalid_payload',
          `${text} looks like a rounded number, and could stand for any of ${sources.slice(0, 3).join(', ')}. Use a patch, or a tool that keeps large numbers exact.`,
        );
      scalar.value = isNumberText(text) ? source : `"${source}"`;
    }
    return nodeText(slot.value);
  }
}

/** A number as a tool prints it after reading it as a double. */
function rounded(text: string): string {
  return String(Math.max(-Number.MAX_VALUE, Math.min(Number.MAX_VALUE, Number(text))));
}

function scalarsOf(slot: Slot): Slot[] {
  return open(slot)?.slots.flatMap(scalarsOf) ?? [slot];
}
