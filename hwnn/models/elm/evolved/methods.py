"""The searches. Each spends a `Fitness`'s budget, and leaves its best vector there."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.optimize import differential_evolution

from hwnn.models.elm.evolved.fitness import Fitness

Search = Callable[[Fitness, np.ndarray, Generator], None]  # the array is the first population
MUTANTS = 4  # that a local search tries at once


def random_search(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """The control: the best of independent draws."""
    fitness(first)
    while fitness.left:
        fitness(rng.uniform(-1, 1, first.shape))


def differential(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """E-ELM. SciPy redraws a gene that leaves its bounds; wider ones leave it to be clamped."""
    differential_evolution(
        lambda columns: fitness(columns.T),
        [(-2, 2)] * fitness.size,
        strategy="currenttobest1bin",
        maxiter=(fitness.left - 1) // len(first),
        mutation=(0.4, 0.9),
        recombination=0.5,
        init=first,
        tol=0,
        atol=-1,  # never converged
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=rng,
    )


def self_adaptive(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """SaE-ELM: four DE strategies, each used as often as it succeeds, at its own rate."""
    members, values, count = first.copy(), fitness(first), len(first)
    wins, tries, rates = np.ones(4), np.ones(4), np.full(4, 0.5)
    while fitness.left:
        odds = wins / tries + 0.01
        strategies = rng.choice(4, count, p=odds / odds.sum())
        scale = rng.normal(0.5, 0.3, (count, 1))
        crossover = rng.normal(rates[strategies], 0.1).clip(0, 1)
        a, b, c, d, e = members[_others(count, 5, rng)]
        mutants = np.choose(
            strategies[:, None],
            [
                a + scale * (b - c),
                members + scale * (members[values.argmin()] - members + a - b + c - d),
                a + scale * (b - c + d - e),
                members + rng.random((count, 1)) * (a - members) + scale * (b - c),
            ],
        )
        trials = _crossed(members, mutants, np.where(strategies == 3, 1, crossover), rng)
        won = _select(fitness, members, values, trials)
        wins = 0.9 * wins + np.bincount(strategies[won], minlength=4)
        tries = 0.9 * tries + np.bincount(strategies, minlength=4) + 1e-9
        for strategy in np.unique(strategies[won]):
            good = np.median(crossover[won & (strategies == strategy)])
            rates[strategy] += 0.1 * (good - rates[strategy])


def particle_swarm(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """PSO-ELM, with Clerc's constriction and one best for the whole swarm."""
    places, bests, values = first, first.copy(), fitness(first)
    speeds = np.zeros_like(first)
    while fitness.left:
        own, shared = rng.uniform(0, 2.05, (2, *first.shape))
        speeds += own * (bests - places) + shared * (bests[values.argmin()] - places)
        speeds = (0.7298 * speeds).clip(-0.5, 0.5)
        places = (places + speeds).clip(-1, 1)
        _select(fitness, bests, values, places)


def harmony(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """HS-ELM: each gene is recalled from a random member, now and then retuned or drawn anew."""
    members, values = first, fitness(first)
    shape = MUTANTS, fitness.size
    while fitness.left:
        trials = members[rng.integers(len(members), size=shape), np.arange(fitness.size)]
        chance, noise = rng.random(shape), rng.uniform(-1, 1, shape)
        trials = np.where(chance < 0.01, noise, trials + (chance > 0.9) * 0.3 * noise).clip(-1, 1)
        members, values = np.vstack([members, trials]), np.append(values, fitness(trials))
        kept = np.argsort(values, kind="stable")[: len(first)]
        members, values = members[kept], values[kept]


def memetic(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """M-ELM: a generation of JADE, then simulated annealing from its best member."""
    members, values, count = first.copy(), fitness(first), len(first)
    archive, usual_scale, usual_rate = first[:0], 0.5, 0.5
    while fitness.left:
        scale = np.abs(usual_scale + 0.1 * rng.standard_cauchy((count, 1))).clip(0.01, 1)
        crossover = rng.normal(usual_rate, 0.1, count).clip(0, 1)
        leaders = members[rng.choice(np.argsort(values)[: max(2, count // 10)], count)]
        other = members[_others(count, 1, rng)[0]]
        past = rng.choice(np.vstack([members, archive]), count)
        parents, mutants = members.copy(), members + scale * (leaders - members + other - past)
        won = _select(fitness, members, values, _crossed(members, mutants, crossover, rng))
        if won.any():
            archive = rng.permutation(np.vstack([archive, parents[won]]))[:count]
            usual_scale += 0.1 * (np.square(scale[won]).sum() / scale[won].sum() - usual_scale)
            usual_rate += 0.1 * (crossover[won].mean() - usual_rate)
        best = values.argmin()
        members[best], values[best] = _annealed(fitness, members[best], values[best], count, rng)


def neuronwise(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """Change one neuron at a time, and keep the change if it helps."""
    fitness(first)
    places = fitness.genome.places
    while fitness.left:
        trials = np.tile(fitness.best, (MUTANTS, 1))
        genes = np.arange(MUTANTS)[:, None], places[rng.integers(len(places), size=MUTANTS)]
        trials[genes] = _nudged(trials[genes], fitness.genome.top, rng)
        start, before = fitness.best, fitness.lowest
        won = fitness(trials) < before
        if won.sum() > 1:  # changes to different neurons often add up
            fitness((start + (trials[won] - start).sum(axis=0)).clip(-1, 1)[None])


def _nudged(genes: np.ndarray, top: int, rng: Generator) -> np.ndarray:
    """Each row moves by a small or a large step, in a few of its genes or in all."""
    size = np.maximum(rng.choice([0.15, 0.3, 0.6], (len(genes), 1)), 0.7 / top)
    return _crossed(
        genes, genes + size * rng.standard_normal(genes.shape), rng.random(len(genes)), rng
    )


def _annealed(
    fitness: Fitness, start: np.ndarray, value: float, evaluations: int, rng: Generator
) -> tuple[np.ndarray, float]:
    """The best point of a short walk, each step of which moves one run of neighbouring genes."""
    best = here = start, value
    run = np.arange(fitness.genome.places.shape[1])
    for _ in range(max(1, evaluations // MUTANTS)):
        trials = np.tile(here[0], (MUTANTS, 1))
        starts = rng.integers(fitness.size, size=(MUTANTS, 1))
        genes = np.arange(MUTANTS)[:, None], (starts + run) % fitness.size
        trials[genes] = _nudged(trials[genes], fitness.genome.top, rng)
        values = fitness(trials)
        heat = 0.002 * value * fitness.left / fitness.budget
        if values.min() <= here[1] + heat * rng.exponential():
            here = trials[values.argmin()], values.min()
            best = min(best, here, key=lambda point: point[1])
    return best


def _others(count: int, each: int, rng: Generator) -> np.ndarray:
    """[each, count]: for every member, different others."""
    offsets = 1 + rng.random((count - 1, count)).argsort(axis=0)[:each]
    return (np.arange(count) + offsets) % count


def _crossed(
    members: np.ndarray, mutants: np.ndarray, rates: np.ndarray, rng: Generator
) -> np.ndarray:
    """Binomial crossover, which always takes at least one gene."""
    taken = rng.random(members.shape) < rates[:, None]
    taken[np.arange(len(members)), rng.integers(members.shape[1], size=len(members))] = True
    return np.where(taken, mutants.clip(-1, 1), members)


def _select(
    fitness: Fitness, members: np.ndarray, values: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """Replace, in place, each member that its trial beats."""
    found = fitness(trials)
    won = found < values
    members[won], values[won] = trials[won], found[won]
    return won


METHODS: dict[str, Search] = {
    "neuronwise": neuronwise,
    "de": differential,
    "sade": self_adaptive,
    "pso": particle_swarm,
    "harmony": harmony,
    "memetic": memetic,
    "random": random_search,
}
