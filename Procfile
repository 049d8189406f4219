broker: mendloop broker
daemon: mendloop daemon
worker: mendloop worker
triage: mendloop worker --only-triage
