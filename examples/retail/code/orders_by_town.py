"""Writes one line about a store and an order to the file of the store's town. An outer join may lack either."""
import json
import os


def load(name):
    if name not in os.environ:
        return None
    with open(os.environ[name]) as file:
        return json.load(file)


store = load("stores") or {"name": "An unknown store", "town": "unknown"}
order = load("orders")
what = f"{order['item']}, {order['pence']}p" if order else "none"

# Several datums write to one town's file, and the server joins their lines.
with open(f"/pfs/out/{store['town']}.txt", "w") as out:
    print(f"{store['name']}: {what}", file=out)
