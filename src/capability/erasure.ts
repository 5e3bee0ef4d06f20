/** Whose data an erasure takes. A subject alone is that subject in every tenant. At least one is set. */
export interface Whose {
  tenant?: string;
  subject?: string;
}

/** How many things were erased, by a plural noun, such as `{ chats: 3 }`. It goes in a receipt, so it names nobody. */
export type Erased = Record<string, number>;

export function belongsTo(whose: Whose, { tenant, subject }: { tenant?: string | null; subject?: string | null }) {
  return (
    (whose.tenant === undefined || whose.tenant === tenant) &&
    (whose.subject === undefined || whose.subject === subject)
  );
}
