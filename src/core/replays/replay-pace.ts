import { z } from 'zod';
import { LIMITS } from '../limits.ts';

/** The entries that a bulk replay sends in a second. */
export const rateSchema = z.number().min(0.001).max(100_000);

/** The entries that a bulk replay sends first. */
export const canarySchema = z.int().min(0).max(LIMITS.matching);
