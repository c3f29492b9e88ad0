import { createSignal } from '../../ui/signal.ts';

/** The URL of the Retries page as the user last saw it, so that the back link on an entry's page keeps the filters. */
export const lastView = createSignal('#/');
