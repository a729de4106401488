export interface PostgresOptions {
  /** The size of the pool. Default 10. One more connection holds the lease. */
  connections?: number;
  /** How long a process may be silent before others take its sessions. Default 12 seconds; at least 3. */
  leaseMs?: number;
  /** How long a journal waits for a database that is away before its run stops. Default 30 seconds. */
  outageMs?: number;
}
