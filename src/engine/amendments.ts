/** What a journal notes, beside its entries, once its code has changed. Most have none. */
export interface Amendments {
  /** By key: a new `askedAfter`, or null for an entry that is set aside, which a replay need not ask for. */
  moved?: [key: string, askedAfter: number | null][];
  /** Keys whose record answers a question that is no longer asked. Their calls are made again, under new keys. */
  replaced?: string[];
  /** What `changed()` answered. */
  changes?: [id: string, answer: boolean][];
}

export function amend(before: Amendments | undefined, change: Amendments): Amendments {
  return {
    moved: [...new Map([...(before?.moved ?? []), ...(change.moved ?? [])])],
    replaced: [...new Set([...(before?.replaced ?? []), ...(change.replaced ?? [])])],
    changes: [...new Map([...(before?.changes ?? []), ...(change.changes ?? [])])],
  };
}

export function setAside(entries: { key: string }[]): Amendments {
  return { moved: entries.map(({ key }) => [key, null]) };
}
