from relevance_assets.warehouse import database


def test_long_texts_are_stored_in_smaller_batches():
    rows = ({"text": "x" * 100_000} for _ in range(1000))
    assert len(database._next_batch(rows)) == 100
