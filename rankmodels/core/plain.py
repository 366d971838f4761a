"""`PlainLikelihood`: one question and no clusters, with a default for all but a formula."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from rankmodels import limits
from rankmodels._kernels.permutations import all_orders, invert
from rankmodels._types import Array, Labels
from rankmodels.core.center_problem import ModelProblem
from rankmodels.core.derivatives import jacobian
from rankmodels.core.domains import Center, Domain, Value, Worths
from rankmodels.core.likelihood import Likelihood, Marginal, Move, Pass
from rankmodels.core.model_guide import ModelGuide, checked
from rankmodels.core.optimize import quasi_newton, scoring_step
from rankmodels.core.parameters import Parameter, Parameters, Values, replaced
from rankmodels.core.specification import Specification
from rankmodels.data import groups
from rankmodels.data.groups import Group
from rankmodels.data.observations import one_answer
from rankmodels.data.rows import Rows, equal_rows
from rankmodels.orders import completions
from rankmodels.orders.chains import draw_from
from rankmodels.orders.completions import Completions, Estimate, Sums
from rankmodels.orders.guides import Guide
from rankmodels.orders.open_sets import Steps
from rankmodels.search import local
from rankmodels.search.centers import best_centers
from rankmodels.search.optimum import Search
from rankmodels.search.ordering import borda_order

type Count = Callable[[Rows, Array], Array]


@dataclass(frozen=True, eq=False)
class PlainLikelihood(Likelihood):
    """A model tied to rankings. Subclass it to make a model faster, and name that as its ``likelihood``.

    ``values`` is always a tuple, in the order of the model's ``parameters``. The manual's page on
    writing a model lists what can be overridden.
    """

    items: Labels
    rows: Rows
    # Whether `formula` takes rows of any few items, by their own numbers, with the values for all.
    takes_subsets: ClassVar[bool] = False
    # Whether the order of some items has the same law whatever other items are ranked with them.
    ignores_others: ClassVar[bool] = False
    # A model that this one contains, so that tests between the two know them for nested.
    special_case: ClassVar[Specification | None] = None

    @property
    def concave(self) -> bool:
        """Whether, for any centre, the objective is known to have one peak in the rest."""
        return False

    @property
    def domains(self) -> Mapping[str, Domain]:
        return self.model.parameters

    @cached_property
    def parameters(self) -> Parameters:
        table, given, m = [], self.model.given, len(self.items)
        for name, domain in self.domains.items():
            fixed = domain.encode(given[name], self.items) if name in given else None
            if fixed is not None:
                domain.require_fit(name, fixed, m)
            table.append(Parameter(name, domain, self.items, fixed))
        return Parameters(table)

    def distribution(self, values: Values) -> Specification:
        pairs = zip(self.parameters.table, values, strict=True)
        estimates = {p.name: p.domain.decode(value, self.items) for p, value in pairs if p.is_free}
        return self.model.replace(**estimates, items=self.items)

    @property
    def concentration_scale(self) -> float:
        """A moderate value for a `Concentration` at this many items: the mean of its default prior."""
        return 1.0

    def central_order(self, values: Values) -> Array | None:
        """The order that results show and bootstrap: the centre, or else the items by worth."""
        if (place := self.parameters.place_of(Center)) is not None:
            return values[place]
        place = self.parameters.place_of(Worths)
        return None if place is None else np.argsort(-values[place], kind="stable")

    # The formula, and the sum over what it leaves open.

    def refine(self, group: Group) -> Group:
        """The coarsest refinement of a pattern of ties that `formula` takes."""
        return groups.untied(len(group))

    def formula(self, orders: Array, group: Group, values: Values) -> Array:
        """The log-probabilities of rows in a pattern that `refine` leaves as it is."""
        named = dict(zip(self.domains, values, strict=True))
        return np.asarray(self.model.log_complete(orders, **named), float)

    def formula_scores(self, orders: Array, group: Group, values: Values) -> tuple[Array, ...]:
        """`formula`, then for each continuous parameter its ``[row, entry]`` derivatives."""
        raise NotImplementedError

    def formula_cost_ns(self, group: Group) -> float:
        return 5.0 * len(group) ** 2

    def steps(self, values: Values) -> Steps | None:
        """The model as a weight for each item placed, if it is one: partial orders are then exact."""
        return None

    @cached_property
    def _plans(self) -> dict[Group, Completions]:
        return {pattern.group: self._plan(pattern.group) for pattern in self.rows.patterns}

    def _plan(self, group: Group) -> Completions:
        finer = self.refine(group)
        if completions.can_list(group, finer, self.formula_cost_ns(finer)):
            return Completions(finer, completions.listed(group, finer))
        return completions.plan(group, finer, self.formula_cost_ns, self.guide)

    @cached_property
    def guide(self) -> Guide:
        """Guides are cached, so this one keeps no rows alive."""
        kind = type(self.model), repr(self.model.options)
        alone = self.on(one_answer(self.items))
        return checked(ModelGuide(kind, tuple(self.domains.values()), alone._log_untied))

    @cached_property
    def cost_ns(self) -> float:
        total = 0.0
        for group, index, _ in self.rows.patterns:
            plan = self._plans[group]
            n_calls = 1 if self.takes_subsets or len(group) == len(self.items) else len(index)
            each = len(plan.positions) * self.formula_cost_ns(plan.finer)
            total += limits.CALL_NS * n_calls + len(index) * each
        return total

    def _by_subset(
        self, orders: Array, values: Values
    ) -> Iterator[tuple[Array | slice, Array, Values]]:
        """For each set of items among the rows: those rows, the items and the values for them."""
        m = len(self.items)
        if orders.shape[1] == m:
            yield slice(None), np.arange(m), values
            return
        present = np.sort(orders, axis=1)
        for index in equal_rows(present, m):
            items, pairs = present[index[0]], zip(self.domains.values(), values, strict=True)
            yield index, items, tuple(domain.restrict(value, items) for domain, value in pairs)

    def _sum(self, orders: Array, group: Group, values: Values, with_scores: bool) -> Sums:
        k, plan = len(group), self._plans[group]

        def formula(completed: Array, _: slice) -> Sums:
            arguments = completed.astype(np.int64), plan.finer, values
            if not with_scores:
                return Sums(self.formula(*arguments)[:, None, None])
            log_p, *scores = self.formula_scores(*arguments)
            return Sums(log_p[:, None, None], self.parameters.free_columns(*scores))

        each_ns = self.formula_cost_ns(plan.finer)
        if plan.finer == group and len(orders) * each_ns < limits.WORTH_THREADS_NS:
            return formula(orders, slice(None))
        summed = partial(completions.sum_over, formula, plan, each_ns)
        if plan.log_weights is None:
            return summed(orders)
        central = self.central_order(values)
        n_items = len(self.items) if self.takes_subsets else k
        reference = np.arange(n_items) if central is None else central
        relative = groups.sort_within(invert(reference)[orders], group)
        if len(reference) > k or (position := completions.lone_position(group)) is None:
            return summed(reference[relative])
        every = completions.normalized(summed(reference[completions.lone_rows(k, position)]))
        return every.take(relative[:, position])

    def _evaluate(self, values: Values, with_scores: bool) -> tuple[Estimate, Array]:
        pieces, scores = [], np.zeros((len(self.rows), self.parameters.size if with_scores else 0))
        for group, index, order in self.rows.patterns:
            if len(group) == 1:
                pieces.append((index, Estimate(np.zeros(len(index)))))
                continue
            at_once = [(slice(None), np.arange(len(self.items)), values)]
            for part, items, own in (
                at_once if self.takes_subsets else self._by_subset(order, values)
            ):
                renumbered = order if own is values else np.searchsorted(items, order[part])
                log_p, terms = self._sum(renumbered, group, own, with_scores)
                pieces.append((index[part], Estimate.of_replicates(log_p[:, 0])))
                if with_scores:
                    scores[index[part]] = terms
        return Estimate.gather(len(self.rows), pieces), scores

    def log_prob(self, values: Values) -> Estimate:
        return self._evaluate(values, with_scores=False)[0]

    @cached_property
    def _has_scores(self) -> bool:
        """Derivatives for a subset of the items would be with respect to other parameters."""
        is_defined = type(self).formula_scores is not PlainLikelihood.formula_scores
        return is_defined and (
            self.takes_subsets or bool((self.rows.size == len(self.items)).all())
        )

    def row_scores(self, values: Values) -> tuple[Array, Array]:
        if self._has_scores:
            estimate, scores = self._evaluate(values, with_scores=True)
            return estimate.log_p, scores
        return self.scores_by_differences(values)

    def scores_by_differences(self, values: Values) -> tuple[Array, Array]:
        parameters, vector = self.parameters, self.parameters.to_vector(values)

        def log_p(point: Array) -> Array:
            return self.log_prob(parameters.from_vector(point, values)).log_p

        steps = limits.GRADIENT_STEP * (np.abs(vector) + 0.1)
        return self.log_prob(values).log_p, jacobian(log_p, vector, steps, parameters.range(vector))

    def em_step(self, values: Values) -> Pass[Values]:
        if self._has_scores and not self.log_prior(values):
            log_p, scores = self.row_scores(values)
            return Pass(log_p, partial(scoring_step, self, values, log_p, scores))
        return Pass(
            self.log_prob(values).log_p,
            lambda weights: quasi_newton(self, values, weights, limits.M_STEP_ITERATIONS).values,
        )

    # The search for a maximum.

    def initial_values(self, weights: Array) -> Mapping[str, Value]:
        return self.model.initial_values(self.rows, weights)

    def start(self, weights: Array) -> Values:
        initial = dict(self.initial_values(weights)) if self.parameters.free else {}
        for name, domain, *_ in self.parameters.free:
            if name not in initial and not isinstance(domain, Center):
                raise NotImplementedError(f"{self.model.name}.initial_values must return {name!r}")
            if name not in initial:
                initial[name] = self._borda_order(weights)
        return tuple(initial[p.name] if p.is_free else p.fixed for p in self.parameters.table)

    def _borda_order(self, weights: Array) -> Array:
        if self.rows.is_complete and len(self.items) > limits.PAIRED_ITEMS:
            return np.argsort(weights @ invert(self.rows.order), kind="stable").astype(np.int16)
        return borda_order(self.rows.pair_counts(weights))

    @cached_property
    def n_starts(self) -> int:
        if self.concave or not self.parameters.size:
            return 1
        passes = limits.EM_PASSES * (3 if self._has_scores else 1 + self.parameters.size)
        affordable = limits.BLIND_NS / (limits.FEWEST_CLIMBS * passes * self.cost_ns + 1)
        return int(np.clip(affordable, 1, limits.BLIND_STARTS))

    def restart(self, weights: Array, number: int, rng: np.random.Generator) -> Values:
        """Anywhere in a short range, and otherwise near the start for a few judges."""
        values = self.start(weights * rng.exponential(size=len(weights)) ** 4)
        vector = self.parameters.to_vector(values)
        lower, upper, least, most, _ = self.parameters.range(vector)
        near = vector + rng.normal(size=len(vector)) * (1 + np.abs(vector))
        is_short = np.isfinite(most - least)
        near[is_short] = rng.uniform(lower[is_short], upper[is_short])
        return self.parameters.from_vector(np.clip(near, lower, upper), values)

    def perturb(self, values: Values, weights: Array, rng: np.random.Generator) -> Values | None:
        place = self.parameters.place_of(Center)
        if place is None or not self.parameters.n_centers:
            return None
        return replaced(values, place, local.nudge(values[place], rng))

    def center_problem(self, values: Values, weights: Array) -> ModelProblem:
        """The likelihood as a function of the centre, with the other values held."""
        return ModelProblem(self, values, weights)

    def search_problem(self, values: Values, weights: Array, search: Search) -> ModelProblem:
        """The same for a search, which may let the other values adapt."""
        return self.center_problem(values, weights)

    def improve_centers(self, values: Values, weights: Array, search: Search) -> Move:
        if not self.parameters.n_centers:
            return Move(values, {}, proved=True)
        problem = self.search_problem(values, weights, search)
        optimum = best_centers(problem, search)
        is_other = (optimum.centers != problem.center).any(axis=1)
        if is_other.all():
            return problem.move_to(optimum)
        # Among equals keep the current centre, so that the drivers see no change.
        centers = optimum.centers[np.argsort(is_other, kind="stable")]
        return Move(values, {(): optimum._replace(centers=centers)}, optimum.proved)

    def is_best_at_its_center(self, values: Values, weights: Array) -> bool:
        """Whether a fit's continuous parameters are proved to be at their highest peak."""
        return self.concave or not self.parameters.size

    # Draws and marginals.

    def draw_over(self, values: Values, present: Array, rng: np.random.Generator) -> Array:
        """One ordering of each row of ``present``, which lists k items in increasing order."""
        drawn, place = np.empty(present.shape, np.int16), self.parameters.place_of(Center)
        for index, items, own in self._by_subset(present, values):
            log_p = partial(self._log_untied, own)
            start = np.arange(len(items)) if place is None else own[place]
            drawn[index] = items[draw_from(log_p, start, len(present[index]), rng)]
        return drawn

    def _log_untied(self, values: Values, orders: Array) -> Array:
        return self.formula(orders.astype(np.int64), groups.untied(orders.shape[1]), values)

    def draw(self, values: Values, n: int, rng: np.random.Generator) -> Rows:
        m = len(self.items)
        everything = np.broadcast_to(np.arange(m, dtype=np.int16), (n, m))
        return Rows.complete(self.draw_over(values, everything, rng))

    def simulate(self, values: Values, rng: np.random.Generator) -> Rows:
        if self.rows.is_complete:
            return self.draw(values, len(self.rows), rng).with_attributes(self.rows.attributes)
        return self.rows.redrawn(lambda _, present: self.draw_over(values, present, rng))

    def mode(self, values: Values) -> Array:
        return best_order(self, values, np.arange(len(self.items))[None])

    def pair_marginals(self, values: Values) -> Marginal:
        return self.counted(values, Rows.pair_counts)

    def rank_marginals(self, values: Values) -> Marginal:
        return self.counted(values, Rows.rank_counts)

    def counted(self, values: Values, count: Count, can_list: bool = True) -> Marginal:
        """Marginals from the list of all orders, or else from draws."""
        m = len(self.items)
        if can_list and m <= limits.TABLE_ITEMS:
            rows = Rows.complete(all_orders(m))
            return Marginal(count(rows, np.exp(self.on(rows).log_prob(values).log_p)))
        n = int(np.clip(limits.MARGINAL_CELLS / m**2, *limits.MARGINAL_DRAWS))
        return Marginal(count(self.draw(values, n, np.random.default_rng(0)), np.ones(n)) / n, n)


def best_order(likelihood: Likelihood, values: Values, starts: Array) -> Array:
    """The likeliest ordering: by enumeration up to 8 items, and beyond by a local search."""
    m = starts.shape[1]

    def log_p(orders: Array) -> Array:
        return likelihood.on(Rows.complete(orders)).log_prob(values).log_p

    if m <= limits.TABLE_ITEMS:
        return all_orders(m)[log_p(all_orders(m)).argmax()]
    flat = np.zeros((m, m))
    landscape = local.Landscape(log_p, lambda _: (flat, flat), 5.0 * m * m)
    return local.local_search(landscape, starts.astype(np.int16)).centers[0]
