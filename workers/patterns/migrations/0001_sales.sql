-- Made-up data for sql-chat.ts.
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price INTEGER NOT NULL);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  product_id INTEGER NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL,
  status TEXT NOT NULL,
  placed_on TEXT NOT NULL
);
-- What the schema cannot say.
CREATE VIRTUAL TABLE notes USING fts5(title, body, tokenize = porter);

INSERT INTO products VALUES (1, 'Trail lantern', 4800), (2, 'Two-person tent', 22000), (3, 'Wool socks', 1600);
INSERT INTO orders VALUES
  (1, 1, 2, 'P', '2026-10-03'),
  (2, 2, 1, 'P', '2026-10-19'),
  (3, 3, 5, 'P', '2026-11-02'),
  (4, 2, 1, 'R', '2026-11-11'),
  (5, 1, 1, 'P', '2026-11-27');
INSERT INTO notes VALUES
  ('Revenue', 'Revenue, or sales, sums quantity times price over paid orders, whose status is P. Prices are in cents.'),
  ('Refunds', 'A refunded or returned order has status R. Its whole amount was paid back.'),
  ('Quarters', 'Our financial year starts on 1 October, so its first quarter runs from October to December.');
