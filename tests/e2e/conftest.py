"""Fixtures for the tests of every client."""

import os

import pytest

from rig.sandbox import Sandbox


def pytest_configure():
    if "E2E_CLIENTS" not in os.environ:
        raise pytest.UsageError("Start these tests with tests/e2e/run, which cuts them off from the network.")


@pytest.fixture
def sandbox(tmp_path_factory):
    # A short name: a socket's path has room for about 100 bytes.
    return Sandbox(tmp_path_factory.mktemp("t"))
