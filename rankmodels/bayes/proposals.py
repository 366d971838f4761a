"""Likenesses of a posterior, fitted to its draws, from which the sampler and the evidence propose."""

import math
from typing import NamedTuple

import numpy as np

from rankmodels._kernels.kendall import inversions_by_rank, sample_inversions
from rankmodels._kernels.permutations import invert
from rankmodels._kernels.streams import draw_seeds
from rankmodels._types import Array


class States(NamedTuple):
    """``[draw, coordinate]``, and ``[draw, place]`` for each free centre."""

    u: Array
    centers: tuple[Array, ...]

    @classmethod
    def joined(cls, parts: list[States]) -> States:
        centers = zip(*(part.centers for part in parts), strict=True)
        return cls(np.concatenate([part.u for part in parts]), tuple(map(np.concatenate, centers)))

    def take(self, index: Array | slice) -> States:
        return States(self.u[index], tuple(each[index] for each in self.centers))


class Student(NamedTuple):
    """A multivariate t, whose scale matrix is ``root @ root.T``."""

    mean: Array
    root: Array
    inverse: Array

    @classmethod
    def of(cls, mean: Array, covariance: Array) -> Student:
        root = np.linalg.cholesky(covariance)
        return cls(mean, root, np.linalg.inv(root))

    @property
    def df(self) -> float:
        """Heavy tails are safe, but in many dimensions they propose the wrong distances."""
        return 5.0 + 2 * len(self.mean)

    def refitted(self, u: Array) -> Student:
        """The earlier fit counts as some draws, since few cannot estimate a large matrix."""
        old = 10 + len(self.mean) ** 2 / 2
        mean = (u.sum(axis=0) + 2 * len(self.mean) * self.mean) / (
            len(u) + 2 * len(self.mean) + 1e-300
        )
        squares = (u - mean).T @ (u - mean) + old * self.root @ self.root.T
        return Student.of(mean, squares / (len(u) + old))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        spread = np.sqrt(self.df / rng.chisquare(self.df, (n, 1)))
        return self.mean + spread * rng.standard_normal((n, len(self.mean))) @ self.root.T

    def log_density(self, u: Array) -> Array:
        d, df, z = len(self.mean), self.df, (u - self.mean) @ self.inverse.T
        constant = math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df * math.pi)
        constant -= np.log(self.root.diagonal()).sum()
        return constant - (df + d) / 2 * np.log1p((z * z).sum(axis=-1) / df)


class Insertions(NamedTuple):
    """Each rank r of ``reference`` independently follows v later ones, with ``chances[r, v]``."""

    reference: Array
    chances: Array

    @classmethod
    def of(cls, centers: Array) -> Insertions:
        m = centers.shape[1]
        reference = np.argsort(invert(centers).sum(axis=0), kind="stable").astype(np.int16)
        counts = np.bincount(
            (np.arange(m) * m + _passed(reference, centers)).ravel(), minlength=m * m
        )
        is_possible = np.add.outer(np.arange(m), np.arange(m)) < m
        counts = counts.reshape(m, m) + is_possible * 0.5 / (1 + np.arange(m)) ** 2
        return cls(reference, counts / counts.sum(axis=1, keepdims=True))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.reference[
            sample_inversions(draw_seeds(rng, n), np.cumsum(self.chances, axis=1))
        ]

    def log_density(self, centers: Array) -> Array:
        return np.log(
            self.chances[np.arange(len(self.reference)), _passed(self.reference, centers)]
        ).sum(axis=1)


def _passed(reference: Array, centers: Array) -> Array:
    return inversions_by_rank(invert(reference)[centers], np.arange(len(reference), dtype=np.int16))


class Likeness(NamedTuple):
    """Of one mode: the coordinates and each centre, independently."""

    student: Student
    orders: tuple[Insertions, ...]

    def refitted(self, states: States) -> Likeness:
        return Likeness(self.student.refitted(states.u), tuple(map(Insertions.of, states.centers)))

    def draw(self, n: int, rng: np.random.Generator) -> States:
        return States(self.student.draw(n, rng), tuple(each.draw(n, rng) for each in self.orders))

    def log_density(self, states: States) -> Array:
        by_center = (own.log_density(x) for own, x in zip(self.orders, states.centers, strict=True))
        return sum(by_center, self.student.log_density(states.u))


def draw_from_any(likenesses: list[Likeness], n: int, rng: np.random.Generator) -> States:
    counts = rng.multinomial(n, np.full(len(likenesses), 1 / len(likenesses)))
    drawn = [each.draw(count, rng) for each, count in zip(likenesses, counts, strict=True)]
    return States.joined(drawn).take(rng.permutation(n))


def log_density_of_any(likenesses: list[Likeness], states: States) -> Array:
    return np.logaddexp.reduce([each.log_density(states) for each in likenesses]) - math.log(
        len(likenesses)
    )
