"""Random recordings, whose plans are verified, and run against NumPy's calls."""

import random
from collections import Counter

import pytest
from support.plans import PRICES, assert_runs_as_numpy_did, plan
from support.recordings import random_script

from ufuncs._engine.planning.work import Arithmetic

# Under the second nothing is worth storing, and under the third nothing is worth computing twice.
ALL_PRICES = [
    PRICES,
    PRICES._replace(starting_a_job=1e9, most_rereading=99),
    PRICES._replace(arithmetic=Arithmetic(99, 99, 99)),
]


def check(seed):
    rng, script = random.Random(seed), random_script(seed)
    phases = plan(
        script,
        rng.choice(ALL_PRICES),
        most_operands=rng.choice([2, 5, 32, 32, 32]),
        most_pieces=rng.choice([1, 4, 16, 16]),
        least_piece=rng.choice([1, 1, 8]),
        spare_bytes=rng.choice([0, 1 << 20]),
    )
    assert_runs_as_numpy_did(script, phases, seed)
    return phases


def features_of(phase):
    yield phase.reason
    yield "takes over" if phase.taken_over else ""
    yield "has several jobs" if len(phase.jobs) > 1 else ""
    for job in phase.jobs:
        calls = [call for call, _ in job.kernel.computed]
        yield "computes twice" if len(set(calls)) < len(calls) else ""
        yield "looks up" if job.kernel.tables and len(calls) > 1 else ""
        yield "reduces" if calls[0].typing.reduction and len(calls) > 1 else ""


def test_random_recordings():
    seen = Counter()
    for seed in range(600):
        try:
            seen.update(feature for phase in check(seed) for feature in features_of(phase))
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    # The generator must keep reaching each feature, and each of the four reasons.
    assert len([feature for feature, count in seen.items() if feature and count >= 5]) == 9, seen


@pytest.mark.slow
@pytest.mark.parametrize("start", range(1000, 41_000, 2000))
def test_many_random_recordings(start):
    for seed in range(start, start + 2000):
        check(seed)
