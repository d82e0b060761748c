"""A snowflake of sales whose structure is known, and the tables that it was joined from."""

import random
from datetime import datetime, timedelta

import pyarrow as pa


def products(count=60):
    return [
        {"id": id, "title": f"Item {id * 7 % count}", "brand": f"brand {id % 12}", "maker": f"maker {id % 4}"}
        for id in range(1, count + 1)
    ]


def stores():
    return [{"code": f"S{number}", "city": f"city {number % 7}"} for number in range(21)]


def sales(seed=0, orders=400):
    """`quantity` and `note` are noise, and every small number is some product's id."""
    rng, rows = random.Random(seed), []
    for order in range(orders):
        sold_at = datetime(2024, 1, 1) + timedelta(minutes=rng.randrange(500_000))
        shared = {"order_id": order, "sold_at": sold_at, "month": sold_at.month, "currency": "EUR"}
        for line in range(rng.randint(1, 5)):
            noise = {
                "quantity": rng.randint(1, 9),
                "note": rng.choice(["a", "b", None]),
                "price": rng.random(),
            }
            keys = {"line": line, "item_id": rng.randint(1, 60), "store": f"S{rng.randrange(21)}"}
            rows.append(shared | keys | noise)
    return rows


def joined(rows):
    by_id, by_code = (
        {each.pop("id"): each for each in products()},
        {each.pop("code"): each for each in stores()},
    )
    return [row | by_id[row["item_id"]] | by_code[row["store"]] for row in rows]


def table(rows):
    return pa.Table.from_pylist(rows)
