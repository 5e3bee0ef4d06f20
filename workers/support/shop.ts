// The example shop's made-up data.

const ORDERS = [
  { orderId: "1042", item: "Trail lantern", total: 48, status: "delivered" },
  { orderId: "1043", item: "Two-person tent", total: 220, status: "on its way" },
  { orderId: "1044", item: "Wool socks", total: 16, status: "delivered" },
];

const ARTICLES = [
  {
    title: "Returns",
    about: /return|refund/i,
    text: "Unused items can be returned within 60 days, with free postage.",
  },
  {
    title: "Shipping",
    about: /ship|deliver|post/i,
    text: "Orders leave within a day, and take 3 to 5 days to arrive.",
  },
  {
    title: "Warranty",
    about: /warrant|broke|repair/i,
    text: "Tents and lanterns are repaired or replaced for two years.",
  },
];

export function findOrder(id: string) {
  const order = ORDERS.find((candidate) => candidate.orderId === id.replace(/\D/g, ""));
  if (order) return order;
  throw new Error(`There is no such order. The example orders are ${ORDERS.map((known) => known.orderId).join(", ")}.`);
}

export function searchArticles(topic: string) {
  return ARTICLES.filter(({ about }) => about.test(topic)).map(({ title, text }) => ({ title, text }));
}
