export { TestClock } from './test-clock.ts';
export { createTestReprise, type TestOptions, type TestReprise } from './test-reprise.ts';
