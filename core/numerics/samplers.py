"""Two samplers for a log-concave posterior: a fast one for the usual case, and a sturdy one for the rest."""

from dataclasses import dataclass

import numpy as np

from ..common import Array
from .likelihood import Binomial

Random = np.random.Generator


@dataclass(frozen=True, eq=False)
class Proposal:
    """A multivariate t distribution."""

    centre: Array
    root: Array  # Cholesky factor of its scale
    df: float

    def draw(self, posterior: Binomial, count: int, random: Random) -> tuple[Array, Array, Array]:
        """Draws, their log posterior, and their log importance weights."""
        shocks = random.standard_normal((count, len(self.centre))) * np.sqrt(
            self.df / random.chisquare(self.df, (count, 1))
        )
        draws = self.centre + shocks @ self.root.T
        values = posterior.value(draws)
        return draws, values, values + (self.df + len(self.centre)) / 2 * np.log1p(np.vecdot(shocks, shocks) / self.df)


def tuned_proposal(posterior: Binomial, mode: Array, information: Array, random: Random) -> tuple[Proposal, float]:
    """A proposal and its efficiency. Where the curve at the mode is a poor guide, it moves to the weighted moments."""
    width, size = len(mode), 400
    proposal = best = Proposal(mode, np.linalg.cholesky(np.linalg.inv(information)), max(10, 3 * width))
    best_efficiency = 0.0
    for _ in range(8):
        draws, _, log_weights = proposal.draw(posterior, size, random)
        weights = np.exp(log_weights - log_weights.max())
        efficiency = float(weights.sum() ** 2 / (weights @ weights) / size)
        if efficiency > best_efficiency:
            best, best_efficiency = proposal, efficiency
        if efficiency > 0.6 or width > 60:
            break
        weights = np.minimum(weights, weights.mean() * np.sqrt(size))  # one wild draw must not set the moments
        trust = efficiency * size / (efficiency * size + 5 * width)
        centre = trust * np.average(draws, axis=0, weights=weights) + (1 - trust) * proposal.centre
        spread = np.cov(draws, rowvar=False, aweights=weights, ddof=0)
        scale = trust * spread + (1 - trust) * proposal.root @ proposal.root.T
        proposal, size = Proposal(centre, np.linalg.cholesky(scale), max(5, width)), 3000
    return best, best_efficiency


class IndependenceSampler:
    """Metropolis-Hastings with proposals that ignore the current state, so that all are scored in one batch."""

    chains = 4
    name = "independence Metropolis-Hastings"

    def __init__(self, posterior: Binomial, proposal: Proposal, random: Random) -> None:
        self.posterior, self.proposal, self.random = posterior, proposal, random
        self.state = proposal.draw(posterior, self.chains, random)
        self.advance(50)

    def advance(self, steps: int) -> tuple[Array, Array]:
        """Draws (chains, steps, k) and their log posterior."""
        fresh = self.proposal.draw(self.posterior, self.chains * steps, self.random)
        draws, values, log_weights = (np.concatenate(both) for both in zip(self.state, fresh, strict=True))
        weights = log_weights.tolist()
        bids = (log_weights + self.random.exponential(size=len(weights))).tolist()
        visited = []
        for chain in range(self.chains):
            current = chain
            for offered in range(self.chains + chain * steps, self.chains + (chain + 1) * steps):
                if bids[offered] > weights[current]:
                    current = offered
                visited.append(current)
        places = np.reshape(visited, (self.chains, steps))
        self.state = (draws[places[:, -1]], values[places[:, -1]], log_weights[places[:, -1]])
        return draws[places], values[places]


class HamiltonianSampler:
    """Hamiltonian Monte Carlo on many chains in step, in coordinates that make the posterior round."""

    chains = 12
    name = "Hamiltonian Monte Carlo"
    longest_path = 60

    def __init__(self, posterior: Binomial, proposal: Proposal, random: Random) -> None:
        self.posterior, self.root, self.random = posterior, proposal.root, random
        width = len(proposal.centre)
        self.step = 0.5 / width**0.25
        self.beta = proposal.centre + 0.3 * random.standard_normal((self.chains, width)) @ self.root.T
        self.value, self.score = posterior.value_and_score(self.beta)
        for steps in (20, 40, 80):
            draws = self.advance(steps, tuning=True)[0][:, steps // 3 :].reshape(-1, width)
            trust = len(draws) / (len(draws) + 20 * width)
            self.root = np.linalg.cholesky(trust * np.cov(draws, rowvar=False) + (1 - trust) * self.root @ self.root.T)
        self.advance(30, tuning=True)

    def advance(self, steps: int, tuning: bool = False) -> tuple[Array, Array]:
        draws, values = [], []
        for _ in range(steps):
            accepted = self._transition()
            if tuning:
                self.step *= np.exp(0.7 * (accepted - 0.8))
            draws.append(self.beta)
            values.append(self.value)
        return np.stack(draws, axis=1), np.stack(values, axis=1)

    def _transition(self) -> float:
        momentum = self.random.standard_normal(self.beta.shape)
        energy = self.value - np.vecdot(momentum, momentum) / 2
        # Each chain's step is drawn anew, so that a chain by a steep wall gets short ones too.
        step = self.step * self.random.uniform(0.3, 1.3, (self.chains, 1))
        beta, value, score = self.beta, self.value, self.score
        for _ in range(min(self.longest_path, int(2 / self.step) + 1)):
            momentum += step / 2 * (score @ self.root)
            beta = beta + step * (momentum @ self.root.T)
            value, score = self.posterior.value_and_score(beta)
            momentum += step / 2 * (score @ self.root)
        accept = value - np.vecdot(momentum, momentum) / 2 - energy > -self.random.exponential(size=self.chains)
        self.beta, self.score = np.where(accept[:, None], beta, self.beta), np.where(accept[:, None], score, self.score)
        self.value = np.where(accept, value, self.value)
        return float(accept.mean())
