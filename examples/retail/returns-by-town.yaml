pipeline: { name: returns_by_town }
description: Each return, with stores that have none and returns that have no store
input:
  join:
    - pfs: { repo: stores, glob: /store-(*).json, join_on: $1, outer_join: true }
    - pfs: { repo: returns, name: orders, glob: /*-store-(*).json, join_on: $1, outer_join: true }
transform:
  image: retail:1
  cmd: [python3, orders_by_town.py]
