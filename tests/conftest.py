import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import CLIENTS_FOLDERS

pytest_plugins = ["tests.support.locations"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    """No test may read the developer's conversations, or write to their ~/.leangraph."""
    patch, home = pytest.MonkeyPatch(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(home.cleanup)
    config.add_cleanup(patch.undo)
    # The embedding model and the browser stay where they were downloaded.
    caches = {"XDG_CACHE_HOME": ".cache"}
    if sys.platform == "darwin":
        caches["PLAYWRIGHT_BROWSERS_PATH"] = "Library/Caches/ms-playwright"
    for name, default in caches.items():
        patch.setenv(name, os.environ.get(name) or str(Path.home() / default))
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, home.name)
    for name in CLIENTS_FOLDERS:
        patch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("MEMORY_", "LEANGRAPH_")) and not name.startswith("LEANGRAPH_TEST_"):
            monkeypatch.delenv(name)
    for name in ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"):
        monkeypatch.delenv(name, raising=False)


def pytest_collection_finish():
    # The frameworks' modules are a million objects, which every full collection would visit.
    gc.freeze()
