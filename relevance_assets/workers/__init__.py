"""Judging on other machines, for a project that has `[workers]`.

A run puts its orders in the ledger's database as a round (`dispatch.py`). Each worker sends one
shard of them (`shard.py`), and writes only to that database. `defs/sharding.py` starts the shards.
"""
