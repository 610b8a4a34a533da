"""Files that commit ad47e14 read rightly give the same cases, and so the same request keys."""

import json

from tests.compatibility import internals
from tests.compatibility.support import read_json, unpack

# The files whose tags held a tool's own fields, or those of an object. All else in them was right.
WRONG_TAGS = {54, 56, 61, 63, 65, 80, 81, 83, 84, 90, 91, 103, 104, 105, 106, 108, 109, 170}
WRONG_TAGS |= {*range(119, 124), *range(128, 132)}
IDS_AS_PASSAGES = {114}  # file names were judged as if they were the passages' texts


def test_files_give_the_cases_that_they_gave(tmp_path):
    files = read_json(unpack(tmp_path, "ad47e14") / "readings.json")
    assert len(files) == 195
    for number, old in enumerate(files):
        found = internals.read_cases(tmp_path / "files" / str(number), old["settings"])
        found, where = json.loads(json.dumps(found)), f"files/{number}, {old['test']}"
        if number in WRONG_TAGS:
            for today, before in zip(found, old["cases"], strict=True):
                assert today.pop("tags", {}).items() <= before.pop("tags", {}).items(), where
        for today in found:
            for field in ("evidence_texts", "time"):  # left unread then, and in no request
                today.pop(field, None)
        if number in IDS_AS_PASSAGES:
            del old["cases"][0]["passages"]
        assert found == old["cases"], where
