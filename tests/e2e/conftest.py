"""Fixtures for the tests of every client."""

import os
from contextlib import closing

import pytest

from rig.claude import Claude
from rig.sandbox import Sandbox


def pytest_configure():
    if "E2E_CLIENTS" not in os.environ:
        raise pytest.UsageError("Start these tests with tests/e2e/run, which cuts them off from the network.")


@pytest.fixture
def sandbox(tmp_path_factory):
    # A short name: a socket's path has room for about 100 bytes.
    return Sandbox(tmp_path_factory.mktemp("t"))


@pytest.fixture
def claude(sandbox):
    with closing(Claude(sandbox)) as client:
        yield client
