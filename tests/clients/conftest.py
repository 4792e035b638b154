"""These tests run real agent clients, so only `tests/run --hosts` collects them."""

import os

import pytest
from clients.harness import Machine
from clients.mock_model import MockModel

collect_ignore_glob = [] if os.environ.get("AGENT_CLIENTS") else ["test_*.py"]


@pytest.fixture
def machine(tmp_path, home):
    with MockModel() as model:
        yield Machine(tmp_path, home, model)
