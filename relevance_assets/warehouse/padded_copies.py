"""Turns the published copy of an earlier release back into a warehouse.

Those releases stored each list or map beside a filler, in a list of two, in a table `NAME_padded`.
A view `NAME` takes the filler out, so such a copy reads like any other, but can't be written.
"""

from relevance_assets.warehouse.database import Database

_SUFFIX = "_padded"


def unpad(db: Database) -> None:
    """Does nothing to a copy without padding."""
    padded_tables = db.execute(
        """SELECT table_name, list([column_name, data_type]) FILTER (data_type LIKE '%[]')
        FROM duckdb_columns JOIN duckdb_tables USING (database_name, schema_name, table_name)
        WHERE database_name = current_database() AND schema_name = 'internal'
            AND suffix(table_name, $suffix) GROUP BY table_name""",
        suffix=_SUFFIX,
    ).fetchall()
    db.connection.begin()
    for padded, columns in padded_tables:
        table = padded.removesuffix(_SUFFIX)
        db.execute(f"DROP VIEW internal.{table}")
        db.execute(f"ALTER TABLE internal.{padded} RENAME TO {table}")
        for column, padded_type in columns:
            own_type = padded_type.removesuffix("[]")
            db.execute(
                f"ALTER TABLE internal.{table} ALTER {column} TYPE {own_type} USING {column}[1]"
            )
    db.connection.commit()
    db.execute("CHECKPOINT")
