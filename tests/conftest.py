from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import Folder


@pytest.fixture
def folder(tmp_path: Path) -> Iterator[Folder]:
    made = Folder(tmp_path)
    yield made
    made.end_jobs()
    assert made.leftovers() == []
