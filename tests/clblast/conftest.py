import pytest
from clblast_calls import Queue


@pytest.fixture(scope="session")
def queue():
    return Queue()
