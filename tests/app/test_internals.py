"""What we use of Streamlit's and Starlette's insides is still there. The browser tests show that it works."""

import inspect
import re

from starlette.formparsers import MultiPartParser
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import ScriptRunContext

from core.present.charts import COLOURS
from pages.session.internals import theme_colours
from tests.helpers import ROOT


def test_an_upload_can_be_released():
    assert {"uploaded_file_mgr", "session_id"} <= set(inspect.signature(ScriptRunContext).parameters)
    assert list(inspect.signature(MemoryUploadedFileManager.remove_file).parameters) == [
        "self",
        "session_id",
        "file_id",
    ]


def test_the_size_at_which_uploads_go_to_disk_is_still_read():
    assert "self.spool_max_size" in inspect.getsource(MultiPartParser)


def test_the_theme_has_a_placeholder_for_each_colour():
    assert all(colour.startswith("#0000") for colour in theme_colours()[: len(COLOURS)])


def test_no_other_file_reaches_inside():
    inside = re.compile(r"streamlit\.\w|st\.(runtime|delta_generator)|formparsers")
    assert [
        path.name for path in (ROOT / "pages").rglob("*.py") if inside.search(path.read_text(encoding="utf-8"))
    ] == ["internals.py"]
