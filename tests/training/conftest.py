import pytest


@pytest.fixture
def quick_pruning(monkeypatch):
    """Few rounds, each on few examples."""
    monkeypatch.setattr("osnrbench.training.taylor.FILTERS_PER_ROUND", 24)
    monkeypatch.setattr("osnrbench.training.taylor.SCORED_EXAMPLES", 4)
    monkeypatch.setattr("osnrbench.training.taylor.STEPS_BETWEEN_ROUNDS", 1)
