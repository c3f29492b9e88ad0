/** What a user or token is allowed to do. */
export const ROLES = ['producer', 'viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/**
 * The roles that each role includes. Producer and viewer do not include each other: one only adds, and the other only
 * reads.
 */
const INCLUDES: Record<Role, readonly Role[]> = {
  producer: ['producer'],
  viewer: ['viewer'],
  operator: ['producer', 'viewer', 'operator'],
  admin: ROLES,
};

/** Whether `role` may do all that `needed` may. */
export function hasRole(role: Role, needed: Role): boolean {
  return INCLUDES[role].includes(needed);
}
