const EVERY_ROLE = ['producer', 'worker', 'viewer', 'operator', 'admin'];

/** Who may call what, written apart from the routes themselves. The first rule that matches "METHOD path" holds. */
const RULES: [RegExp, string[]][] = [
  [/^GET \/(healthz|readyz|openapi\.json)$|^POST \/v1\/(session|setup|inbound\/\{queue\})$/, ['nobody', ...EVERY_ROLE]],
  [/^GET \/v1\/sign-on(-callback)?$/, ['nobody', ...EVERY_ROLE]],
  [/^(GET|DELETE) \/v1\/session$|^POST \/v1\/password$|^GET \/v1\/jobs\/\{id\}$/, EVERY_ROLE],
  [/^POST \/v1\/queues\/\{queue\}\/(jobs|failures)$/, ['producer', 'operator', 'admin']],
  [/^POST \/v1\/queues\/\{queue\}\/(claim|renew|settle)$/, ['worker', 'admin']],
  [/^POST \/v1\/(batch|track|page|screen|identify|group|alias)$/, ['write key']],
  [/ \/v1\/admin\/(users|tokens|erase)/, ['admin']],
  [/^DELETE \/v1\/admin\/queues\/\{queue\}$/, ['admin']],
  [/^DELETE \/v1\/admin\/(dlq|jobs)\/|\/remove(-matching)?$/, ['admin']],
  [/^GET \/v1\/admin\/.*(payload|clues|result|export)/, ['operator', 'admin']],
  [/^GET (\/v1\/admin\/|\/metrics$)/, ['viewer', 'operator', 'admin']],
  [/ \/v1\/admin\//, ['operator', 'admin']],
];

/** The roles that may call a route. `nobody` is a caller without credentials. */
export function allowedOn({ method, path }: { method: string; path: string }): string[] {
  const rule = RULES.find(([pattern]) => pattern.test(`${method.toUpperCase()} ${path}`));
  if (!rule) throw new Error(`No rule says who may ${method} ${path}`);
  return rule[1];
}
