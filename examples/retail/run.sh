#!/bin/sh
# The walk-through of docs/pipelines.md. It needs a running server, and `mortise` on the PATH.
set -e
cd "$(dirname "$0")"

for repo in stores purchases returns; do
  mortise create repo $repo
  mortise put file -r $repo@master:/ -f $repo
done
mortise map image retail:1 code

mortise list datum -f purchases-by-town.json
mortise create pipeline -f purchases-by-town.json
mortise get file purchases_by_town@master:/Bristol.txt

mortise create pipeline -f returns-by-town.yaml
mortise list file returns_by_town@master

mortise create pipeline -f net-by-town.yaml
echo '{"item": "rasp", "pence": 1500}' | mortise put file purchases@master:/order-106-store-2.json
mortise get file net_by_town@master:/Bristol.txt
mortise list job -p net_by_town
