"""Confidence limits for an estimated risk and for a difference between two risks."""

import math


def compute_wilson_limits(risk: float, variance: float, critical_value: float) -> tuple[float, float]:
    """Return Wilson's (1927) limits for the binomial sample size at which `risk` would have `variance`."""
    ratio = critical_value**2 * variance / (risk * (1 - risk))  # z² / n
    center = (risk + ratio / 2) / (1 + ratio)
    margin = math.sqrt(critical_value**2 * variance + ratio**2 / 4) / (1 + ratio)
    return max(center - margin, 0.0), min(center + margin, 1.0)


def compute_mover_limits(
    risks: tuple[float, float], variances: tuple[float, float], covariance: float, critical_value: float
) -> tuple[float, float]:
    """Return the MOVER limits (Zou and Donner, 2008) of `risks[0] - risks[1]`, from each risk's Wilson limits.

    With independent binomial proportions this is Newcombe's hybrid score interval.
    """
    first, second = risks
    first_low, first_high = compute_wilson_limits(first, variances[0], critical_value)
    second_low, second_high = compute_wilson_limits(second, variances[1], critical_value)
    scale = math.sqrt(variances[0] * variances[1])
    correlation = min(max(covariance / scale, -1.0), 1.0) if scale else 0.0

    def combine_margins(a: float, b: float) -> float:
        return math.sqrt(max(a * a + b * b - 2 * correlation * a * b, 0.0))

    return (
        first - second - combine_margins(first - first_low, second_high - second),
        first - second + combine_margins(first_high - first, second - second_low),
    )
