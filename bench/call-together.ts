const CALLERS = 64;

/** Makes one call for each item, from 64 callers that each wait for their answer. */
export async function callTogether<Item>(items: Item[], call: (item: Item) => Promise<unknown>): Promise<void> {
  const shared = items.values();
  const caller = async (): Promise<void> => {
    for (const item of shared) await call(item);
  };
  await Promise.all(Array.from({ length: CALLERS }, caller));
}
