"""Compiled loops of the budgeted ELM."""

import numpy as np
from numba import njit

BLOCK = 2048  # rows whose sums stay in the cache


@njit(cache=True, nogil=True, inline="always")
def _sums(
    inputs: np.ndarray,
    taps: np.ndarray,
    weights: np.ndarray,
    bias: int,
    start: int,
    out: np.ndarray,
) -> None:
    for row in range(np.uint64(len(out))):
        out[row] = bias
    for tap in range(len(taps)):
        if weights[tap]:
            values, weight = inputs[taps[tap], start : start + len(out)], weights[tap]
            for row in range(np.uint64(len(out))):
                out[row] += np.int16(values[row]) * weight


@njit(cache=True, nogil=True)
def activate(inputs: np.ndarray, neurons: tuple, top: int) -> np.ndarray:
    """Outputs [neurons, rows] from inputs [inputs, rows]."""
    taps, weights, bias, _ = neurons
    out, sums = (
        np.empty((len(taps), inputs.shape[1]), np.uint8),
        np.empty(inputs.shape[1], np.int16),
    )
    for neuron in range(len(taps)):
        _sums(inputs, taps[neuron], weights[neuron], bias[neuron], 0, sums)
        own = out[neuron]
        for row in range(np.uint64(len(sums))):
            own[row] = min(max(sums[row], np.int16(0)), np.int16(top))
    return out


@njit(cache=True, nogil=True)
def columns(inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """inputs[:, rows], several times sooner than numpy picks single bytes."""
    out = np.empty((len(inputs), len(rows)), np.uint8)
    for index in range(len(inputs)):
        values, own = inputs[index], out[index]
        for place in range(np.uint64(len(rows))):
            own[place] = values[np.uint64(rows[place])]
    return out


@njit(cache=True, nogil=True)
def sums_at(
    inputs: np.ndarray, taps: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Each neuron's weighted sum at its own `rows` [draws, neurons]."""
    sums = np.zeros(rows.shape, np.int64)
    for draw in range(len(rows)):
        for neuron, row in enumerate(rows[draw]):
            for tap in range(taps.shape[1]):
                sums[draw, neuron] += inputs[taps[neuron, tap], row] * weights[neuron, tap]
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def add_outputs(
    inputs: np.ndarray, neurons: tuple, top: int, factors: np.ndarray, scores: np.ndarray
) -> None:
    """Add each neuron's output, times its factor, to every row's score."""
    taps, weights, bias, _ = neurons
    space = np.empty(BLOCK, np.int16)
    for start in range(0, len(scores), BLOCK):
        part = scores[start : start + BLOCK]
        sums = space[: len(part)]
        for neuron in range(len(taps)):
            _sums(inputs, taps[neuron], weights[neuron], bias[neuron], start, sums)
            factor = np.float32(factors[neuron])
            for row in range(np.uint64(len(part))):
                part[row] += factor * np.float32(min(max(sums[row], np.int16(0)), np.int16(top)))


@njit(cache=True, nogil=True, fastmath=True)
def moments(hidden: np.ndarray, curvature: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """[3, neurons]: each neuron's weighted mean, its spread about that, and its pull."""
    found, total, level = np.empty((3, len(hidden))), curvature.sum(), slope.sum()
    for neuron in range(len(hidden)):
        first = second = pull = np.float32(0)
        for row in range(np.uint64(len(slope))):
            value = np.float32(hidden[neuron, row])
            first += curvature[row] * value
            second += curvature[row] * value * value
            pull += slope[row] * value
        mean = first / total
        found[0, neuron], found[1, neuron] = mean, max(second - mean * first, 0)
        found[2, neuron] = pull - mean * level
    return found


@njit(cache=True, nogil=True)
def digits(value: int) -> int:
    """How many signed powers of two make a whole number."""
    count, changes = 0, (abs(value) ^ 3 * abs(value)) >> 1
    while changes:
        count, changes = count + 1, changes & changes - 1
    return count


@njit(cache=True, nogil=True, fastmath=True)
def descend(
    hidden: np.ndarray,
    curvature: np.ndarray,
    slope: np.ndarray,
    found: np.ndarray,
    order: np.ndarray,
    beta: np.ndarray,
    whole: np.ndarray,
    entry_luts: np.ndarray,
    terms: tuple,
    sweeps: int,
) -> float:
    """Coordinate descent on a quadratic loss, plus `price` for each LUT, within `room` more LUTs.

    Only the first sweep takes on neurons, in `order`. A weight that is `whole` is a multiple of
    `unit`. Gives the gain for each LUT of the first neuron that found no room, or 0.
    """
    ridge, price, room, unit, digit_luts, usual_digits = terms
    turned_away = 0.0
    for sweep in range(sweeps):
        for neuron in order:
            old = beta[neuron]
            if sweep and not old:
                continue
            values, mean, spread = hidden[neuron], np.float32(found[0, neuron]), found[1, neuron]
            pull = np.float32(0)
            for row in range(np.uint64(len(slope))):
                pull += slope[row] * (np.float32(values[row]) - mean)
            stiffness = spread + ridge
            ideal = (pull + spread * old) / stiffness
            held = digits(round(old / unit)) if whole[neuron] else usual_digits
            held_luts = entry_luts[neuron] + digit_luts * held if old else 0.0
            best, best_luts, least, steps = 0.0, 0.0, stiffness * ideal**2 / 2, 0.0
            for _ in range(4 if whole[neuron] else 1):
                value, luts = ideal, entry_luts[neuron] + digit_luts * usual_digits
                if whole[neuron]:  # one more signed power of two, the nearest to what is left
                    left = ideal / unit - steps
                    if abs(left) < 0.5:
                        break
                    steps += np.sign(left) * 2.0 ** max(0, np.floor(np.log2(abs(left) * 4 / 3)))
                    value, luts = steps * unit, entry_luts[neuron] + digit_luts * digits(int(steps))
                loss = stiffness * (value - ideal) ** 2 / 2 + price * luts
                if loss < least and (luts - held_luts <= room or (old and not best)):
                    best, best_luts, least = value, luts, loss
                elif loss < least and not old and not turned_away:
                    turned_away = stiffness * ideal**2 / 2 / luts
            if best != old:
                room -= best_luts - held_luts
                beta[neuron], change = best, np.float32(best - old)
                for row in range(np.uint64(len(slope))):
                    slope[row] -= change * curvature[row] * (np.float32(values[row]) - mean)
    return turned_away
