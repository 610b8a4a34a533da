import io
import json
import os
from collections import Counter
from contextlib import closing

import pandas as pd
import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from relevance_assets.domain.errors import RelevanceError
from relevance_assets.generation import documents, formats
from relevance_assets.generation.corpus import LONGEST, Corpus
from relevance_assets.generation.documents import Document, LeftOut


def pdf(*lines, password=None):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(600, 800)

    def named(**fields):
        return DictionaryObject({NameObject(f"/{key}"): one for key, one in fields.items()})

    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F=font))
    content = ContentStream(None, writer)
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    content.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {shown} ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def read(path, left_out=None):
    return list(documents.read(path, lambda _: False, left_out or LeftOut(), lambda *_: None))


def test_a_folder_gives_its_documents_and_names_those_that_have_no_text(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_PAGES", 1)
    good = {"a/b.MD": b"---\ntitle: 'Fees'\n---\nText.", "c.pdf": pdf("Refunds", "take a week.")}
    bad = {
        "empty.txt": b" \n",
        "latin.txt": "Gebühr".encode("latin-1"),
        "scan.pdf": pdf(),
        "locked.pdf": pdf("Secret", password="key"),
        "cut.pdf": pdf("Cut")[:200],
        "menu.html": b"<nav>Home</nav>",
        "huge.txt": b"a" * (formats.MAX_TEXT_BYTES + 1),
    }
    others = {".git/x.md": b"Text.", ".hidden.md": b"Text.", "a.png": b"", "a/b.png": b""}
    for name, content in (good | bad | others).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe.txt")
    (tmp_path / "gone.md").symlink_to("nowhere")
    found = read(tmp_path, left_out := LeftOut())
    assert [(one.source, one.title, one.text.split()) for one in found] == [
        ("a/b.MD", "Fees", ["Text."]),
        ("c.pdf", "Refunds", ["Refunds", "take", "a", "week."]),
    ]
    assert left_out.passed_over.keys() == {*bad, "pipe.txt", "gone.md"}
    assert left_out.unsupported == {".png": 2}


def test_a_page_is_its_visible_text_in_its_own_encoding(tmp_path):
    page = """<meta charset="iso-8859-1"><title>Fees</title><style>p {}</style><nav>Home</nav>
        <div role="navigation">Up</div><!-- note --><script>var a;</script><p hidden>Old</p>
        <p>Die <b>Geb</b>ühr
        ist 5&nbsp;&euro;.<table><tr><td>Tag</td><td>9</td></tr></table>"""
    (tmp_path / "a.html").write_bytes(page.encode("latin-1") + b"<i>" * 5000)
    assert read(tmp_path / "a.html")[0].text == "Fees\n\nDie Gebühr ist 5 €.\n\nTag 9"


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
def test_chunks_are_read_with_the_document_that_they_are_from(tmp_path, suffix):
    rows = pd.DataFrame({"source": ["a.pdf", "b.pdf", "c"], "page_content": ["One.", "Two.", ""]})
    path = tmp_path / f"chunks.{suffix}"
    if suffix.startswith("json"):
        rows.to_json(path, orient="records", lines=suffix == "jsonl")
    else:
        getattr(rows, f"to_{suffix}")(path, index=False)
    assert read(path) == [Document("a.pdf", "", "One."), Document("b.pdf", "", "Two.")]


def test_commas_in_the_texts_do_not_hide_a_tables_delimiter(tmp_path):
    (tmp_path / "c.csv").write_text("source;text\na;One, two, three.\n")
    assert read(tmp_path / "c.csv") == [Document("a", "", "One, two, three.")]


def test_a_chunk_may_name_its_document_in_its_metadata(tmp_path):
    chunk = {"id": 1, "text": "One.", "metadata": {"source": "a.pdf", "title": "Fees"}}
    (tmp_path / "c.jsonl").write_text(json.dumps(chunk))
    assert read(tmp_path / "c.jsonl") == [Document("a.pdf", "Fees", "One.")]


@pytest.mark.parametrize("line", ['{"words": "One."}', '{"text": ["One."]}', "{"])
def test_a_bad_chunk_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "c.jsonl").write_text('{"text": "Fine."}\n' + line)
    with pytest.raises(RelevanceError, match=r"c\.jsonl.* line 2"):
        read(tmp_path / "c.jsonl")


def drawn(given, most, seed=0):
    with closing(Corpus(seed)) as corpus:
        corpus.add(given)
        return corpus.drawn(most)


def test_every_document_gives_a_passage_before_any_gives_two_in_whatever_order_they_come():
    def document(name, sentences):
        return Document(name, "", " ".join(f"{name} has rule {n} too." for n in range(sentences)))

    given = [document("Long", 900), *(document(f"Short{n}", 150) for n in range(5))]
    assert set(Counter(one.source for one in drawn(given, 12)).values()) == {2}
    assert drawn(given[::-1], 12)[:7] == drawn(given, 7) != drawn(given, 7, seed=1)


def test_a_text_with_no_stops_or_spaces_is_cut_too():
    text = "".join(chr(0x4E00 + n) for n in range(3 * LONGEST))
    assert "".join(sorted(one.text for one in drawn([Document("a", "", text)], 9))) == text
