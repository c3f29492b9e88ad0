import { splitItems, splitObject } from '../text/split-json.ts';

// JSON that can be changed without rewriting the rest of its text. A value stays text until something looks inside it.

/** A JSON value: its exact text, or an object or list that has been opened. */
export type JsonNode = string | Container;

/** A value with the text around it. In an object, `head` includes the field's name. */
export interface Slot {
  readonly name: string;
  head: string;
  value: JsonNode;
  tail: string;
}

export interface Container {
  readonly isList: boolean;
  slots: Slot[];
  /** Its text while it has no slots. */
  readonly whenEmpty: string;
}

/** The slot that holds a whole document, which must be valid JSON. */
export function rootSlot(text: string): Slot {
  const rest = text.trimStart();
  const value = rest.trimEnd();
  return { name: '', head: text.slice(0, text.length - rest.length), value, tail: rest.slice(value.length) };
}

export function slotText({ head, value, tail }: Slot): string {
  return head + nodeText(value) + tail;
}

export function nodeText(node: JsonNode): string {
  if (typeof node === 'string') return node;
  if (node.slots.length === 0) return node.whenEmpty;
  const inside = node.slots.map(slotText).join(',');
  return node.isList ? `[${inside}]` : `{${inside}}`;
}

/** The object or list in a slot. Null if it holds another kind of value. */
export function open(slot: Slot): Container | null {
  const { value } = slot;
  if (typeof value !== 'string') return value;
  const isList = value[0] === '[';
  const slots = isList ? splitItems(value)?.map(rootSlot) : splitObject(value);
  if (!slots) return null;
  slot.value = { isList, slots, whenEmpty: slots.length === 0 ? value : `${value[0]}${value.at(-1)}` };
  return slot.value;
}

/** As in `JSON.parse`, the last of two equal names counts. */
export function fieldOf({ slots }: Container, name: string): Slot | undefined {
  return slots.findLast((slot) => slot.name === name);
}

/** Adds a field at the end of an object, spaced like the one before it. */
export function appendField(object: Container, name: string, value: JsonNode): Slot {
  const head = object.slots.at(-1)?.head ?? '"":';
  const colon = head.slice(head.lastIndexOf('"') + 1);
  return insertSlot(object, object.slots.length, { name, head: JSON.stringify(name) + colon, value, tail: '' });
}

export function insertItem(list: Container, index: number, value: JsonNode): void {
  insertSlot(list, index, { name: '', head: '', value, tail: '' });
}

/** The space after the opening bracket and before the closing one stays there, whichever slot is first or last. */
function insertSlot({ slots }: Container, index: number, slot: Slot): Slot {
  const [first, last] = [slots[0], slots.at(-1)];
  if (first && last) {
    const space = spaceBefore(last);
    setSpaceBefore(slot, index === 0 ? spaceBefore(first) : space);
    if (index === 0) setSpaceBefore(first, space);
    if (index === slots.length) [slot.tail, last.tail] = [last.tail, ''];
  }
  slots.splice(index, 0, slot);
  return slot;
}

export function removeAt({ slots }: Container, index: number): void {
  const [removed] = slots.splice(index, 1) as [Slot];
  const [first, last] = [slots[0], slots.at(-1)];
  if (first && index === 0) setSpaceBefore(first, spaceBefore(removed));
  if (last && index === slots.length) last.tail = removed.tail;
}

/** Removes every field of that name, because an earlier one would otherwise take its place. */
export function removeField(object: Container, name: string): void {
  const { slots } = object;
  for (let index = slots.length - 1; index >= 0; index--) if (slots[index]?.name === name) removeAt(object, index);
}

/** Gives a slot a new value. If it has that value already, however it is spaced or escaped, its text stays. */
export function setValue(slot: Slot, value: string): void {
  if (!isSameJson(slot, rootSlot(value), (a, b) => a === b)) slot.value = value;
}

/** Whether two values are equal. Spacing, escapes and the order of fields do not count. */
export function isSameJson(a: Slot, b: Slot, isSameNumber: (a: string, b: string) => boolean): boolean {
  if (a.value === b.value) return true;
  const [left, right] = [open(a), open(b)];
  if (!left || !right) return !left && !right && isSameScalar(a.value as string, b.value as string, isSameNumber);
  if (left.isList !== right.isList) return false;
  const [ours, theirs] = [childrenOf(left), childrenOf(right)];
  if (ours.size !== theirs.size) return false;
  for (const [key, slot] of ours) {
    const other = theirs.get(key);
    if (!other || !isSameJson(slot, other, isSameNumber)) return false;
  }
  return true;
}

/** The slots by position or name. */
export function childrenOf({ isList, slots }: Container): Map<string, Slot> {
  return new Map(slots.map((slot, index) => [isList ? String(index) : slot.name, slot]));
}

export function isNumberText(node: JsonNode): node is string {
  return typeof node === 'string' && /^[-\d]/.test(node);
}

function isSameScalar(a: string, b: string, isSameNumber: (a: string, b: string) => boolean): boolean {
  if (a[0] === '"' && b[0] === '"') return JSON.parse(a) === JSON.parse(b);
  return isNumberText(a) && isNumberText(b) && isSameNumber(a, b);
}

function spaceBefore({ head }: Slot): string {
  return head.slice(0, head.length - head.trimStart().length);
}

function setSpaceBefore(slot: Slot, space: string): void {
  slot.head = space + slot.head.trimStart();
}
