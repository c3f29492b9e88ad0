import { createSignal } from '../../ui/signal.ts';

/** The link to the Retries page as it was last seen, so that the way back from an entry keeps its filters. */
export const lastView = createSignal('#/');
