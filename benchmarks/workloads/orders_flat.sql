-- Eleven columns of the orders and their products.
SELECT
  strftime(sold_at, '%Y-%m') AS month, hour(sold_at) AS hour, shop, region, product, brand, category,
  price, quantity, payment, returned::INT AS returned
FROM 'orders.parquet' JOIN 'products.parquet' USING (product)
