import numpy as np
import pytest

from benchmarks import simulate_drift as simulation
from tests.support.marked_cases import synthetic
from tests.support.scripted_endpoint import Endpoint, Script


def test_a_short_simulation_names_each_cause():
    tallies = simulation.simulate(trials=5, seed=0)
    causes = ("none", "system", "judge", "judge", "both")
    for scenario, cause in zip(simulation.WEEKS, causes, strict=True):
        assert tallies[scenario][f"cause {cause}"] >= 4
    assert tallies["year"]["any"] <= 1
    assert tallies["year of conversations"]["any"] <= 1
    assert "| a drop found within 7 days | 90% or more | 100.0% | met |" in simulation.report(
        tallies, 5
    )


def test_the_simulated_grades_are_spread_like_the_scripted_endpoints():
    endpoint = Endpoint(Script(noise=simulation.NOISE, harsher=0.3))
    scripted = [
        endpoint.score("passage", passage["text"], "model")
        for case in synthetic(2000, churn=simulation.CHURN, drop=0.3, seed=1)
        for passage in case["passages"]
    ]
    world = simulation.World(np.random.default_rng(0), cases=10_000)
    world.change_silently(0.3)
    world.new_epoch()
    simulated = world.outputs(1, drop=0.3).astype(int).ravel()
    assert np.bincount(simulated) / len(simulated) == pytest.approx(
        np.bincount(scripted) / len(scripted), abs=0.015
    )


@pytest.mark.parametrize("new_cases", [False, True])
def test_skipping_the_quietest_days_hides_no_alert(monkeypatch, new_cases):
    class Slipping(simulation.World):
        """Changes of about the size that it takes to raise an alert."""

        def outputs(self, days, churn):
            return super().outputs(days, drop=0.2 if new_cases else 0.12, churn=churn)

        def replays(self, days):
            self.harsher = 0.17
            return super().replays(days)

    monkeypatch.setattr(simulation, "World", Slipping)
    screened, full = (
        [
            simulation.quiet_year(np.random.default_rng(seed), new_cases, days=1, screen=screen)
            for seed in range(20)
        ]
        for screen in (simulation.SCREEN, 0)
    )
    assert screened == full
    for alert in ("canary", "system passage_score"):
        assert 0 < sum(alert in found for found in full) < 20
