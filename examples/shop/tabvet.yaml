# yaml-language-server: $schema=../../docs/tabvet.schema.json
version: 1
tables:
  orders:
    source: orders.csv
    columns:
      order_id: {type: int, not_null: true, unique: true}
      customer_id: {type: int, not_null: true}
      sku: {type: text, not_null: true, regex: 'SKU-\d{5}'}
      status: {type: text, not_null: true, set: [placed, paid, shipped]}
      quantity: {type: int, not_null: true, min: 1}
      price: {type: decimal, scale: 2, not_null: true, min: 0.01, why: refunds have their own table}
      placed_at: {type: datetime, timezone: Europe/Berlin, not_null: true}
      ship_date: {type: date}
    rules:
      - {rule: rows, min: 1}
      - {rule: not_null, column: ship_date, where: "status = 'shipped'"}
      - {rule: assert, name: ships_after_order, condition: "ship_date >= cast(placed_at as date)"}
      - {rule: foreign_key, column: customer_id, references: {table: customers}}
  customers:
    source: customers.csv
    columns:
      customer_id: {type: int, primary_key: true}
      email: {type: text, kind: email, sensitive: true}
      country: {type: text, min_length: 2, max_length: 2}
