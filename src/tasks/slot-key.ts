/** A run's concurrency key as a queue knows it. Keys are trimmed, so a leading space keeps a tenant's from any other. */
export function slotKey(tenant: string | undefined, key = ""): string {
  return tenant === undefined ? key : ` ${JSON.stringify({ tenant, key })}`;
}

export function readSlotKey(stored: string): { tenant?: string; key: string } {
  return stored.startsWith(' {"tenant":') ? JSON.parse(stored) : { key: stored };
}
