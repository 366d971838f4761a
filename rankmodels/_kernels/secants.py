"""The steps of L-BFGS within bounds, on vectors that are rows of lanes.

A ``state`` is a point, the gradient there, and the diagonal of minus the Hessian.
"""

from rankmodels._kernels.jit import inlined, kernel
from rankmodels._kernels.lanes import (
    add_to,
    choose_less,
    lane_array,
    lane_max,
    lane_sum,
    larger,
    load,
    smaller,
    splat,
    store,
)
from rankmodels._types import Array


@inlined
def _dot(a: Array, b: Array, scale: Array) -> float:
    total = splat(0.0)
    for row in range(len(a)):
        total += load(a, row) * load(b, row) * load(scale, row)
    return lane_sum(total)


@inlined
def _add_multiple(total: Array, factor: float, other: Array) -> None:
    for row in range(len(total)):
        add_to(total, row, splat(factor) * load(other, row))


@kernel
def secant_step(
    state: Array, bounds: Array, secants: Array, n_seen: int, least_bend: float, step: Array
) -> tuple[float, float]:
    """Nocedal's two loops, from the inverse of the diagonal. The step's slope and largest entry.

    ``secants`` holds the latest steps and their losses of gradient, in a ring.
    """
    point, gradient, bends = state[0], state[1], state[2]
    n, zero, one = len(point), splat(0.0), splat(1.0)
    is_free, inverse, memory = lane_array(n), lane_array(n), min(n_seen, len(secants))
    for row in range(n):
        here, slope = load(point, row), load(gradient, row)
        room = choose_less(slope, zero, here - load(bounds[0], row), load(bounds[1], row) - here)
        store(is_free, row, choose_less(zero, room, one, zero))
        # Where the likelihood is nearly straight, this keeps a step to about 2.
        bend = larger(load(bends, row), zero) + splat(0.5) * larger(slope, zero - slope)
        store(inverse, row, load(is_free, row) / (bend + splat(least_bend)))
        store(step, row, slope)
    curvatures, pulls, scale = [0.0] * memory, [0.0] * memory, 0.0
    for age in range(memory):
        moved, lost = secants[(n_seen - 1 - age) % len(secants)]
        curvature, spread = _dot(moved, lost, is_free), _dot(lost, lost, inverse)
        if curvature > 1e-6 * spread:
            curvatures[age], pulls[age] = curvature, _dot(moved, step, is_free) / curvature
            _add_multiple(step, -pulls[age], lost)
            scale = scale or curvature / spread
    for row in range(n):
        store(step, row, load(step, row) * load(inverse, row) * splat(scale or 0.7))
    for age in range(memory - 1, -1, -1):
        moved, lost = secants[(n_seen - 1 - age) % len(secants)]
        if curvatures[age]:
            _add_multiple(step, pulls[age] - _dot(lost, step, is_free) / curvatures[age], moved)
    longest = zero
    for row in range(n):
        store(step, row, load(step, row) * load(is_free, row))
        longest = larger(longest, larger(load(step, row), zero - load(step, row)))
    return _dot(gradient, step, is_free), lane_max(longest)


@kernel
def take_step(state: Array, bounds: Array, step: Array, length: float, trial: Array) -> None:
    """Put the trial's point that far along the step, and clear its derivatives."""
    for row in range(len(step)):
        free = load(state[0], row) + splat(length) * load(step, row)
        store(trial[0], row, smaller(larger(free, load(bounds[0], row)), load(bounds[1], row)))
        store(trial[1], row, splat(0.0))
        store(trial[2], row, splat(0.0))


@kernel
def keep_secant(state: Array, trial: Array, secant: Array) -> float:
    """The share of the slope along this step that is left at its end."""
    before, lost = splat(0.0), splat(0.0)
    for row in range(state.shape[1]):
        moved = load(trial[0], row) - load(state[0], row)
        store(secant[0], row, moved)
        store(secant[1], row, load(state[1], row) - load(trial[1], row))
        before, lost = before + moved * load(state[1], row), lost + moved * load(secant[1], row)
    return 1 - lane_sum(lost) / lane_sum(before)
