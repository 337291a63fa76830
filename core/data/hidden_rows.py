"""The rows that a filter or a hand has hidden in an xlsx or ods sheet, which the cells' reader does not report."""

import re
import zipfile
from xml.etree import ElementTree

HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s(?=[^>]*\bhidden=["'](?:1|true))[^>]*?\br=["'](\d+)["']""")
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
MOST_REPEATS = 100_000  # more are the empty rows to the end of the sheet


def hidden_rows(archive: zipfile.ZipFile, sheet: str) -> list[int]:
    """Their positions, from 0."""
    if "content.xml" in archive.namelist():
        return _of_ods(archive, sheet)
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    rows, carried = set[int](), b""
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as stream:
        while chunk := stream.read(2**22):
            rows.update(map(int, HIDDEN_ROW.findall(text) if b"hidden=" in (text := carried + chunk) else ()))
            carried = chunk[-400:]
    return sorted(row - 1 for row in rows)


def _of_ods(archive: zipfile.ZipFile, sheet: str) -> list[int]:
    hidden, row = list[int](), 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{ODS_TABLE}table-row":
                repeats = int(element.get(f"{ODS_TABLE}number-rows-repeated", 1))
                if element.get(f"{ODS_TABLE}visibility", "visible") != "visible" and repeats < MOST_REPEATS:
                    hidden += range(row, row + repeats)
                row += repeats
                element.clear()
            elif element.tag == f"{ODS_TABLE}table":
                if element.get(f"{ODS_TABLE}name") == sheet:
                    return hidden
                hidden, row = [], 0
    return []
