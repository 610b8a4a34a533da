"""Spares each test the setting up of stores. The real code makes them, once in each process."""

import shutil
from pathlib import Path

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log.sqlite import sqlite_event_log
from dagster._core.storage.runs.sqlite import sqlite_run_storage

from relevance_assets.warehouse import database
from relevance_assets.warehouse.warehouse import Warehouse

BLOCK_SIZE = 16_384  # DuckDB's least. With its default, a warehouse of three cases takes 9 MB


def tune_duckdb_for_few_rows(monkeypatch):
    monkeypatch.setattr(database, "THREADS", 1)
    database._engine().execute(f"SET threads = 1; SET default_block_size = {BLOCK_SIZE}")


def copy_empty_stores(monkeypatch, originals):
    """A store still appears only when the product asks for it, and a damaged one is left to it."""
    create, from_config = Warehouse._create, dg.DagsterInstance.from_config
    warehouse, history = Warehouse(originals), originals / "history"

    def create_warehouse(store, copy):
        if copy or any(store.folder.glob("*.duckdb*")):
            create(store, copy)
        else:
            shutil.copyfile(warehouse.path, store.path)

    def open_home(home, *more):
        own = Path(home, "history")
        if Path(home).name != "dagster" or own.exists():
            return from_config(home, *more)
        if history.exists():
            shutil.copytree(history, own)
            return from_config(home, *more)
        instance = from_config(home, *more)
        shutil.copytree(own, history)
        return instance

    if not warehouse.path.exists():
        with warehouse.open():
            pass
    monkeypatch.setattr(Warehouse, "_create", create_warehouse)
    monkeypatch.setattr(dg.DagsterInstance, "from_config", staticmethod(open_home))


def keep_dagsters_engines(monkeypatch):
    """It makes one for each query, and so compiles each anew. They hold no connection."""
    engines = {}

    def engine_for(url, **options):
        if url not in engines:
            engines[url] = sqlalchemy.create_engine(url, **options)
        return engines[url]

    for storage in (sqlite_event_log, sqlite_run_storage):
        monkeypatch.setattr(storage, "create_engine", engine_for)
