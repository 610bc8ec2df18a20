"""Sums one store's purchases, less its returns."""
import json
import os
from pathlib import Path


def total(name):
    return sum(json.loads(path.read_text())["pence"] for path in Path("/pfs", name).glob("*.json"))


store = os.environ.get("PACH_DATUM_purchases_GROUP_BY") or os.environ["PACH_DATUM_returns_GROUP_BY"]
Path(f"/pfs/out/{store}.txt").write_text(f"{total('purchases') - total('returns')}\n")
