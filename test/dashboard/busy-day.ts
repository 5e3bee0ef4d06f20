const HOUR = 3_600_000;
const QUESTIONS = [
  ["Where is my order?", "Where is order 1043?"],
  ["Returns policy", "What is your returns policy?"],
  ["Delivery to a new address", "Has order 1101 left yet?"],
];

/** A day of orders and chats, made by turning the Worker's clock back. */
export async function liveThroughADay(shop) {
  let order = 1000;
  for (let hour = 23; hour >= 0; hour--) {
    await shop.outside({ skew: -hour * HOUR });
    const load = Math.round(4 + 2.5 * Math.sin(hour / 3.5) + Math.random() * 2);
    const work = Array.from({ length: load }, (_, index) => {
      const carrier = [0, 1, 7].includes(hour) && index % 3 === 0 ? "dhl" : "ups";
      const [title, text] = QUESTIONS[index % QUESTIONS.length];
      const broken = hour % 11 === 2 && index === 1 ? "The supplier's feed has no sku column" : undefined;
      return [
        shop.finish("fulfil-order", { orderId: String(order++), carrier }, { tags: [index % 2 ? "eu" : "us", "web"] }),
        index % 2 && shop.finish("sync-inventory", { broken }, { concurrencyKey: `supplier-${index}` }),
        index % 3 < 2 && shop.chat([text], { title, owner: `customer-${4000 + ((order * 37) % 900)}` }),
      ];
    });
    await Promise.all(work.flat());
  }
  await fetch(`${shop.runtime.url}/cdn-cgi/local/scheduled`);
  await shop.post("/queues/sync-inventory/pause");
  for (const concurrencyKey of ["northfell", "northfell", "tarn"])
    await shop.trigger("sync-inventory", {}, { concurrencyKey });
}
