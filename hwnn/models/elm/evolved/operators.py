"""The steps that the searches are made of."""

import numpy as np
from numpy.random import Generator

from hwnn.models.elm.evolved.fitness import Fitness

MUTANTS = 4  # that a local search tries at once


def nudged(genes: np.ndarray, top: int, rng: Generator) -> np.ndarray:
    """Each row moves by a small or a large step, in a few of its genes or in all."""
    size = np.maximum(rng.choice([0.15, 0.3, 0.6], (len(genes), 1)), 0.7 / top)
    return crossed(
        genes, genes + size * rng.standard_normal(genes.shape), rng.random(len(genes)), rng
    )


def others(count: int, each: int, rng: Generator) -> np.ndarray:
    """[each, count]: for every member, different others."""
    offsets = 1 + rng.random((count - 1, count)).argsort(axis=0)[:each]
    return (np.arange(count) + offsets) % count


def crossed(
    members: np.ndarray, mutants: np.ndarray, rates: np.ndarray, rng: Generator
) -> np.ndarray:
    """Binomial crossover, which always takes at least one gene."""
    taken = rng.random(members.shape) < rates[:, None]
    taken[np.arange(len(members)), rng.integers(members.shape[1], size=len(members))] = True
    return np.where(taken, mutants.clip(-1, 1), members)


def select(
    fitness: Fitness, members: np.ndarray, values: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """Replace, in place, each member that its trial beats."""
    found = fitness(trials)
    won = found < values
    members[won], values[won] = trials[won], found[won]
    return won


def swarm_step(
    places: np.ndarray, speeds: np.ndarray, bests: np.ndarray, leaders: np.ndarray, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The particles' next places and speeds, with Clerc's constriction."""
    own, shared = rng.uniform(0, 2.05, (2, *places.shape))
    speeds = speeds + (own * (bests - places) + shared * (leaders - places))
    speeds = (0.7298 * speeds).clip(-0.5, 0.5)
    return (places + speeds).clip(-1, 1), speeds


def recalled(members: np.ndarray, rng: Generator) -> np.ndarray:
    """A few vectors, each gene of which comes from a random member."""
    genes = members.shape[1]
    return members[rng.integers(len(members), size=(MUTANTS, genes)), np.arange(genes)]


def improvised(members: np.ndarray, rng: Generator) -> np.ndarray:
    """Harmony search's new vectors: recalled genes, now and then retuned or drawn anew."""
    trials = recalled(members, rng)
    chance, noise = rng.random(trials.shape), rng.uniform(-1, 1, trials.shape)
    return np.where(chance < 0.01, noise, trials + (chance > 0.9) * 0.3 * noise).clip(-1, 1)


def keep_best(
    fitness: Fitness, members: np.ndarray, values: np.ndarray, trials: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The population after the trials have displaced its worst."""
    pooled, values = np.vstack([members, trials]), np.append(values, fitness(trials))
    kept = np.argsort(values, kind="stable")[: len(members)]
    return pooled[kept], values[kept]


def switched(vectors: np.ndarray, switches: np.ndarray, rng: Generator) -> np.ndarray:
    """Each vector with one feature switched, three times in four one that was on."""
    on = vectors[:, switches] > 0
    wanted = on == (rng.random((len(vectors), 1)) < 0.75)
    chosen = np.arange(len(vectors)), switches[(rng.random(on.shape) + wanted).argmax(axis=1)]
    vectors = vectors.copy()
    vectors[chosen] = np.where(vectors[chosen] > 0, -1, 1)
    return vectors


def differential_trials(
    members: np.ndarray,
    values: np.ndarray,
    strategies: np.ndarray,
    scale: np.ndarray,
    crossover: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """A trial for each member, by one of differential evolution's four usual strategies."""
    a, b, c, d, e = members[others(len(members), 5, rng)]
    mutants = np.choose(
        strategies[:, None],
        [
            a + scale * (b - c),
            members + scale * (members[values.argmin()] - members + a - b + c - d),
            a + scale * (b - c + d - e),
            members + rng.random((len(members), 1)) * (a - members) + scale * (b - c),
        ],
    )
    return crossed(members, mutants, np.where(strategies == 3, 1, crossover), rng)
