/** What a receipt says: one attempt of one job, under one lease. */
export interface Receipt {
  readonly id: number;
  readonly token: number;
  readonly attempt: number;
  /** Whether the attempt is a breaker's probe that uses no retry if the receiver is still down. */
  readonly keepsRetries: boolean;
}
