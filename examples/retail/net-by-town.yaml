# Two steps: group each store's orders, then join the totals to the stores.
pipeline: { name: net_by_store }
description: Purchases less returns, for each store
input:
  group:
    - pfs: { repo: purchases, glob: /*-store-(*).json, group_by: $1 }
    - pfs: { repo: returns, glob: /*-store-(*).json, group_by: $1 }
transform:
  image: retail:1
  cmd: [python3, net_by_store.py]
---
pipeline: { name: net_by_town }
description: Each store's total, under its town
input:
  join:
    - pfs: { repo: stores, glob: /store-(*).json, join_on: $1 }
    - pfs: { repo: net_by_store, name: net, glob: /(*).txt, join_on: $1 }
transform:
  cmd: [python3]
  stdin:
    - import json, os
    - store = json.load(open(os.environ["stores"]))
    - pence = int(open(os.environ["net"]).read())
    - print(store["name"], f"{pence}p", file=open(f"/pfs/out/{store['town']}.txt", "w"), flush=True)
