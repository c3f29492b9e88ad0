/** What a user or token is allowed to do. */
export const ROLES = ['producer', 'worker', 'viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/**
 * The roles that each role includes. Producer, worker and viewer do not include each other: one only adds, one only
 * works pull queues, and one only reads. An operator is no worker, because a claim gives out whole payloads and is not
 * audited.
 */
const INCLUDES: Record<Role, readonly Role[]> = {
  producer: ['producer'],
  worker: ['worker'],
  viewer: ['viewer'],
  operator: ['producer', 'viewer', 'operator'],
  admin: ROLES,
};

/** Whether `role` may do all that `needed` may. */
export function hasRole(role: Role, needed: Role): boolean {
  return INCLUDES[role].includes(needed);
}
