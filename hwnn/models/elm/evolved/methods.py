"""The searches. Each spends a `Fitness`'s budget, and leaves its best vector there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import differential_evolution

from hwnn.models.elm.evolved.fitness import Fitness
from hwnn.models.elm.evolved.operators import (
    MUTANTS,
    crossed,
    differential_trials,
    improvised,
    keep_best,
    nudged,
    others,
    recalled,
    select,
    swarm_step,
    switched,
)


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
        trials = differential_trials(members, values, strategies, scale, crossover, rng)
        won = select(fitness, members, values, trials)
        wins = 0.9 * wins + np.bincount(strategies[won], minlength=4)
        tries = 0.9 * tries + np.bincount(strategies, minlength=4) + 1e-9
        for strategy in np.unique(strategies[won]):
            good = np.median(crossover[won & (strategies == strategy)])
            rates[strategy] += 0.1 * (good - rates[strategy])


def particle_swarm(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """PSO-ELM, with one best for the whole swarm."""
    places, bests, values = first, first.copy(), fitness(first)
    speeds = np.zeros_like(first)
    while fitness.left:
        places, speeds = swarm_step(places, speeds, bests, bests[values.argmin()], rng)
        select(fitness, bests, values, places)


def harmony(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """HS-ELM: each gene is recalled from a random member, now and then retuned or drawn anew."""
    members, values = first, fitness(first)
    while fitness.left:
        members, values = keep_best(fitness, members, values, improvised(members, rng))


def memetic(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """M-ELM: a generation of JADE, then simulated annealing from its best member."""
    members, values, count = first.copy(), fitness(first), len(first)
    archive, usual_scale, usual_rate = first[:0], 0.5, 0.5
    while fitness.left:
        scale = np.abs(usual_scale + 0.1 * rng.standard_cauchy((count, 1))).clip(0.01, 1)
        crossover = rng.normal(usual_rate, 0.1, count).clip(0, 1)
        leaders = members[rng.choice(np.argsort(values)[: max(2, count // 10)], count)]
        other = members[others(count, 1, rng)[0]]
        past = rng.choice(np.vstack([members, archive]), count)
        parents, mutants = members.copy(), members + scale * (leaders - members + other - past)
        won = select(fitness, members, values, crossed(members, mutants, crossover, rng))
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
        trials[genes] = nudged(trials[genes], fitness.genome.top, rng)
        start, before = fitness.best, fitness.lowest
        won = fitness(trials) < before
        if won.sum() > 1:  # changes to different neurons often add up
            fitness((start + (trials[won] - start).sum(axis=0)).clip(-1, 1)[None])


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
        trials[genes] = nudged(trials[genes], fitness.genome.top, rng)
        values = fitness(trials)
        heat = 0.002 * value * fitness.left / fitness.budget
        if values.min() <= here[1] + heat * rng.exponential():
            here = trials[values.argmin()], values.min()
            best = min(best, here, key=lambda point: point[1])
    return best


def group_search(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """GSO-ELM: the producer scans, scroungers move towards it, and a fifth range at random.

    A member that would cross a bound stops at it.
    """
    members, values = first.copy(), fitness(first)
    while fitness.left:
        producer = values.argmin()
        trials = members + rng.random(members.shape) * (members[producer] - members)
        rangers = rng.random(len(members)) < 0.2
        trials[rangers] = (members + 0.3 * rng.standard_normal(members.shape))[rangers]
        trials[producer] = members[producer]
        moved = np.flatnonzero(np.arange(len(members)) != producer)
        members[moved] = trials[moved].clip(-1, 1)
        values[moved] = fitness(members[moved])
        scans = np.tile(members[producer], (3, 1))  # ahead, to the left and to the right
        scans = (scans + 0.15 * rng.random((3, 1)) * rng.standard_normal(scans.shape)).clip(-1, 1)
        if (found := fitness(scans)).min() < values[producer]:
            members[producer], values[producer] = scans[found.argmin()], found.min()


def rewarded(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """Evo-ELM: DE operators drawn by their recent gains. Each member keeps parameters that won."""
    members, values, count = first.copy(), fitness(first), len(first)
    rewards, settings = np.ones(4), np.full((2, count), 0.5)
    while fitness.left:
        strategies = rng.choice(4, count, p=0.05 + 0.8 * rewards / rewards.sum())
        tried = np.where(
            rng.random(settings.shape) < 0.1, rng.uniform(0.1, 1, settings.shape), settings
        )
        before = values.copy()
        trials = differential_trials(members, values, strategies, tried[0][:, None], tried[1], rng)
        won = select(fitness, members, values, trials)
        settings[:, won] = tried[:, won]
        gains = np.bincount(strategies[won], before[won] - values[won], 4)
        gains = gains / np.bincount(strategies, minlength=4).clip(1)
        rewards = 0.7 * rewards + 0.3 * gains / (gains.sum() or 1) + 1e-9


def clustered_swarm(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """CPSOS-ELM: particles follow their cluster's best, and the worst move to the best."""
    places, bests, values = first.copy(), first.copy(), fitness(first)
    speeds, sixth = np.zeros_like(first), len(first) // 6
    while fitness.left:
        ranked = np.argsort(values, kind="stable")
        centres = bests[ranked[:3]]
        nearest = np.square(places[:, None] - centres).sum(axis=2).argmin(axis=1)
        places[ranked[-sixth:]], speeds[ranked[-sixth:]] = (
            places[ranked[:sixth]],
            speeds[ranked[:sixth]],
        )
        places, speeds = swarm_step(places, speeds, bests, centres[nearest], rng)
        select(fitness, bests, values, places)


def differential_harmony(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """SADHS-OELM: harmony search that retunes a gene by DE's step towards the best."""
    members, values = first, fitness(first)
    while fitness.left:
        trials, (a, b) = (
            recalled(members, rng),
            members[rng.integers(len(members), size=(2, MUTANTS))],
        )
        scale, chance = rng.uniform(0.3, 0.9, (MUTANTS, 1)), rng.random(trials.shape)
        retuned = trials + scale * (members[values.argmin()] - trials + a - b)
        trials = np.where(chance < 0.9 - 0.6 * fitness.left / fitness.budget, retuned, trials)
        trials = np.where(chance > 0.99, rng.uniform(-1, 1, trials.shape), trials).clip(-1, 1)
        members, values = keep_best(fitness, members, values, trials)


def genetic_swarm(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """ICGA-PSO-ELM: a swarm moves the weights, and a genetic algorithm breeds the features."""
    places, bests, values = first, first.copy(), fitness(first)
    speeds, switches = np.zeros_like(first), fitness.genome.switches
    while fitness.left:
        places, speeds = swarm_step(places, speeds, bests, bests[values.argmin()], rng)
        rivals = rng.integers(len(first), size=(2, 2, len(first)))
        mothers, fathers = bests[np.where(values[rivals[0]] < values[rivals[1]], *rivals)]
        places[:, switches] = crossed(mothers, fathers, np.full(len(first), 0.5), rng)[:, switches]
        select(fitness, bests, values, places)
        best = values.argmin()
        mutants = switched(np.tile(bests[best], (len(first) // 2, 1)), switches, rng)
        if (found := fitness(mutants)).min() < values[best]:
            bests[best], values[best] = mutants[found.argmin()], found.min()


def coral_reef(fitness: Fitness, first: np.ndarray, rng: Generator) -> None:
    """CRO-HS-ELM: larvae, spawned as harmonies or budded from the best, fight for reef places."""
    reef, values = first.copy(), fitness(first)
    while fitness.left:
        buds = switched(np.tile(reef[values.argmin()], (2, 1)), fitness.genome.switches, rng)
        larvae = np.vstack([improvised(reef, rng), buds])
        for larva, value in zip(larvae, fitness(larvae), strict=True):
            tries = rng.integers(len(reef), size=3)
            if len(weaker := tries[values[tries] > value]):
                reef[weaker[0]], values[weaker[0]] = larva, value
        if rng.random() < 0.1:  # the weakest coral is preyed upon, which frees its place
            values[values.argmax()] = np.inf


class Method(NamedTuple):
    """A search, from a fitness and a first population, and what it searches beside the weights."""

    search: Callable[[Fitness, np.ndarray, Generator], None]
    picks_features: bool = False
    picks_ridge: bool = False


METHODS = {
    "neuronwise": Method(neuronwise),
    "de": Method(differential),
    "sade": Method(self_adaptive),
    "evo": Method(rewarded),
    "pso": Method(particle_swarm),
    "cpsos": Method(clustered_swarm),
    "icga-pso": Method(genetic_swarm, picks_features=True),
    "gso": Method(group_search),
    "harmony": Method(harmony),
    "sadhs": Method(differential_harmony, picks_ridge=True),
    "cro-hs": Method(coral_reef, picks_features=True),
    "memetic": Method(memetic),
    "random": Method(random_search),
}
