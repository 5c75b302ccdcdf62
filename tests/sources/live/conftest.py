import pytest


@pytest.fixture
def impatient(monkeypatch):
    """Idle hints and stalls come after a fraction of a second."""
    monkeypatch.setattr("sources.wire.presence.STALL_S", 0.4)
