"""Users' files, records and running systems, turned into cases."""

from relevance_assets.sources.datasets import from_records, read, records_of, sources, with_outputs
from relevance_assets.sources.files import locate
from relevance_assets.sources.reading import Loaded
from relevance_assets.sources.records import to_record
from relevance_assets.sources.systems import ask

__all__ = [
    "Loaded",
    "ask",
    "from_records",
    "locate",
    "read",
    "records_of",
    "sources",
    "to_record",
    "with_outputs",
]
