/**
 * What a viewer gets of one field:
 * - `shown`: its value, if that is a string, number, boolean, date or null, or a list of such values.
 * - `whole`: its value with everything in it. This is for users' own JSON.
 * - `omitted`: nothing. The field is left out of the reply.
 * - `null` and `emptyList`: the field stays in the reply, with null or `[]` in place of its value.
 * - A function: what it makes of the value, and of the object that has the field.
 * - Further rules: the field is an object, or a list of objects, whose own fields follow those rules.
 */
export type FieldRule =
  'shown' | 'whole' | 'omitted' | 'null' | 'emptyList' | ((value: never, owner: never) => unknown) | ViewerFields;

/** The rules for an object's fields, by their camelCase names. A field that has no rule is left out. */
export interface ViewerFields {
  readonly [name: string]: FieldRule;
}

/** Copies the parts of a reply that a viewer may see. */
export function filterForViewer(value: unknown, fields: ViewerFields): unknown {
  if (Array.isArray(value)) return value.map((item) => filterForViewer(item, fields));
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  const visible: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(value)) {
    const rule = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (rule === undefined || rule === 'omitted') continue;
    if (rule === 'null') visible[name] = null;
    else if (typeof rule === 'function') visible[name] = rule(field as never, value as never);
    else if (rule === 'whole') visible[name] = field;
    else if (rule === 'emptyList') visible[name] = [];
    // `shown` has no rules for nested fields, so a field that later becomes an object reveals none of them.
    else visible[name] = filterForViewer(field, rule === 'shown' ? {} : rule);
  }
  return visible;
}
