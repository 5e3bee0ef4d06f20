/** The two made-up companies that buy this product. Each is a tenant. */
export const COMPANIES = { alpine: "Alpine Outfitters", harbor: "Harbor Supply" };

export type Company = keyof typeof COMPANIES;

/** A refund of more dollars than this is for one of the company's managers to approve. */
export const REFUND_LIMIT = 100;

export function companyOf(id: string | null | undefined): Company {
  const typed = id?.trim().toLowerCase() || "alpine";
  if (Object.hasOwn(COMPANIES, typed)) return typed as Company;
  throw new Error(`There is no such company. The example companies are ${Object.keys(COMPANIES).join(" and ")}.`);
}
