import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.locations"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("MEMORY_", "LEANGRAPH_")) and not name.startswith("LEANGRAPH_TEST_"):
            monkeypatch.delenv(name)
    for name in ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"):
        monkeypatch.delenv(name, raising=False)
