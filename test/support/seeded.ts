/** The settings of a property test. The seed is fixed so that a run can be repeated; `TEST_SEED` tries another. */
export function seeded(numRuns = 300) {
  return { seed: Number(process.env.TEST_SEED ?? 1), numRuns };
}
